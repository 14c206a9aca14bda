/** Opens a pipeline run for each time that a schedule is due, reports what never ran, and removes what is done with. */
import { digest } from "../../model/digest";
import { dayIn } from "../../model/job/dates";
import { jobsAfter } from "../../model/job/pipeline";
import { isOpen, type PipelineRun, type Step } from "../../model/pipeline-run";
import type { PastRun } from "../../model/records";
import { isFinished, type ScheduledSparkApplication, type SparkApplication } from "../../model/spark/application";
import { nextDue } from "../../model/spark/cron";
import { settingsOf, startedAt } from "../../model/spark/object";
import type { Kube } from "../clients/kube";
import { createdAt, pathOf, stateOf } from "../runs/applications";
import { pastRunId } from "../runs/past-runs";
import { createPipelineRun, deletePipelineRun, pipelineRuns } from "../runs/pipeline-runs";
import { dueIn, isRequested, runsOf, STARTING_MS, zoneOf } from "../runs/scheduled";
import { neverRan } from "./missed";
import type { EndedRun, RunReporter } from "./reporter";
import { type Found, Turns } from "./turns";

/** How many of a schedule's completed runs stay in the cluster, and how many of its failed ones. */
const KEPT_RUNS = 3;
/** How long a pipeline run that someone asked for stays after its end, to be read or resumed. */
const KEPT_MS = 7 * 86_400_000;

/** The pipelines of one namespace. All that it knows, it can find again. */
export class Pipelines {
  private runs: PipelineRun[] = [];
  /** Whether each report has arrived, by job and id. */
  private reports = new Map<string, { hasArrived: boolean }>();

  constructor(
    private readonly kube: Kube,
    private readonly reporter: RunReporter,
    private readonly complain: (error: unknown) => void,
    /** Whether the watcher has yet to finish reporting a run that it has seen. */
    private readonly isWatched: (uid?: string) => boolean,
  ) {}

  /** Returns whether all went well. Trouble with one pipeline run does not hold up the others. */
  async pass(found: Found): Promise<boolean> {
    const errors: unknown[] = [];
    const note = (error: unknown): void => void errors.push(error);
    await this.advance(found, note).catch(note);
    for (const error of errors) this.complain(error);
    return errors.length === 0;
  }

  private async advance(found: Found, note: (error: unknown) => void): Promise<void> {
    const runs = await pipelineRuns(this.kube, found.namespace);
    for (const schedule of found.schedules) await this.open(schedule, found.apps, runs).catch(note);
    this.runs = await new Turns(this.kube, found, runs).take(note);
    const earlier = this.reports;
    this.reports = new Map();
    for (const run of this.runs) {
      const reported = run.steps.map((step) => this.report(run, step, earlier)).every(Boolean);
      const hasRuns = run.steps.some((step) => step.name === run.job && found.apps.some(isRunOf(step)));
      // While the schedule's run is there, it would be opened again.
      const isNeeded = run.dueAt ? hasRuns : Date.parse(run.endedAt ?? "") > Date.now() - KEPT_MS;
      if (run.state !== "RUNNING" && reported && !isNeeded) await deletePipelineRun(this.kube, run);
    }
  }

  /** Deletes the older runs of each schedule, once they have been reported and noted in their pipeline runs. */
  async prune({ schedules, apps }: Found): Promise<void> {
    const noted = new Set(
      this.runs.flatMap(({ steps }) => steps.flatMap((step) => (isOpen(step) ? [] : step.run?.uid))),
    );
    const known = new Set(this.runs.flatMap(({ steps }) => steps.map((step) => step.run?.uid)));
    for (const schedule of schedules)
      for (const state of ["COMPLETED", "FAILED"])
        for (const app of runsOf(schedule, apps)
          .filter((app) => stateOf(app) === state)
          .slice(KEPT_RUNS)) {
          const { uid } = app.metadata;
          const isDoneWith = noted.has(uid) || !(known.has(uid) || opensPipelineRun(app));
          if (isDoneWith && !this.isWatched(uid)) await this.kube.delete(pathOf(app), { preconditions: { uid } });
        }
  }

