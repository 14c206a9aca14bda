import { randomBytes } from "node:crypto";
import type { S3Client } from "@aws-sdk/client-s3";
import { digest } from "../../../model/digest";
import { PROGRAMS_PREFIX } from "../../../model/names";
import type { JobObject, SparkApplication } from "../../../model/spark/application";
import { encodeArgument, FINGERPRINT_LABEL } from "../../../model/spark/manifest";
import { REVISION_LABEL } from "../../../model/spark/object";
import type { AwsAccess } from "../../clients/aws";
import { type Connection, connect, type Kube } from "../../clients/kube";
import { listObjects, s3Client } from "../../clients/s3";
import { isFinal, isOfSchedule, objectsOf, stateOf } from "../../runs/applications";
import { outcome } from "../../runs/outcome";
import { isManual } from "../../runs/scheduled";
import { isOverdue } from "../../runs/stop";
import { asProblem, type FoundSources, findSources, keyOf } from "../sources";
import type { Sources } from "../sources/declared";

/** A job in its environment. */
export interface Deployed {
  readonly aws: AwsAccess;
  readonly cluster: Connection;
  readonly namespace: string;
  readonly bucket: string;
  readonly sources: Sources;
}

export interface Request extends Deployed {
  /** All else that decides the result: the job's definition, the image and the upstream fingerprints. */
  readonly definition: readonly string[];
  /** The settings that do not. */
  readonly limits: readonly number[];
}

export interface Result {
  /** Why the job cannot be deployed, or empty. */
  readonly problem: string;
  readonly fingerprint: string;
  /** The name of the run or schedule to keep, or a fresh one. */
  readonly name: string;
  /** The same name if that exists, else empty. */
  readonly existing: string;
  /** The cluster's if that is as the config says, else a fresh one. */
  readonly revision: string;
  /** The uid of a run that has not ended and must make way, or empty. */
  readonly replaces: string;
  /** Differs from all earlier values unless there is nothing to wait for. */
  readonly trigger: string;
  readonly bundle: string;
  readonly localContent: string;
  readonly [upload: `input-${string}`]: string;
}

/** Asks the cluster, never Terraform's state, what is left to do for a job. */
export async function probe(request: Request): Promise<Result> {
  const { sources, namespace } = request;
  const s3 = s3Client(request.aws);
  const nonce = randomBytes(4).toString("hex");
  const freshName = `${sources.name}-${nonce}`;
  const found = await findSources(s3, sources).catch(asProblem);
  if (typeof found === "string") {
    const blanks = ["fingerprint", "existing", "revision", "replaces", "trigger", "bundle", "localContent"];
    const inputs = Object.keys(sources.inputs).map((input) => `input-${input}`);
    const answers = Object.fromEntries([...blanks, ...inputs].map((key) => [key, ""]));
    return { ...answers, problem: found, name: freshName } as Result;
  }

  const fingerprint = digest([request.definition, found.content]);
  const wanted = digest([fingerprint, request.limits], 8);
  const kube = connect(request.cluster);
  const { runs, schedules } = await objectsOf(kube, namespace, sources.name);
  const [schedule] = sources.scheduled ? schedules : [];
  const same = runs.find((run) => !isOfSchedule(run) && run.metadata.labels?.[FINGERPRINT_LABEL] === fingerprint);
  const verdict = same && !sources.scheduled ? await judge(kube, s3, same) : "again";
  const kept: JobObject | undefined = verdict === "again" ? schedule : same;
  const name = kept?.metadata.name ?? freshName;

  const deployed = kept?.metadata.labels?.[REVISION_LABEL];
  const isAccepted = schedule && (isManual(schedule) || schedule.status?.scheduleState === "Scheduled");
  const isSound = async (): Promise<boolean> =>
    !schedule || (Boolean(isAccepted) && (await isUploaded(s3, request.bucket, found)));
  const revision = deployed?.startsWith(wanted) && (await isSound()) ? deployed : `${wanted}-${nonce}`;
  const going = runs.filter((run) => run !== kept && !isFinal(stateOf(run)));
  const inTheWay = sources.scheduled ? undefined : going.find(isOfSchedule);
  return {
    ...Object.fromEntries(
      Object.entries(found.uploads).map(([input, upload]) => [`input-${input}`, encodeArgument(keyOf(upload))]),
    ),
    problem: inTheWay
      ? `job ${sources.name}: taking it off its schedule would stop the run ${inTheWay.metadata.name}; deploy when that has ended`
      : "",
    fingerprint,
    name,
    existing: kept ? name : "",
    revision,
    replaces: going.find((run) => !isOfSchedule(run))?.metadata.uid ?? "",
    trigger: sources.scheduled ? revision : verdict === "running" ? `${name}-${nonce}` : name,
    bundle: found.bundle.digest,
    localContent: found.localContent,
  };
}

async function judge(kube: Kube, s3: S3Client, run: SparkApplication): Promise<"done" | "running" | "again"> {
  const { hasEnded, state } = await outcome(kube, run, { s3 });
  if (hasEnded) return state === "COMPLETED" ? "done" : "again";
  return isOverdue(run) ? "again" : "running";
}

async function isUploaded(s3: S3Client, bucket: string, { bundle, uploads }: FoundSources): Promise<boolean> {
  const expected = [
    { prefix: `${PROGRAMS_PREFIX}/${bundle.digest}`, count: 2 },
    ...Object.values(uploads).map(({ prefix, local }) => ({ prefix, count: local.files.length })),
  ];
  const whole = expected.map(
    async ({ prefix, count }) => (await listObjects(s3, bucket, `${prefix}/`)).length >= count,
  );
  return (await Promise.all(whole)).every(Boolean);
}
