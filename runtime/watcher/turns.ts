/** Takes the pipeline runs of one namespace a step further, from what one pass has listed. */
import { messageOf } from "../../model/errors";
import { dayIn, isDay } from "../../model/job/dates";
import { jobsAfter } from "../../model/job/pipeline";
import {
  awaitedBy,
  byTurn,
  end,
  hasFailed,
  type PipelineRun,
  progressOf,
  runNameIn,
  type Step,
  settle,
} from "../../model/pipeline-run";
import { isFinished, type ScheduledSparkApplication, type SparkApplication } from "../../model/spark/application";
import { resultsOf, settingsOf } from "../../model/spark/object";
import { type Kube, KubeError, paths } from "../clients/kube";
import { createdAt, hasLostDriver } from "../runs/applications";
import { UNNOTICED_MS } from "../runs/diagnosis";
import { type Outcome, outcome } from "../runs/outcome";
import { savePipelineRun } from "../runs/pipeline-runs";
import { dueIn, requestedRun, STARTING_MS, zoneOf } from "../runs/scheduled";

/** Outlasts a restart of the operator's webhook. */
const REFUSED_MS = 10 * 60_000;
/** A ConfigMap holds 1 MiB. */
const CAUSE_CHARACTERS = 2000;

/** What a namespace holds. */
export interface Found {
  readonly namespace: string;
  readonly schedules: readonly ScheduledSparkApplication[];
  readonly apps: readonly SparkApplication[];
  /** How a run that has been deleted ended, if this watcher saw it. */
  lastSeen(uid: string): Promise<Outcome> | undefined;
}

export class Turns {
  private readonly schedules: Map<string, ScheduledSparkApplication>;
  private readonly deployed: Pick<Step, "name" | "after" | "bucket" | "isDated">[];
  private readonly apps: Map<string, SparkApplication>;
  /** The jobs that have a run going, and its name. The plan has room for one run of each job. */
  private readonly busy: Map<string, string>;

  constructor(
    private readonly kube: Kube,
    private readonly found: Found,
    private readonly runs: readonly PipelineRun[],
    private readonly now = Date.now(),
  ) {
    const schedules = found.schedules.filter(({ metadata }) => !metadata.deletionTimestamp);
    this.schedules = new Map(schedules.map((schedule) => [settingsOf(schedule).job, schedule]));
    this.deployed = schedules
      .map(settingsOf)
      .map(({ job, after = [], bucket, timeZone }) => ({ name: job, after, bucket, isDated: Boolean(timeZone) }));
    this.apps = new Map(found.apps.map((app) => [app.metadata.name, app]));
    const going = found.apps.filter((app) => !isFinished(app));
    this.busy = new Map(going.map((app) => [settingsOf(app).job, app.metadata.name]));
  }

  /** Returns the pipeline runs as the cluster now has them, less any that could not be saved. */
  async take(complain: (error: unknown) => void): Promise<PipelineRun[]> {
    const saved: PipelineRun[] = [];
    for (const run of this.runs.toSorted(byTurn)) {
      try {
        if (run.state === "RUNNING") await this.advance(run);
        saved.push(run);
      } catch (error) {
        complain(error);
      }
    }
    return saved;
  }

  private async advance(run: PipelineRun): Promise<void> {
    const before = JSON.stringify(progressOf(run));
    const refusal = run.steps.length === 0 && this.refusalOf(run);
    if (refusal) end(run, refusal);
    else {
      this.plan(run);
      for (const step of run.steps) await this.follow(run, step);
      settle(run);
      if (this.isCalledOff(run)) end(run, "It was not started, because another date of the backfill failed.");
      for (const step of run.state === "RUNNING" ? run.steps : [])
        if (step.state === "WAITING" && awaitedBy(step, run).length === 0) await this.start(run, step);
      settle(run);
    }
    if (JSON.stringify(progressOf(run)) !== before) await savePipelineRun(this.kube, run);
  }

  private refusalOf({ job, date }: PipelineRun): string | undefined {
    const schedule = this.schedules.get(job);
    if (!schedule) return `No job named ${job} is deployed with a schedule in ${this.found.namespace}.`;
    if (date && !isDay(date)) return `The date is ${JSON.stringify(date)}; give a day such as 2027-01-31.`;
    const today = dayIn(zoneOf(schedule), new Date(this.now + STARTING_MS));
    return date && date > today ? `${date} has not come yet; it is ${today} in ${zoneOf(schedule)}.` : undefined;
  }

