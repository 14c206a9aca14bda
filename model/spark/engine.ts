/** The settings that make a job fast: those of its engine, and those that suit every job. docs/engine.md gives reasons. */
import type { Job } from "../job";
import { usesTables } from "../job/input";
import { engineOf, offHeapMiB } from "../job/resources";

type Conf = Record<string, string>;

/** Tells `inspect` that half of a run's `executors.memory` was Comet's. */
export const ENGINE_SETTING = "spark.sparkyard.engine";

/**
 * For a JVM that does the work: ten times the usual counts before the optimising compiler takes a method. Code that only
 * starts Spark stays below them, and code that handles rows passes them at once.
 */
export const WORKING_JVM = [
  "-XX:Tier4InvocationThreshold=50000",
  "-XX:Tier4MinInvocationThreshold=6000",
  "-XX:Tier4CompileThreshold=150000",
  "-XX:Tier4BackEdgeThreshold=400000",
].join(" ");

/** Up to 200 partitions, which is SQL's default, each task would write a file per partition. Above, it sorts into one. */
const SHUFFLE_CONF = { "spark.shuffle.sort.bypassMergeThreshold": "199" };

/** A job's `extraJavaOptions` come after these, and so win. */
const POD_CONF = { "spark.driver.defaultJavaOptions": WORKING_JVM, "spark.executor.defaultJavaOptions": WORKING_JVM };

const COMET_CONF = {
  [ENGINE_SETTING]: "comet",
  "spark.shuffle.manager": "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
  "spark.memory.offHeap.enabled": "true",
  "spark.comet.exec.strictFloatingPoint": "true",
  // It would replace the bytes of the JVM's strings that are not UTF-8.
  "spark.comet.shuffle.convertFromSparkPlan.enabled": "false",
  // Comet's S3 client asks S3A's providers for its credentials, and so has no chain of its own.
  "spark.hadoop.fs.s3a.comet.credential.provider.class": "org.apache.comet.cloud.s3.HadoopS3ACredentialProviderAdapter",
  // Its Iceberg reader is another client, whose chain ends at the node's role.
  "spark.comet.scan.icebergNative.enabled": "false",
  // These put into the event log why a part of a query stayed on the JVM.
  "spark.sql.extendedExplainProviders": "org.apache.comet.ExtendedExplainInfo",
  "spark.comet.explain.format": "fallback",
};

/** Iceberg's own reader hands its rows to Comet. */
const COMET_TABLES_CONF = {
  "spark.comet.sparkToColumnar.enabled": "true",
  "spark.comet.sparkToColumnar.supportedOperatorList": "BatchScan",
};

/** A job's `sparkConf` over the defaults. Its own plugins load beside Comet. */
export function withEngine(job: Job, { inPods }: { inPods: boolean }): Conf {
  const own: Conf = { ...SHUFFLE_CONF, ...(inPods && POD_CONF), ...job.sparkConf };
  if (engineOf(job) === "jvm") return own;
  const plugins = ["org.apache.spark.CometPlugin", ...(own["spark.plugins"]?.split(/\s*,\s*/) ?? [])];
  return {
    ...COMET_CONF,
    ...(usesTables(job) && COMET_TABLES_CONF),
    "spark.memory.offHeap.size": `${offHeapMiB(job)}m`,
    ...own,
    "spark.plugins": [...new Set(plugins)].filter(Boolean).join(","),
  };
}

/** The memory of one JVM that plays all of a job's pods. */
export function oneJvmMemory(job: Job, MiB: number): Conf {
  if (engineOf(job) === "jvm") return { "spark.driver.memory": `${MiB}m` };
  const half = `${Math.floor(MiB / 2)}m`;
  return { "spark.driver.memory": half, "spark.memory.offHeap.size": half };
}
