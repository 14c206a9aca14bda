import { basename } from "node:path";
import type { V1Container, V1ObjectMeta, V1Volume } from "@kubernetes/client-node";
import type { Job } from "../job";
import { isDated } from "../job/dates";
import { doubleBraces } from "../job/placeholders";
import { executorCount, offHeapMiB, podResources, type Role } from "../job/resources";
import { mapValues, merge } from "../objects";
import { isS3, toS3a } from "../s3-uri";
import { CONTAINERS, type SparkApplicationSpec, type SparkPodSpec } from "./application";
import { withEngine } from "./engine";
import { eventLogConf } from "./measuring";
import { keepNode, nodeChoice, type OtherNodes } from "./nodes";
import { type Catalogs, tableNames, withCatalogs } from "./tables";
import { SPARK_VERSION } from "./versions";

export const SERVICE_ACCOUNT = "spark";
export const JOB_LABEL = "sparkyard.dev/job";
export const FINGERPRINT_LABEL = "sparkyard.dev/run";

/** The user of the official Spark image. */
export const SPARK_UID = 185;

export const POD_SECURITY = {
  runAsNonRoot: true,
  runAsUser: SPARK_UID,
  runAsGroup: SPARK_UID,
  fsGroup: SPARK_UID,
  seccompProfile: { type: "RuntimeDefault" },
};
export const CONTAINER_SECURITY = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };

/** One provider only, so that S3A can never fall back to the node's role. */
export const POD_IDENTITY_CONF = {
  "fs.s3a.aws.credentials.provider": "software.amazon.awssdk.auth.credentials.ContainerCredentialsProvider",
};

/** `s3://`, as the console, EMR and Glue spell it, gets the credentials and the committer of `s3a://`. */
const S3_SCHEME_CONF = {
  "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
  "fs.AbstractFileSystem.s3.impl": "org.apache.hadoop.fs.s3a.S3A",
  "mapreduce.outputcommitter.factory.scheme.s3": "org.apache.hadoop.fs.s3a.commit.S3ACommitterFactory",
};

/** The operator's webhook adds this field, and the provider never sends a null, so it needs a value. Pods get their own. */
const TEMPLATE_METADATA = { creationTimestamp: "2000-01-01T00:00:00Z" } as unknown as V1ObjectMeta;

/** Where a job's parts are, as Spark will see them. */
export interface Placement {
  /** The launcher's main file. */
  readonly launcher: string;
  /** The zip of the launcher's package, the program and its modules. */
  readonly bundle: string;
  readonly inputs: Readonly<Record<string, string>>;
  readonly output: string;
  /** The named outputs that are folders. */
  readonly outputs?: Readonly<Record<string, string>>;
  /** Where the tables are, for a job that has any. */
  readonly catalogs?: Catalogs;
  /** With it, each try gets a folder under `output`. Without it, `output` itself becomes the result. */
  readonly fingerprint?: string;
  /** The output of each job in `after`. */
  readonly upstream?: Readonly<Record<string, string>>;
  /** The inputs that are samples. */
  readonly samples?: readonly string[];
  /** The secrets are variables of the driver already, and need only be hidden. */
  readonly secretsAreSet?: boolean;
  /** Present for a run on Kubernetes. */
  readonly cluster?: {
    readonly image: string;
    readonly region: string;
    readonly eventLogs?: string;
    readonly nodes?: OtherNodes;
    /** The key to write with, by bucket. */
    readonly kmsKeys?: Readonly<Record<string, string>>;
  };
}

/** The one conversion of a job to a SparkApplication's spec. A jar, too, starts through the Python launcher. */
export function applicationSpec(job: Job, placement: Placement): SparkApplicationSpec {
  const { cluster } = placement;
  const count = executorCount(job);
  const spec: SparkApplicationSpec = {
    type: "Python",
    pythonVersion: "3",
    mode: "cluster",
    sparkVersion: SPARK_VERSION,
    mainApplicationFile: placement.launcher,
    arguments: launcherArguments(job, placement),
    sparkConf: withCatalogs(
      { ...(cluster && clusterConf(job, cluster.eventLogs)), ...withEngine(job, { inPods: Boolean(cluster) }) },
      job,
      placement,
    ),
    driver: podSpec(job, "driver", cluster),
    executor: { ...podSpec(job, "executor", cluster), ...(!job.executors?.dynamic && { instances: count }) },
    restartPolicy: {
      type: "OnFailure",
      onFailureRetries: job.retries,
      onFailureRetryInterval: 10,
      onSubmissionFailureRetries: job.retries,
      // It counts from the start of spark-submit, and the watcher needs what is left to save a forgotten driver.
      onSubmissionFailureRetryInterval: 60,
    },
    ...(job.executors?.dynamic && {
      dynamicAllocation: {
        enabled: true,
        initialExecutors: 1,
        minExecutors: 1,
        maxExecutors: count,
        shuffleTrackingEnabled: true,
      },
    }),
    ...(cluster && {
      image: cluster.image,
      hadoopConf: { ...POD_IDENTITY_CONF, ...s3Conf(cluster.region, cluster.kmsKeys) },
    }),
  };
  const merged = merge(spec, job.overrides);
  return cluster ? asTheWebhookReturnsIt(merged) : merged;
}

