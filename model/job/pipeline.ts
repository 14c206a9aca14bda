/** A pipeline is a job with a schedule, and all the jobs that come after it. */
import { badProp } from "../errors";
import { checkDates, dayIn, hasDate, isDated, onDate } from "./dates";
import { checkPlaceholders } from "./placeholders";
import type { Job } from "./schema";

/** In place of a cron, for a job that no clock starts. */
export const MANUAL = "manual";

/** What a job's schedule says of its pipeline. It is worked out from `after`, never written by hand. */
export interface PipelinePlace {
  /** The job whose schedule it is, which names the pipeline. */
  readonly first: string;
  /** Those of `after` that are in the pipeline. */
  readonly after: readonly string[];
  /** The jobs that come directly after it. */
  readonly next: readonly string[];
  /** Whether a job before it uses `{date}`, so that its own results differ by date too. */
  readonly followsDated: boolean;
}

type Ordered = { readonly name: string; readonly after: readonly string[] };

/** The name of the job's pipeline, if it is in one. */
export function pipelineOf({ name, schedule }: Job): string | undefined {
  return schedule && (schedule.pipeline?.first ?? name);
}

/** The job with its place in a pipeline, if it has one. A job that follows gets a manual schedule in the pipeline's zone. */
export function inPipeline(given: Job, upstream: readonly Job[], next?: readonly string[]): Job {
  const { schedule: last, ...job } = given;
  const own = last?.cron === MANUAL && last.pipeline?.after.length ? undefined : last;
  const before = upstream.filter(({ name, schedule }) => schedule && job.after.includes(name));
  const [first, other] = new Set([...before.flatMap((each) => pipelineOf(each) ?? []), ...(own ? [job.name] : [])]);
  if (other) {
    const remedy = `that joins the schedules of ${first} and ${other}, and a pipeline has one; remove the schedule of ${other}, and let it come after ${first}`;
    throw badProp(`job ${job.name}`, "after", job.after, remedy);
  }
  const timeZone = (own ?? before[0]?.schedule)?.timeZone;
  if (!first || !timeZone) {
    checkPlaceholders(job, hasDate, false);
    const [name, dated] = Object.entries(job.outputs).find(([, output]) => hasDate(output)) ?? [];
    if (!dated) return job;
    throw badProp(
      `job ${job.name}`,
      `outputs.${name}`,
      dated,
      "{date} needs a schedule, here or on a job before this one",
    );
  }
  const pipeline: PipelinePlace = {
    first,
    after: before.map(({ name }) => name),
    next: next ?? last?.pipeline?.next ?? [],
    followsDated: before.some(isDated),
  };
  const placed = { ...job, schedule: { cron: own?.cron ?? MANUAL, timeZone, pipeline } };
  checkDates(placed);
  return placed;
}

/** All that a job comes after, directly or not. The jobs must be in run order, and so is the answer. */
export function jobsBefore<T extends Ordered>(jobs: readonly T[], name: string): T[] {
  const wanted = new Set([name]);
  for (const job of jobs.toReversed()) if (wanted.has(job.name)) for (const each of job.after) wanted.add(each);
  return jobs.filter((job) => job.name !== name && wanted.has(job.name));
}

/** All that comes after a job, directly or not, in the order given. */
export function jobsAfter<T extends Ordered>(jobs: readonly T[], name: string): T[] {
  const reached = new Set([name]);
  for (const earlier of reached) for (const job of jobs) if (job.after.includes(earlier)) reached.add(job.name);
  return jobs.filter((job) => job.name !== name && reached.has(job.name));
}

/**
 * The jobs with no schedules, so that each pipeline runs once, on one date: the first that `dayOf` gives for any of its
 * jobs, or else today in its zone.
 */
export function runOnce(jobs: readonly Job[], dayOf: (job: Job) => string | undefined = () => undefined): Job[] {
  const now = new Date();
  return jobs.map((job) => {
    if (!job.schedule) return job;
    const days = jobs.filter((other) => pipelineOf(other) === pipelineOf(job)).map(dayOf);
    return onDate(job, days.find(Boolean) ?? dayIn(job.schedule.timeZone, now));
  });
}
