/** Asks the watcher for pipeline runs, and follows them. They go on in the cluster if the command ends. */
import { randomBytes } from "node:crypto";
import pLimit from "p-limit";
import { digest } from "../../model/digest";
import { UserError } from "../../model/errors";
import { WATCHER } from "../../model/names";
import { BACKFILL_LABEL, hasFailed, PIPELINE_RUN_LABEL, type PipelineRun, resumed } from "../../model/pipeline-run";
import type { ScheduledSparkApplication } from "../../model/spark/application";
import { settingsOf } from "../../model/spark/object";
import type { Kube } from "../../runtime/clients/kube";
import { UNNOTICED_MS } from "../../runtime/runs/diagnosis";
import { createPipelineRun, deletePipelineRun, pipelineRuns, savePipelineRun } from "../../runtime/runs/pipeline-runs";
import { poll } from "../../runtime/runs/wait";

export interface Backfill {
  readonly days: readonly string[];
  readonly downstream: boolean;
  /** Repeats the dates that the same backfill has completed. */
  readonly force?: boolean;
}

const limit = pLimit(8);
const each = (runs: PipelineRun[], act: (run: PipelineRun) => Promise<void>): Promise<unknown> =>
  Promise.all(runs.map((run) => limit(act, run)));

/** Gives the pipeline run's name. */
export async function startDownstream(kube: Kube, schedule: ScheduledSparkApplication, date: string): Promise<string> {
  const name = `${settingsOf(schedule).job}-${date}-${randomBytes(4).toString("hex")}`;
  await createPipelineRun(kube, schedule, { name, date, downstream: true });
  return name;
}

/** Starts a backfill, or resumes the one with the same job and dates. Gives the names of its pipeline runs. */
export async function startBackfill(
  kube: Kube,
  schedule: ScheduledSparkApplication,
  { days, downstream, force }: Backfill,
): Promise<string[]> {
  const { job } = settingsOf(schedule);
  const backfill = `${job}-${digest([days, downstream], 8)}`;
  const nameOf = (date: string): string => `${backfill}-${date}`;
  // A date that has failed in one branch and goes on in another would call off the rest again.
  let earlier = await poll(async () => {
    const found = await pipelineRuns(kube, schedule.metadata.namespace, `${BACKFILL_LABEL}=${backfill}`);
    return force || !found.some(({ state, steps }) => state === "RUNNING" && steps.some(hasFailed)) ? found : undefined;
  }, console.log);
  if (force) {
    await each(earlier, (run) => deletePipelineRun(kube, run));
    earlier = [];
  }
  const done = earlier.filter(({ state }) => state === "COMPLETED").length;
  if (done === days.length)
    throw new UserError(`This backfill has already completed all its ${done} dates; to repeat them, add --force`);
  if (earlier.length > 0) console.log(`Resuming: ${done} of ${days.length} dates have completed.`);
  // Failures first, since the watcher begins no date while there is one.
  for (const hadFailure of [true, false]) {
    const failed = earlier.filter(({ state, steps }) => state === "FAILED" && steps.some(hasFailed) === hadFailure);
    await each(failed, (run) => savePipelineRun(kube, resumed(run)));
  }
  // One by one, so that the watcher never finds a later date without the earlier ones.
  for (const date of days.filter((day) => !earlier.some(({ date }) => date === day)))
    await createPipelineRun(kube, schedule, { name: nameOf(date), date, downstream, backfill });
  return days.map(nameOf);
}

/** Removes the pipeline runs that were asked for from a job on, and have not ended. Gives how many there were. */
export async function cancelRequested(kube: Kube, namespace: string, job: string): Promise<number> {
  const found = await pipelineRuns(kube, namespace, `${PIPELINE_RUN_LABEL}=${job}`);
  const open = found.filter(({ state, dueAt }) => state === "RUNNING" && !dueAt);
  await each(open, (run) => deletePipelineRun(kube, run));
  return open.length;
}

/** Shows progress until all have ended. Returns only if all completed, and then leaves nothing to resume. */
export async function follow(kube: Kube, namespace: string, job: string, names: readonly string[]): Promise<void> {
  const wanted = new Set(names);
  const shown = new Map<string, string>();
  const since = Date.now();
  let isFirstLook = true;
  const look = async (): Promise<PipelineRun[] | undefined> => {
    const found = await pipelineRuns(kube, namespace, `${PIPELINE_RUN_LABEL}=${job}`);
    const runs = found.filter(({ metadata }) => wanted.has(metadata.name));
    if (runs.length < names.length) throw new UserError("It was cancelled, or its job has left the cluster.");
    const done = runs.filter(({ state }) => state === "COMPLETED").length;
    const count = names.length > 1 ? `[${done}/${names.length}] ` : "";
    for (const { date, steps } of runs)
      for (const { name, state, cause } of steps.filter(({ state, cause }) => state !== "WAITING" || cause)) {
        const line = `${date} ${name}: ${state}${cause ? `: ${cause.split("\n")[0]}` : ""}`;
        const isNews = shown.get(date + name) !== line && !(isFirstLook && state === "COMPLETED");
        if (isNews) console.log(count + line);
        shown.set(date + name, line);
      }
    isFirstLook = false;
    const open = runs.filter(({ state }) => state === "RUNNING");
    if (open.some(({ steps }) => steps.length === 0) && Date.now() > since + UNNOTICED_MS)
      throw new UserError(
        `The watcher has not taken it up, but will when it can. Its log: kubectl logs -n ${WATCHER.namespace} deployment/${WATCHER.name}`,
      );
    return open.length === 0 ? runs : undefined;
  };
  const runs = await poll(look, console.log);
  const failed = runs.filter(({ state }) => state === "FAILED");
  if (failed.length > 0) {
    const causes = failed.filter(({ steps }) => steps.length === 0 || steps.some(hasFailed));
    const resume = `${runs.length - failed.length} of ${runs.length} dates completed. The same command resumes with the rest.`;
    const lines = causes.map(({ date, message }) => `${date}: ${message}`);
    throw new UserError([...lines, ...(runs[0]?.backfill ? [resume] : [])].join("\n"));
  }
  await each(runs, (run) => deletePipelineRun(kube, run));
  console.log(runs.length > 1 ? `All ${runs.length} dates completed.` : `${runs[0]?.date} completed.`);
}