/** Hadoop's settings for S3, apart from credentials. S3 decrypts unasked, so only writing needs a key, by bucket. */
export function s3Conf(region: string, kmsKeys: Readonly<Record<string, string>> = {}): Record<string, string> {
  const encryption = Object.entries(kmsKeys).flatMap(([bucket, key]) => [
    [`fs.s3a.bucket.${bucket}.encryption.algorithm`, "SSE-KMS"],
    [`fs.s3a.bucket.${bucket}.encryption.key`, key],
  ]);
  return { ...S3_SCHEME_CONF, "fs.s3a.endpoint.region": region, ...Object.fromEntries(encryption) };
}

/** Terraform fails with "inconsistent result" if a spec comes back with fields that it lacked, so it has them all. */
function asTheWebhookReturnsIt(spec: SparkApplicationSpec): SparkApplicationSpec {
  const containers = (list?: V1Container[]): V1Container[] | undefined => list?.map(withRequests);
  const volumes = (list: V1Volume[] | undefined, metadata: V1ObjectMeta): V1Volume[] | undefined => {
    const claim = { ephemeral: { volumeClaimTemplate: { metadata, spec: { resources: {} } } } };
    return list?.map((volume) => (volume.ephemeral ? merge(volume, claim) : volume));
  };
  const pod = <Pod extends SparkPodSpec>(given: Pod): Pod => {
    const inner = given.template?.spec;
    return withoutUndefined({
      ...given,
      sidecars: containers(given.sidecars),
      initContainers: containers(given.initContainers),
      template: {
        ...given.template,
        spec: withoutUndefined({
          ...inner,
          containers: containers(inner?.containers),
          initContainers: containers(inner?.initContainers),
          volumes: volumes(inner?.volumes, TEMPLATE_METADATA),
        }),
      },
    });
  };
  const pods = { driver: pod(spec.driver), executor: pod(spec.executor) };
  // Outside a pod template the CRD has a schema, which knows no creationTimestamp.
  return withoutUndefined({ deps: {}, ...spec, ...pods, volumes: volumes(spec.volumes, {}) });
}

/** The namespace's quota refuses a container that names no CPU or no memory. Spark sets both on its own. */
function withRequests(container: V1Container): V1Container {
  if (Object.values<string>(CONTAINERS).includes(container.name)) return container;
  const unnamed = ["cpu", "memory"].filter((key) => !container.resources?.limits?.[key]).map((key) => [key, "0"]);
  return unnamed.length > 0
    ? merge({ name: "", resources: { requests: Object.fromEntries(unnamed) } }, container)
    : container;
}

function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

/**
 * Percent-encodes what Kubernetes (`$(NAME)`), YARN (`{{NAME}}`, quotes), Terraform (accents) or a shell would act on; the
 * launcher decodes it. Terraform tokens pass whole, since they stand for bucket names and digests.
 */
export function encodeArgument(text: string): string {
  return text.replace(
    /(\$\{TfToken\[[^\]]+\]\})|[^!#&(-;=?-[\]-_a-z|~]/gu,
    (char, token?: string) => token ?? Buffer.from(char).toString("hex").replace(/../g, "%$&"),
  );
}

