import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import type { PastRun, PodEnding } from "../../model/records";
import { isFinished, OPERATOR_LABELS, type SparkApplication } from "../../model/spark/application";
import { dateOf, settingsOf } from "../../model/spark/object";
import type { Kube } from "../clients/kube";
import {
  createdAt,
  driverOf,
  hasLostDriver,
  isFinal,
  isOfSchedule,
  lastWords,
  pathOf,
  podsOf,
  reportedResult,
  sparkEnding,
  stateOf,
} from "../runs/applications";
import { DriverLog } from "../runs/driver-log";
import { lastLinesOf } from "../runs/measurements/executor-log";
import { Meter } from "../runs/measurements/meter";
import { type Ending, NO_RESULT, type Outcome, outcome } from "../runs/outcome";
import { pastRunIdOf } from "../runs/past-runs";
import { endingOf, isAbnormal } from "../runs/pod-ending";
import { isOverdue, stopOverdue } from "../runs/stop";
import { LogTail } from "./log-tail";
import type { EndedRun } from "./reporter";
import type { WatcherSettings } from "./settings";

/** A log's stream never ends if its node has vanished. */
const LAST_LINES_MS = 20_000;

const MOST_PODS = 200;
const MOST_EXECUTOR_LOGS = 5;

/** One run, from when the watcher first sees it. */
export class WatchedRun {
  private readonly foundFinished: boolean;
  private readonly endings = new Map<string | undefined, PodEnding>();
  private readonly stopReading = new AbortController();
  private readonly tail = new LogTail();
  private readonly meter = new Meter();
  private readonly executorLogs: Promise<string>[] = [];
  private reading?: Promise<void>;
  private driver?: V1Pod;
  private hasEnded = false;
  private isGone = false;

  constructor(
    private readonly kube: Kube,
    public app: SparkApplication,
    private readonly graceMs: number,
  ) {
    this.foundFinished = isFinished(app);
  }

  /** Lists and watches bring news out of order, and a run that has ended stays so. */
  update(app: SparkApplication): void {
    const isNewer = Number(app.metadata.resourceVersion) > Number(this.app.metadata.resourceVersion);
    if (isNewer && !this.hasEnded) this.app = app;
  }

  notePod(pod: V1Pod, isGone = false): void {
    if (createdAt(pod) < createdAt(this.app)) return;
    if (pod.metadata?.labels?.["spark-role"] === "driver") this.driver = pod;
    this.meter.note(pod, isGone);
    const ending = endingOf(pod, isGone);
    // The first word is the cause; the pod's deletion follows from it.
    if (!ending || this.endings.has(pod.metadata?.uid)) return;
    this.endings.set(pod.metadata?.uid, ending);
    if (ending.role === "executor" && isAbnormal(ending) && this.executorLogs.length < MOST_EXECUTOR_LOGS)
      this.executorLogs.push(lastLinesOf(this.kube, pod));
  }

  /** Returns whether the run has ended. Until then it reads the log, and stops the run if it is overdue. */
  async tend(): Promise<boolean> {
    const { kube, app } = this;
    const lost = hasLostDriver(app) ? await driverOf(kube, app) : undefined;
    const state = stateOf(app, lost);
    if (stateOf(app) === "COMPLETED") await this.failIfNoResult(app);
    if (isFinal(state)) return true;
    if (!["NEW", "SUBMITTED"].includes(state)) this.reading ??= this.readLog();
    if (isOverdue(app, this.graceMs)) await stopOverdue(kube, app);
    else if (lost && !lost.metadata?.deletionTimestamp) await this.handBack(app, lost);
    return false;
  }

  /** A driver whose checks fail exits with 0, so that it is not retried. kubectl must not call that run completed. */
  private async failIfNoResult(app: SparkApplication): Promise<void> {
    const driver = await driverOf(this.kube, app);
    if (!driver || !sparkEnding(driver) || reportedResult(driver)) return;
    const applicationState = { state: "FAILED", errorMessage: lastWords(driver) ?? NO_RESULT };
    this.update(await this.kube.patchStatus(pathOf(app), { applicationState }, app.metadata.resourceVersion));
  }

  /** Tells the operator that its submission worked. Otherwise it would delete the driver and run the job again. */
  private async handBack(app: SparkApplication, driver: V1Pod): Promise<void> {
    const status = {
      applicationState: { state: "SUBMITTED", errorMessage: null },
      submissionID: driver.metadata?.labels?.[OPERATOR_LABELS.submission],
      executionAttempts: (app.status?.executionAttempts ?? 0) + 1,
      terminationTime: null,
    };
    this.update(await this.kube.patchStatus(pathOf(app), status, app.metadata.resourceVersion));
  }

  /** The run, now that it has ended or, with `isGone`, been deleted. */
  ended(isGone: boolean): EndedRun {
    this.hasEnded = true;
    this.isGone = isGone;
    const id = pastRunIdOf(this.app);
    const { job, bucket } = settingsOf(this.app);
    const known = { namespace: this.app.metadata.namespace, job, bucket, id, mayBeKnown: this.foundFinished };
    return { ...known, describe: (prices) => this.describe(id, prices) };
  }

  outcome(isGone: boolean): Promise<Outcome> {
    return outcome(this.kube, this.app, { lastDriver: this.driver, isGone });
  }

  close(): void {
    this.stopReading.abort();
  }

  private async describe(id: string, prices: WatcherSettings["prices"] = {}): ReturnType<EndedRun["describe"]> {
    const { kube, app } = this;
    const endedAt = app.status?.terminationTime ?? new Date();
    if (!this.isGone) for (const pod of await podsOf(kube, app)) this.notePod(pod);
    this.reading ??= this.readLog();
    await Promise.race([this.reading, sleep(LAST_LINES_MS, undefined, { ref: false })]);
    this.close();
    const { state, cause, result = null, wasReplaced } = await this.ending();
    const pods = [...this.endings.values()].sort((a, b) => Number(isAbnormal(b)) - Number(isAbnormal(a)));
    const run: PastRun = {
      format: 1,
      job: settingsOf(app).job,
      id,
      state,
      cause,
      submittedAt: new Date(createdAt(app)).toISOString(),
      endedAt: new Date(endedAt).toISOString(),
      date: dateOf(app) ?? null,
      tries: Math.max(app.status?.executionAttempts ?? 0, pods.filter(({ role }) => role === "driver").length),
      result,
      pods: pods.slice(0, MOST_PODS),
      measured: this.meter.measure(app, new Date(endedAt), this.driver, prices),
    };
    const executors = Buffer.from((await Promise.all(this.executorLogs)).join(""));
    return { run, log: Buffer.concat([this.tail.content(), executors]), isExpected: wasReplaced };
  }

  /** Terraform deletes the run that a deploy replaces, and only then can the deploy say that it meant to. */
  private async ending(): Promise<Ending> {
    const end = Date.now() + (isOfSchedule(this.app) ? 0 : this.graceMs);
    for (; ; await sleep(1000)) {
      const found = await this.outcome(this.isGone);
      if (found.hasEnded && (found.state !== "DELETED" || found.wasReplaced || Date.now() >= end)) return found;
    }
  }

  private async readLog(): Promise<void> {
    const { signal } = this.stopReading;
    const log = new DriverLog(this.kube, this.app, (line) => this.tail.add(`[${line}]\n`));
    for (; !signal.aborted && !this.isGone; await sleep(2000)) {
      try {
        for await (const line of log.follow(signal)) this.tail.add(line);
        return;
      } catch {
        // The API server or the node may come back. If the run has gone, the next pass says so.
      }
    }
  }
}
