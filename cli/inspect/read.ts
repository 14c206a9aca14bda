/** Collects what was measured of a run: from the bucket for a deployed one, and from its result for a local one. */
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import type { Job } from "../../model/job";
import { executorCount, type PodResources, podResources, type Role } from "../../model/job/resources";
import { secondsOf } from "../../model/measurement";
import { EVENT_LOGS_PREFIX } from "../../model/names";
import type { PastRun, ResultRecord } from "../../model/records";
import { sparkMiB } from "../../model/sizing/quantity";
import { ENGINE_SETTING } from "../../model/spark/engine";
import { LOCAL_EVENTS } from "../../model/spark/measuring";
import { listObjects } from "../../runtime/clients/s3";
import { readUsage, type Usage } from "../../runtime/runs/measurements/usage";
import type { Deployed } from "../deployed";
import { usdPerHour } from "./advice";
import { resultFile } from "./history";
import type { MeasuredRun } from "./run";

export async function deployedRun(deployed: Deployed, job: Job, run: PastRun): Promise<MeasuredRun> {
  const { s3, bucket, config } = deployed;
  const { id, state, cause, pods, measured } = run;
  const result = await resultFile<ResultRecord>(deployed, run, "run.json");
  const application = measured?.applicationId ?? result?.applicationId;
  const prefixes = application ? [`eventlog_v2_${application}`, application] : [];
  const listed = await Promise.all(prefixes.map((name) => listObjects(s3, bucket, `${EVENT_LOGS_PREFIX}/${name}`)));
  const usage = await readUsage(
    listed.flat().map(({ key }) => key),
    async (Key) => (await s3.send(new GetObjectCommand({ Bucket: bucket, Key }))).Body as Readable,
  );
  const [seconds, waitingSeconds] = [secondsOf(run), measured?.waitingSeconds ?? 0];
  const workingSeconds = Math.min(seconds - waitingSeconds, working(result, usage));
  const usd = measured?.usd ?? (usdPerHour(config, job) * (seconds - waitingSeconds)) / 3600;
  const asked = askedIn(measured?.conf ?? usage?.conf ?? {}, job);
  return {
    id,
    state,
    cause,
    pods,
    seconds,
    waitingSeconds,
    workingSeconds,
    usd,
    ...asked,
    driverUse: result?.driver,
    usage,
  };
}

export function localRecord(dir: string): ResultRecord | undefined {
  const path = ["_run.json", "run.json"].map((name) => join(dir, name)).find(existsSync);
  return path && JSON.parse(readFileSync(path, "utf8"));
}

/** `dir` is a result, or a folder with the event log of any Spark application. */
export async function localRun(dir: string, job: Job): Promise<MeasuredRun | undefined> {
  const result = localRecord(dir);
  const folder = result ? join(dir, LOCAL_EVENTS) : dir;
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const usage = await readUsage(
    names.map((name) => join(folder, name)),
    async (path) => createReadStream(path),
  );
  if (!usage) return undefined;
  // One JVM has the heap of all the job's pods.
  const { "spark.driver.memory": _, ...others } = usage.conf;
  return {
    ...{ id: dir, state: "COMPLETED", cause: "", pods: [], usd: null, waitingSeconds: 0 },
    seconds: result?.seconds ?? usage.seconds,
    workingSeconds: working(result, usage),
    ...askedIn(usage.isLocal ? others : usage.conf, job),
    driverUse: result?.driver,
    usage,
  };
}

function working(result: ResultRecord | undefined, usage: Usage | undefined): number {
  return Math.max(0, (result?.seconds ?? usage?.seconds ?? 0) - (usage?.startingSeconds ?? 0));
}

/** The pods that a run's Spark settings asked for. The job fills in what they lack. */
function askedIn(conf: Usage["conf"], job: Job): Pick<MeasuredRun, "driver" | "executors"> {
  const pod = (role: Role): PodResources => {
    const now = podResources(job, role);
    const MiB = (key: string, otherwise: number): number => sparkMiB(job.name, key, conf[key] ?? String(otherwise));
    const memory = `spark.${role}.memory`;
    const halves = role === "executor" && conf[ENGINE_SETTING] === "comet" && conf[memory] ? 2 : 1;
    return {
      ...now,
      cores: Number(conf[`spark.${role}.cores`] ?? Math.ceil(now.cores)),
      heapMiB: halves * MiB(memory, now.heapMiB),
      overheadMiB: MiB(`spark.${role}.memoryOverhead`, now.overheadMiB),
    };
  };
  const count = conf["spark.dynamicAllocation.maxExecutors"] ?? conf["spark.executor.instances"];
  return { driver: pod("driver"), executors: { ...pod("executor"), count: Number(count ?? executorCount(job)) } };
}
