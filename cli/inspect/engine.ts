/** What Comet did for a run, or could do. */
import type { Job } from "../../model/job";
import { engineOf, fitsComet, leastCometMiB } from "../../model/job/resources";
import { sum } from "../../model/sizing/amounts";
import type { Place } from "../../runtime/runs/measurements/stage";
import type { Usage } from "../../runtime/runs/measurements/usage";
import { percent } from "../format";
import { taskSeconds } from "./run";

/** Comet takes a few seconds to load. */
const LEAST_TASK_SECONDS = 60;

/** One reason that Comet gave for leaving work to the JVM. Its place is that of the longest query with that reason. */
export interface Fallback extends Place {
  readonly reason: string;
  /** Of all the tasks of those queries, native or not. */
  readonly taskSeconds: number;
}

/** The costliest first. */
export function fallbacksOf({ plans, queries, querySeconds }: Usage): Fallback[] {
  const found = new Map<string, Fallback>();
  for (const [query, seconds] of [...querySeconds].sort((a, b) => b[1] - a[1])) {
    for (const reason of new Set(plans.get(query)?.fallbacks)) {
      const known = found.get(reason) ?? { reason, ...queries.get(query), taskSeconds: 0 };
      found.set(reason, { ...known, taskSeconds: known.taskSeconds + seconds });
    }
  }
  return [...found.values()].sort((a, b) => b.taskSeconds - a.taskSeconds);
}

export function cometNote(job: Job, usage: Usage): string | undefined {
  if (usage.isComet)
    return "Comet has half of an executor's memory, so the peak heap is twice that of the fuller half.";
  const suited = sum([...usage.querySeconds].map(([query, time]) => (usage.plans.get(query)?.suitsComet ? time : 0)));
  const share = suited / taskSeconds(usage);
  if (engineOf(job) === "comet" || suited < LEAST_TASK_SECONDS || share < 0.5) return undefined;
  const memory = fitsComet(job)
    ? ""
    : `, with executors.memory of at least "${leastCometMiB(job.executors?.cores ?? 1)}m"`;
  return `${percent(share)} of the tasks' time went to queries that Comet can run in native code. Try engine: "comet"${memory}.`;
}
