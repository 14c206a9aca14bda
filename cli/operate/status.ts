import pLimit from "p-limit";
import type { Job } from "../../model/job";
import { outputUri } from "../../model/job/output";
import { awaitedBy, type PipelineRun } from "../../model/pipeline-run";
import type { LatestResult, PastRun } from "../../model/records";
import type { JobObject, ScheduledSparkApplication, SparkApplication } from "../../model/spark/application";
import { nextDue } from "../../model/spark/cron";
import { JOB_LABEL } from "../../model/spark/manifest";
import { dateOf, settingsOf } from "../../model/spark/object";
import { type Kube, paths } from "../../runtime/clients/kube";
import { createdAt, driverOf, isFinal, newestFirst, runningExecutors, stateOf } from "../../runtime/runs/applications";
import { whyFailed, whyPending } from "../../runtime/runs/diagnosis";
import { outcome } from "../../runtime/runs/outcome";
import { pipelineRuns } from "../../runtime/runs/pipeline-runs";
import { latestResult } from "../../runtime/runs/result";
import { refusalOf, zoneOf } from "../../runtime/runs/scheduled";
import { isOverdue } from "../../runtime/runs/stop";
import type { Deployed } from "../deployed";
import { pastRuns } from "./past";
import { changedInputs } from "./stale";
import { deadlineStop, type Submission } from "./submission";

interface Verdict {
  /** The state of the newest run, or SCHEDULED or ABSENT where there is none; in a pipeline, also WAITING or MISSED. */
  readonly state: string;
  /** Why it failed or has not started. */
  readonly reasons: string[];
}

export interface JobStatus extends Verdict {
  readonly name: string;
  readonly after: readonly string[];
  readonly run: {
    readonly application: string;
    readonly date: string | null;
    readonly submittedAt: string;
    readonly endedAt: string | null;
    readonly tries: number;
    readonly executors: number;
  } | null;
  readonly schedule: {
    readonly cron: string;
    readonly timeZone: string;
    readonly nextFiring: string | null;
    readonly lastFiring: string | null;
  } | null;
  /** The latest good result, which may be older than the run. */
  readonly result:
    | (Pick<LatestResult, "finishedAt" | "seconds" | "samples"> & {
        readonly uri: string;
        /** The jobs and tables that it read, and that have changed since. */
        readonly changedInputs: readonly string[];
      })
    | null;
  /** Newest first. */
  readonly pastRuns: readonly PastRun[];
}

/** The namespace is listed once, since the API server reads all of it to answer for one job. */
export async function jobStatuses(
  deployed: Deployed,
  kube: Kube,
  jobs: readonly Job[],
  runs: number,
): Promise<JobStatus[]> {
  const { namespace } = deployed.env;
  const newest = async <T extends JobObject>(path: string): Promise<Map<string | undefined, T>> => {
    const found = (await kube.list<T>(path, { labels: JOB_LABEL })).filter(
      ({ metadata }) => !metadata.deletionTimestamp,
    );
    return new Map(
      found
        .sort(newestFirst)
        .toReversed()
        .map((each) => [each.metadata.labels?.[JOB_LABEL], each]),
    );
  };
  const [apps, schedules, pipelines] = await Promise.all([
    newest<SparkApplication>(paths.applications(namespace)),
    newest<ScheduledSparkApplication>(paths.scheduledApplications(namespace)),
    // Someone who may see runs but no ConfigMaps still gets the rest.
    pipelineRuns(kube, namespace).catch((error) => (error.status === 403 ? [] : Promise.reject(error))),
  ]);
  const limit = pLimit(16);
  const statusOf = (job: Job): Promise<JobStatus> =>
    jobStatus(deployed, kube, job, { app: apps.get(job.name), schedule: schedules.get(job.name) }, pipelines, runs);
  return Promise.all(jobs.map((job) => limit(statusOf, job)));
}

