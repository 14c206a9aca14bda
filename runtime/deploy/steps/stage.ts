import { readFileSync } from "node:fs";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import { UserError } from "../../../model/errors";
import { isRemote } from "../../../model/job/input";
import { EVENT_LOGS_PREFIX, INPUTS_PREFIX, PROGRAMS_PREFIX, programKeys } from "../../../model/names";
import type { JobObject } from "../../../model/spark/application";
import { annotationOf, REVISION_LABEL, settingsOf } from "../../../model/spark/object";
import { connect, type Kube, KubeError, paths } from "../../clients/kube";
import { s3Client } from "../../clients/s3";
import { isOfSchedule, objectsOf, pathOf } from "../../runs/applications";
import { editSchedule, scheduledRun } from "../../runs/scheduled";
import { noteStop, type Stop, stopRun } from "../../runs/stop";
import type { Deployed } from "../probes/job";
import { createDatabases, findSources } from "../sources";
import { uploadFiles } from "../sources/upload";
import { claimUploads } from "./tidy";

const REPLACED: Stop = { reason: "Replaced", message: "A deploy replaced it before it ended." };

export interface Request extends Deployed {
  /** The run or schedule as the config has it. */
  readonly object: JobObject;
  /** What the plan saw. */
  readonly localContent: string;
  /** The uid of a run that Terraform has just deleted, or empty. */
  readonly replaces: string;
}

/** Uploads a job's program and local inputs, and makes the cluster ready for its object. */
export async function step(request: Request): Promise<void> {
  const { cluster, namespace, sources, object, replaces: uid } = request;
  const kube = connect(cluster);
  // First, since the watcher waits only a minute to hear why a run has gone.
  if (uid) await noteStop(kube, { job: sources.name, namespace, name: sources.name, uid }, REPLACED);
  // The webhook checks less of a schedule than of its runs, and the operator tells nobody when it cannot create one.
  if (object.kind === "ScheduledSparkApplication")
    await kube.rehearse(paths.applications(namespace), scheduledRun(object, new Date())).catch((error) => {
      throw error instanceof KubeError ? new UserError(`Job ${sources.name} would not run. ${error.message}`) : error;
    });
  await upload(request);
  await createDatabases(s3Client(request.aws), sources);

  // Terraform does not know of what a killed deploy has left.
  const { runs, schedules } = await objectsOf(kube, namespace, sources.name);
  for (const found of [...schedules, ...runs.filter((run) => !isOfSchedule(run))]) {
    if (found.metadata.name === object.metadata.name) await revise(kube, found, object);
    else if (found.kind === "SparkApplication") await stopRun(kube, found, REPLACED);
    else await kube.delete(pathOf(found));
  }
}

async function upload({ aws, cluster, namespace, bucket, sources, localContent }: Request): Promise<void> {
  const s3 = s3Client(aws);
  const inputs = Object.fromEntries(Object.entries(sources.inputs).filter(([, input]) => !isRemote(input)));
  const found = await findSources(s3, { ...sources, inputs, catalog: undefined });
  if (found.localContent !== localContent) {
    throw new UserError(`The program or an input of job ${sources.name} changed after the plan; deploy again.`);
  }
  const folders = [
    `${PROGRAMS_PREFIX}/${found.bundle.digest}`,
    ...Object.values(found.uploads).map(({ prefix }) => prefix),
  ];
  await claimUploads(s3, bucket, { server: cluster.server, namespace, job: sources.name, folders });
  const keys = programKeys(found.bundle.digest);
  const objects = {
    [keys.launcher]: readFileSync(found.bundle.launcher),
    [keys.bundle]: found.bundle.zip(),
    // Spark refuses to start unless the folder for event logs exists.
    [`${EVENT_LOGS_PREFIX}/`]: new Uint8Array(),
  };
  await Promise.all(
    Object.entries(objects).map(([Key, Body]) => s3.send(new PutObjectCommand({ Bucket: bucket, Key, Body }))),
  );
  for (const [input, { local, hashes, prefix }] of Object.entries(found.uploads)) {
    const say = (line: string): void => console.log(`${sources.name}: ${input}: ${line}`);
    const receipt = `${INPUTS_PREFIX}/last/${sources.name}/${input}.json`;
    await uploadFiles(s3, local, bucket, prefix, say, { hashes, receipt });
  }
}

/** A run's spec is never edited, since the operator would start it again. A rerun gets the new one. */
async function revise(kube: Kube, found: JobObject, wanted: JobObject): Promise<void> {
  const { labels } = wanted.metadata;
  if (found.metadata.labels?.[REVISION_LABEL] === labels?.[REVISION_LABEL]) return;
  if (wanted.kind === "ScheduledSparkApplication") return editSchedule(kube, found as typeof wanted, wanted);
  const annotations = annotationOf({ ...settingsOf(found), nextSpec: wanted.spec });
  await kube.patch(pathOf(found), { metadata: { labels, annotations } });
}
