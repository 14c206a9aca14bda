import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Namespace, V1Pod } from "@kubernetes/client-node";
import { ENVIRONMENT_LABEL } from "../../model/environment";
import {
  isFinished,
  type JobObject,
  OPERATOR_LABELS,
  type ScheduledSparkApplication,
  type SparkApplication,
} from "../../model/spark/application";
import { JOB_LABEL } from "../../model/spark/manifest";
import { settingsOf } from "../../model/spark/object";
import { type Kube, KubeError, paths } from "../clients/kube";
import { hasLostDriver } from "../runs/applications";
import { isManual } from "../runs/scheduled";
import { missedRun } from "./missed";
import { Pipelines } from "./pipelines";
import type { RunReporter } from "./reporter";
import { WatchedRun } from "./run";
import type { Found } from "./turns";

const OURS = `labelSelector=${encodeURIComponent(JOB_LABEL)}`;
const WATCH_SECONDS = 300;

/**
 * Sees the runs in every namespace that has Sparkyard's label to their end. Each pass decides from what it lists;
 * watches add the last state of what is deleted in between.
 */
export class Watcher {
  /** Whether the last pass could not move a pipeline on. It then misses its heartbeat, so that the alarm says so. */
  isStuck = false;
  /** These three are by uid. */
  private readonly watched = new Map<string | undefined, WatchedRun>();
  private readonly reported = new Set<string | undefined>();
  private lastMissed = new Map<string | undefined, string | undefined>();
  /** By namespace. */
  private pipelines = new Map<string, Pipelines>();
  private runHasEnded = new AbortController();
  private readonly closing = new AbortController();

  constructor(
    private readonly kube: Kube,
    private readonly reporter: RunReporter,
    private readonly complain: (error: unknown) => void,
    /** How long a deploy gets to stop its own overdue run, or to say that it replaced one. */
    private readonly graceMs = 60_000,
  ) {
    void this.watch<V1Pod>(paths.pods(), (pod, isGone) => this.runOf(pod)?.notePod(pod, isGone));
    void this.watch<SparkApplication>(paths.applications(), (app, isGone) => {
      const run = this.watched.get(app.metadata.uid);
      if (isFinished(app) && !isGone && !this.reported.has(app.metadata.uid)) this.runHasEnded.abort();
      run?.update(app);
      // The operator deletes a driver that it has lost within seconds, so this cannot wait for a pass.
      if (hasLostDriver(app) && !isGone) run?.tend().catch(complain);
    });
  }

