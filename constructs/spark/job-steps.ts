import type { ITerraformDependable } from "cdktf";
import type { Construct } from "constructs";
import { digest } from "../../model/digest";
import type { Job } from "../../model/job";
import { isDated } from "../../model/job/dates";
import { fileInputs, isRemote, sampleNames } from "../../model/job/input";
import { type Bucket, grantsOf, writingKeys } from "../../model/job/locations";
import { outputFolders, outputUri, warehouseOf } from "../../model/job/output";
import { EVENT_LOGS_PREFIX, programKeys } from "../../model/names";
import { mapValues } from "../../model/objects";
import { toS3a } from "../../model/s3-uri";
import { applicationSpec, type Placement } from "../../model/spark/manifest";
import type { OtherNodes } from "../../model/spark/nodes";
import { applicationObject, type RunSettings } from "../../model/spark/object";
import type { Connection } from "../../runtime/clients/kube";
import { sourcesOf } from "../../runtime/deploy/sources/declared";
import { Account } from "../terraform/account";
import { noProblem, Probe, Step } from "../terraform/steps";
import { AdoptedManifest } from "./adopted-manifest";

export interface JobStepsProps extends Bucket {
  readonly job: Job;
  readonly cluster: Connection;
  readonly namespace: string;
  readonly image: string;
  readonly environment?: string;
  readonly nodes?: OtherNodes;
  readonly after: readonly JobSteps[];
  /** All of the deploy's. */
  readonly jobs: readonly Job[];
  readonly dependsOn: readonly ITerraformDependable[];
}

export interface JobSteps {
  readonly job: Job;
  readonly output: string;
  readonly fingerprint: string;
  readonly manifest: AdoptedManifest;
  readonly waiter?: Step<"wait">;
}

/** The four parts of a job in Terraform: its probe, its stage step, its manifest and its waiter. */
export function addJobSteps(scope: Construct, props: JobStepsProps): JobSteps {
  const { job, cluster, namespace, bucket, image, environment, after, dependsOn } = props;
  const { name: jobName, deadlineMinutes } = job;
  const aws = Account.of(scope).access;
  const deployed = { aws, cluster, namespace, bucket, sources: sourcesOf(job, bucket, props.jobs) };
  const output = outputUri(job, bucket);
  const remote = Object.values(job.inputs).filter(isRemote);
  const upstream = after.flatMap((each) => [each.fingerprint, each.output]);
  const kmsKeys = writingKeys(job, props);
  const outputs = mapValues(outputFolders(job, bucket), toS3a);
  const probe = new Probe(scope, "probe", "job", {
    ...deployed,
    definition: [
      definitionOf(job, props.nodes),
      image,
      bucket,
      output,
      ...remote,
      ...upstream,
      ...Object.values(kmsKeys),
      ...Object.values(outputs),
    ],
    limits: [job.keepRuns, job.retries, deadlineMinutes],
  });
  const name = probe.answer("name");
  const fingerprint = probe.answer("fingerprint");
  const revision = probe.answer("revision");
  const inBucket = (key: string): string => `s3a://${bucket}/${key}`;
  const spec = applicationSpec(job, {
    ...(mapValues(programKeys(probe.answer("bundle")), inBucket) as Pick<Placement, "launcher" | "bundle">),
    inputs: mapValues(fileInputs(job), (input, key) =>
      isRemote(input) ? toS3a(input) : inBucket(probe.answer(`input-${key}`)),
    ),
    output: toS3a(output),
    outputs,
    catalogs: { glue: { region: aws.region, warehouse: warehouseOf(bucket) } },
    fingerprint,
    upstream: Object.fromEntries(
      after.filter((each) => job.after.includes(each.job.name)).map((each) => [each.job.name, toS3a(each.output)]),
    ),
    samples: sampleNames(job.inputs),
    cluster: { image, nodes: props.nodes, region: aws.region, kmsKeys, eventLogs: inBucket(`${EVENT_LOGS_PREFIX}/`) },
  });
  const timeZone = job.schedule && isDated(job) ? job.schedule.timeZone : undefined;
  const grants = job.schedule && grantsOf(job, bucket);
  const settings: RunSettings = { format: 1, job: jobName, bucket, output, deadlineMinutes, grants, timeZone };
  const object = applicationObject(job, spec, { name, namespace, run: fingerprint, revision, environment, settings });

  const staged = new Step(scope, "stage", {
    name: "stage",
    request: { ...deployed, object, localContent: probe.answer("localContent"), replaces: probe.answer("replaces") },
    trigger: revision,
    // This step edits a schedule, which may then start at any time.
    dependsOn: job.schedule ? [...dependsOn, ...after.flatMap((each) => each.waiter ?? [])] : dependsOn,
    precondition: noProblem(probe),
  });
  const manifest = new AdoptedManifest(scope, "application", {
    object,
    existing: probe.answer("existing"),
    dependsOn: [staged, ...after.flatMap((each) => each.waiter ?? [])],
  });

  if (!job.wait && !job.schedule) return { job, output, fingerprint, manifest };
  const waiter = new Step(scope, "wait", {
    name: "wait",
    request: { aws, cluster, namespace, name, job: jobName, scheduled: Boolean(job.schedule) },
    trigger: probe.answer("trigger"),
    dependsOn: [manifest],
  });
  return { job, output, fingerprint, manifest, waiter };
}

/** A digest of the job's manifest with its limits and places left blank, so that it is the same on any machine. */
function definitionOf(given: Job, nodes?: OtherNodes): string {
  const job = { ...given, keepRuns: 0, retries: 0, deadlineMinutes: 0 };
  const cluster = { image: "", region: "", eventLogs: "-", nodes };
  const placement = {
    launcher: "",
    bundle: "",
    output: "",
    fingerprint: "-",
    inputs: mapValues(fileInputs(job), () => ""),
    outputs: mapValues(outputFolders(job, ""), () => ""),
    cluster,
  };
  const spec = applicationSpec(job, { ...placement, samples: sampleNames(job.inputs) });
  return digest([applicationObject(job, spec, { name: "", namespace: "", run: "" }), job.after]);
}
