/**
 * One run of a pipeline: a ConfigMap that says how far each job has come. Whoever wants one creates it with a label and
 * a date, and the watcher does the rest. Outside schedulers rely on the label and on `date`, `state` and `message`.
 */
import type { V1ConfigMap, V1ObjectMeta } from "@kubernetes/client-node";
import { digest } from "./digest";
import { jobsAfter } from "./job/pipeline";

/** Its value is the job to start with. */
export const PIPELINE_RUN_LABEL = "sparkyard.dev/pipeline-run";
/** The same on all the dates of a backfill. */
export const BACKFILL_LABEL = "sparkyard.dev/backfill";

/** One job's part in a pipeline run. */
export interface Step {
  readonly name: string;
  /** The jobs of its pipeline that it comes after. One that is not in this pipeline run gives its latest result. */
  readonly after: readonly string[];
  /** Where its runs are recorded. */
  readonly bucket: string;
  /** Whether its results differ by date. */
  readonly isDated: boolean;
  /** `SKIPPED` comes after a job that did not complete, and `MISSED` could not be started. */
  state: "WAITING" | "RUNNING" | "COMPLETED" | "FAILED" | "DELETED" | "MISSED" | "SKIPPED";
  cause?: string;
  /** Since when it has waited for another run of its job. */
  queuedAt?: string;
  /** Since when the cluster has refused it. */
  refusedAt?: string;
  run?: {
    readonly name: string;
    readonly uid: string;
    readonly submittedAt: string;
    /** The `s3://` URI that holds its result, among others of the same date. */
    readonly results: string;
  };
}

export interface PipelineRun {
  readonly metadata: V1ObjectMeta & { name: string; namespace: string };
  /** The job that it starts with. */
  readonly job: string;
  readonly backfill?: string;
  /** Whether the jobs after that one run too. */
  readonly downstream: boolean;
  /** Present if the schedule started it. */
  readonly dueAt?: string;
  /** How often it has been resumed. */
  readonly round: number;
  date?: string;
  state: "RUNNING" | "COMPLETED" | "FAILED";
  /** Why it failed. */
  message?: string;
  endedAt?: string;
  steps: Step[];
}

export function fromConfigMap({ metadata, data = {} }: V1ConfigMap): PipelineRun {
  return {
    metadata: metadata as PipelineRun["metadata"],
    job: metadata?.labels?.[PIPELINE_RUN_LABEL] ?? "",
    backfill: metadata?.labels?.[BACKFILL_LABEL],
    downstream: data.downstream !== "false",
    dueAt: data.dueAt,
    round: Number(data.round ?? 0),
    date: data.date || undefined,
    state: data.state === "COMPLETED" || data.state === "FAILED" ? data.state : "RUNNING",
    message: data.message,
    endedAt: data.endedAt,
    steps: JSON.parse(data.steps ?? "[]"),
  };
}

/** The ConfigMap's data that changes as the pipeline run goes on, as a merge patch. */
export function progressOf({ round, date, state, message, endedAt, steps }: PipelineRun): object {
  const optional = { date: date ?? null, message: message ?? null, endedAt: endedAt ?? null };
  return { ...optional, round: String(round), state, steps: JSON.stringify(steps) };
}

/** The name of a job's run follows from the pipeline run, so a watcher that has lost its place finds the run again. */
export function runNameIn({ metadata, round }: PipelineRun, job: string): string {
  return `${job}-${digest([metadata.uid, round], 12)}`;
}

export function isOpen({ state }: Step): boolean {
  return state === "WAITING" || state === "RUNNING";
}

export function hasFailed({ state }: Step): boolean {
  return state === "FAILED" || state === "DELETED" || state === "MISSED";
}

/** The steps that a step still waits for. */
export function awaitedBy({ after }: Step, { steps }: PipelineRun): Step[] {
  return steps.filter(({ name, state }) => after.includes(name) && state !== "COMPLETED");
}

/** Skips what comes after a failure, and ends the pipeline run once no step is open. */
export function settle(run: PipelineRun, now = new Date()): void {
  const failed = run.steps.filter(hasFailed);
  for (const { name } of failed)
    for (const step of jobsAfter(run.steps, name).filter(({ state }) => state === "WAITING"))
      Object.assign(step, { state: "SKIPPED", cause: `It comes after ${name}, which did not complete.` });
  if (run.state !== "RUNNING" || run.steps.some(isOpen)) return;
  const skipped = run.steps.filter(({ state }) => state === "SKIPPED").map(({ name }) => name);
  const lines = failed.map(({ name, cause }) => `Job ${name} did not complete: ${cause}`);
  end(run, [...lines, ...(skipped.length > 0 ? [`Not run: ${skipped.join(", ")}`] : [])].join("\n"), now);
}

/** With a message, it has failed. */
export function end(run: PipelineRun, message: string, now = new Date()): void {
  run.state = message ? "FAILED" : "COMPLETED";
  run.message = message || undefined;
  run.endedAt = now.toISOString();
}

/** A failed pipeline run, to go on from the jobs that completed. */
export function resumed(run: PipelineRun): PipelineRun {
  const steps = run.steps.filter(({ state }) => state === "COMPLETED");
  return { ...run, round: run.round + 1, state: "RUNNING", message: undefined, endedAt: undefined, steps };
}

/** Who gets a job that several wait for: the schedule, then single requests, then backfills; the earliest of each. */
export function byTurn(a: PipelineRun, b: PipelineRun): number {
  const key = ({ dueAt, backfill, date, metadata }: PipelineRun): string =>
    dueAt ? `0 ${dueAt}` : backfill ? `2 ${date}` : `1 ${metadata.creationTimestamp} ${date}`;
  return key(a).localeCompare(key(b)) || a.metadata.name.localeCompare(b.metadata.name);
}
