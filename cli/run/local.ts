import { cpSync, existsSync, mkdirSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { executorCount, podResources } from "../../model/job/resources";
import { oneJvmMemory, WORKING_JVM } from "../../model/spark/engine";
import { eventLogConf, LOCAL_EVENTS } from "../../model/spark/measuring";
import { sharedClasses, submitEnv } from "../../runtime/toolchain/startup";
import { localDisk } from "../results/file-system";
import { Hadoop } from "./hadoop";
import { intoOutput, prepare } from "./placement";
import { failure, isResult, jobArguments, type Run, submit } from "./submit";

/** Runs a job in one JVM on this machine, which gets the heap of all the job's pods, up to half of the memory. */
export async function runLocally(run: Run): Promise<void> {
  const { job, scratch } = run;
  const { placement, spark } = await prepare(run);
  const classes = await sharedClasses(spark);
  const wanted = podResources(job, "driver").heapMiB + executorCount(job) * podResources(job, "executor").heapMiB;
  const events = join(scratch, LOCAL_EVENTS);
  mkdirSync(events);
  const conf = {
    ...spark.conf,
    ...eventLogConf(`file:${events}`),
    "spark.driver.extraClassPath": classes.classPath,
    ...oneJvmMemory(job, Math.min(wanted, Math.floor(totalmem() / 2 ** 21))),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.dynamicAllocation.enabled": "false",
    ...job.sparkConf,
  };
  const messageFile = join(scratch, "message");
  // A deployed job could not import from the shell's PYTHONPATH.
  const { PYTHONPATH, ...inherited } = submitEnv(spark, `${WORKING_JVM} ${classes.option}`);
  const env = {
    SPARK_LOCAL_IP: "127.0.0.1",
    ...(!job.sparkConf?.["spark.local.dir"] && { SPARK_LOCAL_DIRS: scratch }),
    ...inherited,
    ...job.env,
    SPARKYARD_TERMINATION_LOG: messageFile,
  };
  const hadoop = placement.output.startsWith("file:") ? undefined : new Hadoop(run, spark);
  await intoOutput(run, placement, hadoop ?? localDisk, async (output) => {
    const args = jobArguments(job, { ...placement, output }, { master: run.master, conf });
    const ending = await submit(run, { sparkSubmit: spark.sparkSubmit, args, env });
    const message = await localDisk.readText(messageFile);
    const draft = output.replace(/^file:/, "");
    if (!hadoop && existsSync(draft)) cpSync(events, join(draft, LOCAL_EVENTS), { recursive: true });
    if (isResult(message, output)) return;
    const more = message?.startsWith("Traceback") && !run.verbose ? "\nFor the whole trace, add --verbose." : "";
    throw failure(message && message + more, ending);
  }).finally(() => hadoop?.close());
}