  /** Waits for the next pass, which comes at once when a run ends, since another job may be waiting for it. */
  rest(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.runHasEnded.signal }).catch(() => {});
  }

  async pass(): Promise<void> {
    this.runHasEnded = new AbortController();
    const labelled = await this.kube.list<V1Namespace>(paths.namespaces, { labels: ENVIRONMENT_LABEL });
    const namespaces = new Set(
      labelled.map(({ metadata }) => metadata?.name ?? "").filter((name) => this.reporter.destinationOf(name)),
    );
    const list = async <T extends JobObject>(path: string): Promise<T[]> => {
      const found = await this.kube.get<{ items: T[] }>(`${path}?${OURS}`);
      // An API server that has just started answers 404, which must not pass for the deletion of every run.
      if (!found) throw new KubeError(`${path} is not served`);
      return found.items.filter(({ metadata }) => namespaces.has(metadata.namespace));
    };
    // Schedules first: one that no longer owes a run has then started it in time for the second list.
    const schedules = await list<ScheduledSparkApplication>(paths.scheduledApplications());
    const apps = await list<SparkApplication>(paths.applications());
    const found = this.withPipelines(schedules, apps);
    // Pipelines first, so that the alert of a failed run can name the jobs that it has stopped.
    const passed = await Promise.all(found.map(([each, holds]) => each.pass(holds)));
    this.isStuck = found.some(
      ([, { namespace, schedules }], i) => !passed[i] && schedules.some(isManual) && this.reporter.isOwn(namespace),
    );
    await this.tendRuns(apps);
    this.checkSchedules(schedules);
    for (const [each, holds] of found.filter((_, i) => passed[i])) await each.prune(holds).catch(this.complain);
  }

  close(): void {
    this.closing.abort();
    for (const run of this.watched.values()) run.close();
  }

  /** Each namespace that has pipelines, with what it holds. A preview has none, whatever a pull request puts there. */
  private withPipelines(schedules: ScheduledSparkApplication[], apps: SparkApplication[]): [Pipelines, Found][] {
    const { kube, reporter, complain, watched, pipelines: before } = this;
    const names = schedules.filter((each) => settingsOf(each).after).map(({ metadata }) => metadata.namespace);
    const namespaces = [...new Set(names)].filter((name) => !reporter.destinationOf(name)?.env?.isPreview);
    const fresh = (): Pipelines => new Pipelines(kube, reporter, complain, (uid) => watched.has(uid));
    this.pipelines = new Map(namespaces.map((name) => [name, before.get(name) ?? fresh()]));
    return [...this.pipelines].map(([namespace, pipelines]) => {
      const isHere = ({ metadata }: JobObject): boolean => metadata.namespace === namespace;
      const lastSeen: Found["lastSeen"] = (uid) => watched.get(uid)?.outcome(true);
      return [pipelines, { namespace, schedules: schedules.filter(isHere), apps: apps.filter(isHere), lastSeen }];
    });
  }

  private async tendRuns(apps: SparkApplication[]): Promise<void> {
    const present = new Set(apps.map(({ metadata }) => metadata.uid));
    for (const [uid, run] of this.watched) if (!present.has(uid)) this.report(run, true);
    for (const uid of this.reported) if (!present.has(uid) && !this.watched.has(uid)) this.reported.delete(uid);

    for (const app of apps.filter(({ metadata }) => !this.reported.has(metadata.uid))) {
      const run = this.watched.get(app.metadata.uid) ?? new WatchedRun(this.kube, app, this.graceMs);
      this.watched.set(app.metadata.uid, run);
      run.update(app);
      if (await run.tend().catch(this.complain)) this.report(run, false);
    }
  }

  /** The run stays among the watched until its report has arrived, so it still hears how its last pods end. */
  private report(run: WatchedRun, isGone: boolean): void {
    const { uid, namespace } = run.app.metadata;
    if (this.reported.has(uid)) return;
    this.reported.add(uid);
    void this.reporter
      .report({ ...run.ended(isGone), pipeline: this.pipelines.get(namespace)?.placeOf(run.app) })
      .catch(this.complain)
      .then(() => this.watched.delete(uid));
  }

  private checkSchedules(schedules: ScheduledSparkApplication[]): void {
    const before = this.lastMissed;
    this.lastMissed = new Map();
    for (const schedule of schedules) {
      const { uid, namespace } = schedule.metadata;
      try {
        const others = schedules.filter(({ metadata }) => metadata.namespace === namespace);
        const missed = missedRun(this.kube, schedule, others);
        this.lastMissed.set(uid, missed?.id);
        if (missed && missed.id !== before.get(uid)) this.reporter.report(missed).catch(this.complain);
      } catch (error) {
        // One schedule that cannot be read must not hide the others.
        this.complain(error);
      }
    }
  }

  /** A rerun has the name of the run that it replaces, and is the later of the two. */
  private runOf({ metadata }: V1Pod): WatchedRun | undefined {
    const name = metadata?.labels?.[OPERATOR_LABELS.application];
    return [...this.watched.values()].findLast(
      ({ app }) => app.metadata.namespace === metadata?.namespace && app.metadata.name === name,
    );
  }

  /** Each connection starts with all that exists, so a lost one misses only what was deleted meanwhile. */
  private async watch<T>(path: string, hear: (object: T, isGone: boolean) => void): Promise<void> {
    for (const { signal } = this.closing; !signal.aborted; await sleep(1000)) {
      const connection = new AbortController();
      const hangUp = (): void => connection.abort();
      const timer = setTimeout(hangUp, (WATCH_SECONDS + 30) * 1000);
      signal.addEventListener("abort", hangUp);
      try {
        const query = `${OURS}&watch=true&timeoutSeconds=${WATCH_SECONDS}`;
        for await (const line of createInterface({
          input: await this.kube.stream(`${path}?${query}`, connection.signal),
        })) {
          const { type, object } = JSON.parse(line);
          if (type !== "ERROR") hear(object, type === "DELETED");
        }
      } catch (error) {
        if (!signal.aborted) this.complain(error);
      }
      clearTimeout(timer);
      signal.removeEventListener("abort", hangUp);
    }
  }
}
