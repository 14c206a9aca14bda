import { setTimeout as sleep } from "node:timers/promises";
import type { S3Client } from "@aws-sdk/client-s3";
import { UserError } from "../../model/errors";
import type { ScheduledSparkApplication, SparkApplication } from "../../model/spark/application";
import { settingsOf } from "../../model/spark/object";
import { type Kube, KubeError, paths } from "../clients/kube";
import { runningExecutors } from "./applications";
import { CHECK_OPERATOR, UNNOTICED_MS, whyPending } from "./diagnosis";
import { DriverLog } from "./driver-log";
import { type Ending, outcome } from "./outcome";
import { isManual, refusalOf } from "./scheduled";
import { isOverdue, stopOverdue } from "./stop";

const POLL_MS = 1000;
const EXPLAIN_EVERY_MS = 5000;
const OUTAGE_LIMIT_MS = 5 * 60_000;

export interface Awaited {
  readonly job: string;
  readonly namespace: string;
  /** The name of the run or the schedule. */
  readonly name: string;
}

type Say = (line: string) => void;

/** Shows a run's progress until it ends. Returns only if it completed and its result is in place. */
export async function waitForRun(kube: Kube, s3: S3Client, { job, namespace, name }: Awaited): Promise<void> {
  const say = speaker(job);
  const stop = new AbortController();
  const explained = new Set<string>();
  let [shown, explainedAt, isFollowing] = ["", 0, false];
  let [app, log]: [SparkApplication?, DriverLog?] = [];

  const look = async (): Promise<Ending | undefined> => {
    const found = await kube.get<SparkApplication>(paths.applications(namespace, name));
    // An API server that has just started answers 404 for kinds that it has not loaded yet.
    if (!found && !(await kube.get(paths.applications(namespace))))
      throw new KubeError("SparkApplications are not served");
    app = found ?? app;
    if (!app) throw new UserError(`Job ${job} failed: Its SparkApplication ${name} was deleted.`);
    const verdict = await outcome(kube, app, { s3, isGone: !found });
    if (verdict.hasEnded) return verdict;
    if (isOverdue(app)) throw new UserError(await stopOverdue(kube, app));

    const [executors, tries] = [runningExecutors(app), app.status?.executionAttempts ?? 0];
    const parts = [verdict.state, executors > 0 && `executors: ${executors}`, tries > 1 && `try ${tries}`];
    const summary = parts.filter(Boolean).join(", ");
    if (summary !== shown) say(summary);
    shown = summary;
    if (verdict.state === "RUNNING" && !isFollowing) {
      isFollowing = true;
      log ??= new DriverLog(kube, app, () => {});
      // Progress is a courtesy: the verdict never depends on the log.
      showProgress(log, say, stop.signal).catch(() => {
        isFollowing = false;
      });
    }
    if (Date.now() - explainedAt < EXPLAIN_EVERY_MS) return undefined;
    explainedAt = Date.now();
    for (const reason of await whyPending(kube, app)) {
      if (!explained.has(reason)) say(reason);
      explained.add(reason);
    }
    return undefined;
  };
  const { cause, record, result } = await poll(look, say).finally(() => stop.abort());
  if (!record) throw new UserError(`Job ${job} failed: ${cause}`);
  say(`completed in ${record.seconds} s${record.samples.length > 0 ? " on sample data" : ""}: ${result}`);
}

/** Returns once the operator has accepted a schedule. */
export async function waitForSchedule(kube: Kube, { job, namespace, name }: Awaited): Promise<void> {
  const say = speaker(job);
  const end = Date.now() + UNNOTICED_MS;
  const look = async (): Promise<string | undefined> => {
    const schedule = await kube.get<ScheduledSparkApplication>(paths.scheduledApplications(namespace, name));
    if (schedule && isManual(schedule)) {
      const { after = [] } = settingsOf(schedule);
      return after.length > 0
        ? `it runs after ${after.join(" and ")}`
        : `start it with: sparkyard rerun ${job} --downstream`;
    }
    if (schedule?.status?.scheduleState === "Scheduled") return `the next run is due at ${schedule.status.nextRun}`;
    const unnoticed = Date.now() > end && `The Spark operator has not taken up its schedule; ${CHECK_OPERATOR}`;
    const problem = (schedule && refusalOf(schedule)) || unnoticed;
    if (problem) throw new UserError(`Job ${job} will not run. ${problem}`);
    return undefined;
  };
  say(`scheduled; ${await poll(look, say)}`);
}

function speaker(job: string): Say {
  return (line) => console.log(`${job}: ${line}`);
}

/** Looks until there is an answer. It outlasts minutes in which the API server, or a token for it, cannot be had. */
export async function poll<T>(look: () => Promise<T | undefined>, say: Say): Promise<T> {
  for (let failingSince: number | undefined; ; await sleep(POLL_MS)) {
    try {
      const answer = await look();
      if (failingSince) say("the Kubernetes API answers again");
      if (answer) return answer;
      failingSince = undefined;
    } catch (error) {
      if (!(error instanceof KubeError) || Date.now() - (failingSince ?? Date.now()) > OUTAGE_LIMIT_MS) throw error;
      if (!failingSince) say(`waiting for the Kubernetes API to answer again: ${error.message}`);
      failingSince ??= Date.now();
    }
  }
}

async function showProgress(log: DriverLog, say: Say, signal: AbortSignal): Promise<void> {
  for await (const line of log.follow(signal)) {
    if (line.startsWith("progress: ")) say(line.slice("progress: ".length, -1));
  }
}
