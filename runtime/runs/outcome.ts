/** How a run ended. The probe, the waiter, the watcher and the commands all ask here. */
import type { S3Client } from "@aws-sdk/client-s3";
import type { CoreV1Event, V1Pod } from "@kubernetes/client-node";
import type { PastRun, ResultRecord } from "../../model/records";
import { isFinished, type SparkApplication } from "../../model/spark/application";
import { FINGERPRINT_LABEL } from "../../model/spark/manifest";
import { resultsOf, settingsOf } from "../../model/spark/object";
import type { Kube } from "../clients/kube";
import { createdAt, driverOf, hasLostDriver, isFinal, lastWords, reportedResult, stateOf } from "./applications";
import { whyFailed } from "./diagnosis";
import { latestResult } from "./result";
import { isOverdue, stopsOf } from "./stop";

export const NO_RESULT =
  "It ended without recording a result. Its program must return, not call System.exit or os._exit.";

const CHECKS_UNKNOWN =
  "Its driver's pod went before the watcher saw whether it passed its checks. sparkyard status says if it has a result.";

export interface Ending {
  readonly hasEnded: true;
  readonly state: Extract<PastRun["state"], "COMPLETED" | "FAILED" | "OVERDUE" | "DELETED">;
  /** Empty for a run that completed. */
  readonly cause: string;
  /** The result's URI. */
  readonly result?: string;
  /** The result's record, where the output was read. */
  readonly record?: ResultRecord;
  /** Whether a deploy or a rerun deleted it to make way for another. */
  readonly wasReplaced?: boolean;
}

export type Outcome = Ending | { readonly hasEnded: false; readonly state: string };

export interface Evidence {
  /** Reads the output. Without it the driver is taken at its word, as by the watcher, which may not read data. */
  readonly s3?: S3Client;
  /** The driver as it was last seen, in case it has gone. */
  readonly lastDriver?: V1Pod;
  /** Whether the run has been deleted, so that `app` is its last state. */
  readonly isGone?: boolean;
}

export async function outcome(kube: Kube, app: SparkApplication, evidence: Evidence = {}): Promise<Outcome> {
  const { s3, lastDriver, isGone } = evidence;
  const mayHaveEnded = isFinished(app) || hasLostDriver(app);
  const driver = (mayHaveEnded && !isGone ? await driverOf(kube, app) : undefined) ?? lastDriver;
  const reported = driver && reportedResult(driver);
  const state = isGone && reported ? "COMPLETED" : stateOf(app, driver);
  if (!isFinal(state)) return isGone ? whyGone(kube, app) : { hasEnded: false, state };
  // Once the driver's node has gone, only the output can show that a run did better than the operator thinks.
  const found = s3 && (reported || !driver) ? await resultOf(s3, app) : undefined;
  if (found) return { hasEnded: true, state: "COMPLETED", cause: "", ...found };
  if (state === "FAILED") {
    const cause = await whyFailed(kube, app, driver);
    return { hasEnded: true, state: driver?.status?.reason === "DeadlineExceeded" ? "OVERDUE" : state, cause };
  }
  const failed = (cause: string): Ending => ({ hasEnded: true, state: "FAILED", cause });
  if (driver && !reported) return failed(lastWords(driver) ?? NO_RESULT);
  if (!s3 && !driver && settingsOf(app).hasChecks) return failed(CHECKS_UNKNOWN);
  if (!s3) return { hasEnded: true, state, cause: "", result: reported };
  return failed(
    reported
      ? `Its result, ${reported}, has been deleted, or latest.json no longer names it.`
      : "It left no result, or its result has been deleted.",
  );
}

/** The result of this run, never of an earlier one. */
async function resultOf(s3: S3Client, app: SparkApplication): Promise<Pick<Ending, "result" | "record"> | undefined> {
  const output = resultsOf(app);
  const record = await latestResult(s3, output);
  if (!record || record.run !== app.metadata.labels?.[FINGERPRINT_LABEL]) return undefined;
  return Date.parse(record.finishedAt) < createdAt(app) ? undefined : { result: `${output}/${record.folder}/`, record };
}

async function whyGone(kube: Kube, app: SparkApplication): Promise<Ending> {
  const { namespace, name, uid } = app.metadata;
  const isAbout = ({ involvedObject }: CoreV1Event): boolean => involvedObject.uid === uid;
  const { reason, message: cause = "" } = (await stopsOf(kube, namespace, settingsOf(app).job)).find(isAbout) ?? {};
  if (reason === "Replaced") return { hasEnded: true, state: "DELETED", cause, wasReplaced: true };
  if (reason || isOverdue(app))
    return { hasEnded: true, state: "OVERDUE", cause: cause || "It was deleted when past its deadline." };
  return { hasEnded: true, state: "DELETED", cause: `Its SparkApplication ${name} was deleted before it ended.` };
}
