import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { Command, Option } from "commander";
import { reportFailure } from "../model/errors";
import { sparkTools } from "../runtime/toolchain/spark";
import { packagePath } from "../runtime/util/paths";
import { generated, JOBS, type JobName, USUAL } from "./data";
import { measure } from "./measure";
import { confFlags, count, inScratch, JOB_MODULES, printHeader, printRow } from "./program";

interface Options {
  readonly jobs: readonly JobName[];
  readonly size: number;
  readonly executors: number;
}

const DRIVER_MIB = 512;
const EXECUTOR_MIB = 1024;

async function run(job: JobName, { size, executors }: Options, scratch: string): Promise<string[]> {
  const spark = await sparkTools();
  const conf = {
    "spark.master": `local-cluster[${executors},1,${EXECUTOR_MIB}]`,
    "spark.driver.memory": `${DRIVER_MIB}m`,
    "spark.executor.memory": `${EXECUTOR_MIB}m`,
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.cores.max": String(executors),
    "spark.executorEnv.PYTHONPATH": JOB_MODULES,
    "spark.ui.enabled": "false",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.dir": scratch,
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
  };
  const program = packagePath("jobs", job, `${job}.py`);
  const flags = [
    `--input=file:${await generated(job === "uber" ? "city" : "districts", size, USUAL)}`,
    `--output=file:${scratch}/out`,
  ];
  const env = { SPARK_LOCAL_IP: "127.0.0.1", ...process.env, ...spark.env, PYTHONPATH: JOB_MODULES };
  const { seconds, peakMiBOf } = await measure(spark.sparkSubmit, [...confFlags(conf), program, ...flags], env);
  const driver = [/java .*\.SparkSubmit /, /^\S*python .* --input=/].map((each) => peakMiBOf(each).toFixed(0));
  const busy = (await taskSeconds(scratch)).map((each) => each.toFixed(1)).join(" + ");
  return [job, String(size), String(executors), seconds.toFixed(1), busy, driver.join(" + ")];
}

/** How long each executor spent on tasks, by Spark's event log. */
async function taskSeconds(folder: string): Promise<number[]> {
  const [log = ""] = (await readdir(folder)).filter((name) => name.startsWith("app-"));
  const lines = (await readFile(join(folder, log), "utf8")).split("\n");
  const totals = new Map<string, number>();
  for (const line of lines.filter((each) => each.startsWith('{"Event":"SparkListenerTaskEnd"'))) {
    const { "Executor ID": id, "Launch Time": start, "Finish Time": end } = JSON.parse(line)["Task Info"];
    totals.set(id, (totals.get(id) ?? 0) + (end - start) / 1000);
  }
  return [...totals.values()];
}

new Command("bench/executors.ts")
  .description("Runs jobs with a driver and one-core executors in separate JVMs, and shows what each of them bore.")
  .addOption(new Option("--jobs <names...>", "the jobs to run").choices(JOBS).default(JOBS))
  .option("--size <MB>", "of the generated input", count, 1000)
  .option("--executors <n>", "at most the number of cores", count, 2)
  .action(async (options: Options) => {
    printHeader(["Job", "MB", "Executors", "Seconds", "Task seconds of each", "Driver's peak MiB: JVM + Python"]);
    for (const job of options.jobs) printRow(await inScratch((scratch) => run(job, options, scratch)));
  })
  .parseAsync()
  .catch(reportFailure);