function launcherArguments(job: Job, placement: Placement): string[] {
  const { fingerprint, samples = [] } = placement;
  const option = (name: string, value: unknown): string[] => [`--${name}`, encodeArgument(String(value))];
  const pairs = (name: string, values: Readonly<Record<string, unknown>> = {}): string[] =>
    Object.entries(values).flatMap(([key, value]) => option(name, `${key}=${value}`));
  const tables = tableNames(job, placement.catalogs);
  const references = mapValues(job.secrets, ({ arn, field }) => (field ? `${arn}#${field}` : arn));
  return [
    encodeArgument(placement.bundle),
    ...option("job", job.name),
    ...option("program", isS3(job.program) ? toS3a(job.program) : basename(job.program)),
    ...option("output", placement.output),
    ...(fingerprint
      ? [
          ...option("fingerprint", fingerprint),
          ...option("keep", job.keepRuns),
          ...option("deadline", job.deadlineMinutes),
        ]
      : []),
    ...(job.mainClass ? option("main-class", job.mainClass) : []),
    ...(job.program.endsWith(".sql") ? option("sql", JSON.stringify(job.params)) : []),
    ...(job.checks ? option("checks", JSON.stringify(job.checks)) : []),
    ...samples.flatMap((name) => option("sample", name)),
    ...(job.schedule && isDated(job) ? option("time-zone", job.schedule.timeZone) : []),
    ...(job.schedule?.pipeline?.next ?? []).flatMap((name) => option("next", name)),
    ...pairs("secret", placement.secretsAreSet ? mapValues(references, () => "") : references),
    ...pairs("after", placement.upstream),
    ...pairs("value", { ...placement.inputs, ...placement.outputs, ...tables, ...job.params }),
    ...Object.keys(tables).flatMap((name) => option("table", name)),
    ...Object.keys(job.outputs).flatMap((name) => option("writes", name)),
    // The colon keeps an argument from being taken for an option of the launcher's.
    ...(job.args?.flatMap((argument) => option("arg", `:${doubleBraces(argument)}`)) ?? []),
    ...(job.args?.length === 0 ? ["--no-args"] : []),
  ];
}

/** `cluster` is given for a pod, and not for a run here or on YARN. */
function podSpec(job: Job, role: Role, cluster: Placement["cluster"]): SparkPodSpec {
  const { region, nodes } = cluster ?? {};
  const { cores, heapMiB, overheadMiB, scratchGiB } = podResources(job, role);
  const inPod = region !== undefined;
  // boto3 reads only the second.
  const variables = inPod ? { AWS_REGION: region, AWS_DEFAULT_REGION: region } : {};
  // Kubernetes expands $(NAME) in a value, and reads $$ as $.
  const escaped = mapValues(job.env, (value) => value.replace(/\$/g, "$&$&"));
  const env = Object.entries({ ...variables, ...escaped }).map(([name, value]) => ({ name, value }));
  const container = {
    name: CONTAINERS[role],
    ...(inPod && { env }),
    // Spark may delete a failed executor before the watcher has read its log.
    ...(role === "executor" && { terminationMessagePolicy: "FallbackToLogsOnError" }),
    securityContext: CONTAINER_SECURITY,
    resources: { requests: { "ephemeral-storage": `${scratchGiB}Gi` } },
  };
  return {
    cores: Math.ceil(cores),
    ...(!Number.isInteger(cores) && { coreRequest: `${Math.round(cores * 1000)}m` }),
    memory: `${heapMiB - (role === "executor" ? offHeapMiB(job) : 0)}m`,
    memoryOverhead: `${overheadMiB}m`,
    serviceAccount: SERVICE_ACCOUNT,
    ...(!inPod && env.length > 0 && { envVars: job.env }),
    labels: { [JOB_LABEL]: job.name },
    annotations: keepNode(nodes),
    template: {
      metadata: TEMPLATE_METADATA,
      spec: {
        containers: [container],
        securityContext: POD_SECURITY,
        ...nodeChoice(job, role, nodes),
        ...(role === "driver" && { activeDeadlineSeconds: Math.ceil(job.deadlineMinutes * 60) }),
      },
    },
  };
}

function clusterConf(job: Job, eventLogs: string | undefined): Record<string, string> {
  const tasks = executorCount(job) * Math.ceil(podResources(job, "executor").cores);
  return {
    // Spark splits work by the executors that it has, and would give up waiting for them before a new node has booted.
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "10min",
    ...(job.executors?.dynamic && { "spark.sql.leafNodeDefaultParallelism": String(tasks) }),
    // The executors of a program's second session need the service too. It goes with the driver's pod.
    "spark.kubernetes.driver.service.deleteOnTermination": "false",
    ...(eventLogs && eventLogConf(eventLogs)),
    // The launcher names each context of a Python program anew, which it cannot do for a jar's.
    ...(eventLogs && job.mainClass && { "spark.eventLog.overwrite": "true" }),
    ...(job.executors?.spot && {
      "spark.decommission.enabled": "true",
      "spark.storage.decommission.enabled": "true",
      "spark.storage.decommission.rddBlocks.enabled": "true",
      "spark.storage.decommission.shuffleBlocks.enabled": "true",
    }),
  };
}