  /** What has not started follows the latest deploy, which may have put a new job before it. */
  private plan(run: PipelineRun): void {
    const { deployed } = this;
    const first = this.schedules.get(run.job);
    run.date ??= first && dayIn(zoneOf(first), new Date(createdAt(run)));
    const wanted = [
      ...deployed.filter(({ name }) => name === run.job),
      ...(run.downstream ? jobsAfter(deployed, run.job) : []),
    ];
    for (const job of wanted) {
      const step = run.steps.find(({ name }) => name === job.name);
      if (!step) run.steps.push({ ...job, state: "WAITING" });
      else if (step.state === "WAITING") Object.assign(step, job);
    }
  }

  /** Notes a step's run, and how it has ended. */
  private async follow(run: PipelineRun, step: Step): Promise<void> {
    const { kube, apps, found } = this;
    if (step.state === "WAITING") {
      const byOperator = run.dueAt && step.name === run.job ? apps.get(run.metadata.name) : undefined;
      const started = byOperator ?? apps.get(runNameIn(run, step.name));
      if (started) begin(step, started);
    }
    if (step.state !== "RUNNING" || !step.run) return;
    const { name, uid } = step.run;
    // Another watcher, as during an upgrade, may have created it since the list.
    const app = apps.get(name) ?? (await kube.get<SparkApplication>(paths.applications(found.namespace, name)));
    if (app && !isFinished(app) && !hasLostDriver(app)) return;
    const ending = await (app ? outcome(kube, app) : found.lastSeen(uid));
    if (ending?.hasEnded === false) return void this.busy.set(step.name, name);
    step.state = ending?.state === "COMPLETED" ? "COMPLETED" : app ? "FAILED" : "DELETED";
    const cause = ending?.cause ?? `Its SparkApplication ${name} was deleted before the watcher saw it end.`;
    step.cause = cause.slice(-CAUSE_CHARACTERS) || undefined;
  }

  /** After a failure a backfill begins no more dates, which would most likely fail and alert in the same way. */
  private isCalledOff({ backfill, steps }: PipelineRun): boolean {
    if (!backfill || steps.some(({ state }) => state !== "WAITING")) return false;
    return this.runs.some((other) => other.backfill === backfill && other.steps.some(hasFailed));
  }

  private async start(run: PipelineRun, step: Step): Promise<void> {
    const schedule = this.schedules.get(step.name);
    const miss = (cause: string): void => void Object.assign(step, { state: "MISSED", cause });
    const waited = (since: "queuedAt" | "refusedAt"): number => {
      step[since] ??= new Date(this.now).toISOString();
      return this.now - Date.parse(step[since]);
    };
    if (!schedule) return miss("A deploy removed the job, or took it out of the pipeline, before its turn.");
    const other = this.busy.get(step.name);
    if (other) {
      // Only a schedule can go on adding to the queue.
      if (run.dueAt && waited("queuedAt") > 2 * settingsOf(schedule).deadlineMinutes * 60_000)
        miss(`It waited for twice its deadline, and other runs of it were still going, last ${other}.`);
      return;
    }
    // The operator is about to start the schedule's own run.
    if (dueIn(schedule) < STARTING_MS && dueIn(schedule) > -UNNOTICED_MS) return;

    const name = runNameIn(run, step.name);
    const pinned = Object.fromEntries(run.steps.flatMap(({ name, run }) => (run ? [[name, run]] : [])));
    const wanted = requestedRun(schedule, { name, date: run.date, schedules: [...this.schedules.values()], pinned });
    // Even a request that failed may have arrived.
    this.busy.set(step.name, name);
    try {
      begin(step, await this.kube.create(paths.applications(this.found.namespace), wanted));
    } catch (error) {
      if (!(error instanceof KubeError && error.status) || error.status === 409) throw error;
      step.cause = `The cluster refused its run. ${messageOf(error)}`.slice(0, CAUSE_CHARACTERS);
      if (waited("refusedAt") > REFUSED_MS) miss(step.cause);
    }
  }
}

function begin(step: Step, app: SparkApplication): void {
  const { name, uid = "" } = app.metadata;
  const run = { name, uid, submittedAt: new Date(createdAt(app)).toISOString(), results: resultsOf(app) };
  Object.assign(step, { state: "RUNNING", cause: undefined, run });
}