async function jobStatus(
  deployed: Deployed,
  kube: Kube,
  job: Job,
  submission: Submission,
  pipelines: readonly PipelineRun[],
  runs: number,
): Promise<JobStatus> {
  const { app, schedule } = submission;
  const object = schedule ?? app;
  const output = object ? settingsOf(object).output : outputUri(job, deployed.bucket);
  const [verdict, latest, past] = await Promise.all([
    turnOf(job.name, app, pipelines) ?? judge(deployed, kube, job, submission),
    latestResult(deployed.s3, output),
    pastRuns(deployed, job.name, runs),
  ]);
  const run = app && {
    application: app.metadata.name,
    date: dateOf(app) ?? null,
    submittedAt: String(app.metadata.creationTimestamp),
    endedAt: app.status?.terminationTime ?? null,
    tries: app.status?.executionAttempts ?? 0,
    executors: runningExecutors(app),
  };
  const timetable = schedule && {
    cron: schedule.spec.schedule,
    timeZone: zoneOf(schedule),
    nextFiring: nextRunOf(schedule),
    lastFiring: run?.submittedAt ?? schedule.status?.lastRun ?? null,
  };
  const result = latest && {
    uri: `${output}/${latest.folder}/`,
    finishedAt: new Date(latest.finishedAt).toISOString().replace(".000Z", "Z"),
    seconds: latest.seconds,
    samples: latest.samples,
    changedInputs: await changedInputs(deployed.s3, latest),
  };
  return {
    name: job.name,
    after: job.after,
    ...verdict,
    run: run ?? null,
    schedule: timetable ?? null,
    result: result ?? null,
    pastRuns: past,
  };
}

/** Where a pipeline run has more to say of a job than its newest run does, which may be of the night before. */
function turnOf(
  job: string,
  app: SparkApplication | undefined,
  pipelines: readonly PipelineRun[],
): Verdict | undefined {
  if (app && !isFinal(stateOf(app))) return undefined;
  const turns = pipelines
    .flatMap((run) => run.steps.filter(({ name }) => name === job).map((step) => ({ run, step })))
    .sort((a, b) => createdAt(a.run) - createdAt(b.run) || String(a.run.date).localeCompare(String(b.run.date)));
  const [next, ...later] = turns.filter(({ run, step }) => run.state === "RUNNING" && step.state === "WAITING");
  if (next) {
    const awaited = awaitedBy(next.step, next.run).map(({ name }) => name);
    const more = later.length > 0 ? ` ${later.length} more of its runs wait behind that one.` : "";
    const reason = `For ${next.run.date}, it waits for ${awaited.join(" and ") || "its turn"}.${more}`;
    return { state: "WAITING", reasons: [reason, ...(next.step.cause ? [next.step.cause] : [])] };
  }
  const { run, step } = turns.findLast(({ step }) => step.state !== "WAITING") ?? {};
  if (!run || !step || !["MISSED", "SKIPPED", "DELETED"].includes(step.state)) return undefined;
  // A rerun of the job alone has no pipeline run.
  if (app && createdAt(app) > Date.parse(run.endedAt ?? "")) return undefined;
  return { state: step.run ? "FAILED" : "MISSED", reasons: [`For ${run.date}: ${step.cause}`] };
}

async function judge({ s3, env }: Deployed, kube: Kube, job: Job, { app, schedule }: Submission): Promise<Verdict> {
  const refusal = schedule && refusalOf(schedule);
  if (refusal) return { state: "FAILED", reasons: [refusal] };
  if (!app) {
    if (schedule) return { state: "SCHEDULED", reasons: [] };
    const stop = await deadlineStop(kube, env.namespace, job.name);
    if (stop) return { state: "FAILED", reasons: [stop] };
    const when = job.after.length > 0 ? ` after ${job.after.join(" and ")} completed` : "";
    return { state: "ABSENT", reasons: [`It is not in the cluster. A deploy submits it${when}.`] };
  }
  const found = await outcome(kube, app, { s3 });
  const { state } = found;
  if (found.hasEnded)
    return state === "COMPLETED" ? { state, reasons: [] } : { state: "FAILED", reasons: [found.cause] };
  if (state === "FAILING") return { state, reasons: [await whyFailed(kube, app, await driverOf(kube, app))] };
  const reasons = await whyPending(kube, app);
  if (isOverdue(app))
    reasons.push(`It is past its deadline; stop it and start again with: sparkyard rerun ${job.name} --force`);
  return { state, reasons };
}

/** After it has skipped a run, the operator leaves that run's time as the next. */
function nextRunOf(schedule: ScheduledSparkApplication): string | null {
  const { spec, status: { nextRun } = {} } = schedule;
  if (spec.suspend || !nextRun || refusalOf(schedule)) return null;
  return Date.parse(nextRun) > Date.now() ? nextRun : nextDue(spec, new Date()).toISOString().replace(".000Z", "Z");
}