  /** The pipeline run that a run belongs to, and the jobs that cannot go on without it. */
  placeOf(app: SparkApplication): PastRun["pipeline"] {
    const run = this.runs.find(({ steps }) => steps.some((step) => isRunOf(step)(app)));
    return run && placeIn(run, settingsOf(app).job);
  }

  private async open(
    schedule: ScheduledSparkApplication,
    apps: readonly SparkApplication[],
    runs: PipelineRun[],
  ): Promise<void> {
    const add = async (name: string, due: Date): Promise<void> => {
      if (runs.some(({ metadata }) => metadata.name === name)) return;
      const wanted = { name, downstream: true, dueAt: due.toISOString(), date: dayIn(zoneOf(schedule), due) };
      runs.push(await createPipelineRun(this.kube, schedule, wanted));
    };
    const own = runsOf(schedule, apps);
    for (const app of own.filter(opensPipelineRun)) await add(app.metadata.name, startedAt(app));

    // The operator skips a run that is due while a rerun or a backfill has the job. That run waits its turn instead.
    const due = new Date(schedule.status?.nextRun ?? "");
    const wasGoing = (app: SparkApplication): boolean =>
      createdAt(app) <= Number(due) &&
      (!isFinished(app) || Date.parse(app.status?.terminationTime ?? "") >= Number(due));
    const [last] = own;
    if (!(dueIn(schedule) < -STARTING_MS && last && isRequested(last) && wasGoing(last))) return;
    await add(`${schedule.metadata.name}-${Number(due) / 1000}`, due);
    const nextRun = nextDue(schedule.spec, due).toISOString().replace(".000Z", "Z");
    const { resourceVersion } = schedule.metadata;
    Object.assign(schedule, await this.kube.patchStatus(pathOf(schedule), { nextRun }, resourceVersion));
  }

  /** Reports a step that left no run to report. Returns whether nothing is left to say of it. */
  private report(run: PipelineRun, step: Step, earlier: Pipelines["reports"]): boolean {
    if (!["MISSED", "SKIPPED", "DELETED"].includes(step.state)) return true;
    if (step.run && this.isWatched(step.run.uid)) return false;
    const ended = endedRun(run, step);
    const key = `${step.name}/${ended.id}`;
    const report = earlier.get(key) ?? { hasArrived: false };
    this.reports.set(key, report);
    if (!earlier.has(key))
      this.reporter.report(ended).then(() => Object.assign(report, { hasArrived: true }), this.complain);
    return report.hasArrived;
  }
}

/** A schedule that an earlier release deployed says nothing of pipelines, and its runs open none. */
function opensPipelineRun(app: SparkApplication): boolean {
  return Boolean(settingsOf(app).after) && !isRequested(app);
}

function isRunOf({ run }: Step): (app: SparkApplication) => boolean {
  return ({ metadata }) => metadata.uid === run?.uid;
}

function placeIn({ metadata, date, steps }: PipelineRun, job: string): NonNullable<PastRun["pipeline"]> {
  return { run: metadata.name, date, next: jobsAfter(steps, job).map(({ name }) => name) };
}

/** It has the same id however often it is found. A skipped job is named in the alert of the one that failed. */
function endedRun(run: PipelineRun, { name: job, bucket, isDated, state, cause = "", run: app }: Step): EndedRun {
  const at = new Date(app?.submittedAt ?? run.dueAt ?? createdAt(run));
  const id = pastRunId(at, app?.uid ?? digest([run.metadata.uid, run.round]));
  const record = neverRan(
    { job, id, cause, state: app ? "DELETED" : "MISSED", date: (isDated && run.date) || null },
    at,
  );
  return {
    namespace: run.metadata.namespace,
    job,
    bucket,
    id,
    mayBeKnown: true,
    pipeline: placeIn(run, job),
    describe: async () => ({ run: record, isExpected: state === "SKIPPED" }),
  };
}
