import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { badProp, UserError } from "../../../model/errors";
import { isRemote } from "../../../model/job/input";
import { BRIEF_JVM, type HostSpark, LOCALE } from "../../../runtime/toolchain/host-spark";
import { submitEnv } from "../../../runtime/toolchain/startup";
import { Hadoop } from "../hadoop";
import { intoOutput, prepare } from "../placement";
import { failure, Interrupted, isResult, jobArguments, type Run, submit } from "../submit";
import { ClientLog } from "./client-log";
import { type Uploaded, upload } from "./upload";

/** Runs a job on YARN in cluster mode, and waits for it. */
export async function runOnYarn(given: Run): Promise<void> {
  checkSetup(given);
  const run: Run = { ...given, job: { ...given.job, engine: "jvm" } };
  const { placement, spark: local } = await prepare(run);
  // Without our settings, Spark logs in full: ClientLog reads that here, and the containers' logs keep it.
  const { SPARK_CONF_DIR, ...env } = local.env;
  const spark = { ...local, env };
  const hadoop = new Hadoop(run, spark, new ClientLog().onLog);
  await intoOutput(run, placement, hadoop, async (output) => {
    await submitToYarn(run, spark, hadoop, await upload(run, { ...placement, output }, spark, hadoop));
  }).finally(() => hadoop.close());
}

async function submitToYarn(run: Run, spark: HostSpark, hadoop: Hadoop, uploaded: Uploaded): Promise<void> {
  const { job } = run;
  const messageFile = `${uploaded.root}/message-${randomUUID()}`;
  const args = jobArguments(job, uploaded.placement, {
    master: "yarn",
    deployMode: "cluster",
    conf: {
      "spark.yarn.maxAppAttempts": "1",
      "spark.yarn.appMasterEnv.LC_ALL": LOCALE,
      "spark.executorEnv.LC_ALL": LOCALE,
      // Spark's own limit would fail a program that works for 100 seconds before it makes its session.
      "spark.yarn.am.waitTime": `${Math.ceil(job.deadlineMinutes)}min`,
      ...uploaded.conf,
      "spark.yarn.submit.waitAppCompletion": "true",
      "spark.yarn.appMasterEnv.SPARKYARD_TERMINATION_LOG": encodeURI(messageFile),
    },
  });
  // Spark would hand the containers these paths of this machine.
  const { PYTHONPATH, PYSPARK_PYTHON, PYSPARK_DRIVER_PYTHON, SPARK_DIST_CLASSPATH, SPARK_CONF_DIR, ...env } = submitEnv(
    spark,
    BRIEF_JVM,
  );
  // The uploaded Python has PySpark with its bytecode. The nodes' own needs the zips that Spark sends from its home.
  if (job.sparkConf?.["spark.pyspark.python"]) env.SPARK_HOME = spark.sparkHome;
  else env.PYSPARK_ARCHIVES_PATH = "local:/dev/null";
  const log = new ClientLog();
  const ending = await submit(run, { sparkSubmit: spark.sparkSubmit, args, env, onLog: log.onLog }).catch(
    async (error) => {
      if (error instanceof Interrupted && log.application) {
        console.log(`Stopping ${log.application}`);
        await hadoop.call("kill", log.application);
      }
      throw error;
    },
  );
  const fromDriver = await hadoop.readText(messageFile);
  await hadoop.delete(messageFile);
  if (isResult(fromDriver, uploaded.placement.output)) return;
  const fromYarn = log.diagnostics ? `YARN reports: ${log.diagnostics}` : null;
  const logs = log.application ? `\nFor the driver's log: yarn logs -applicationId ${log.application}` : "";
  throw new UserError(failure(fromDriver ?? fromYarn, ending).message + logs);
}

function checkSetup({ job, output }: Run): void {
  if (job.engine === "comet") throw badProp(`job ${job.name}`, "engine", job.engine, 'on YARN, give "jvm"');
  const confDir = process.env.HADOOP_CONF_DIR || process.env.YARN_CONF_DIR;
  const remedy = "set it to the folder with the cluster's core-site.xml and yarn-site.xml, often /etc/hadoop/conf";
  if (!confDir) throw new UserError(`--master yarn needs HADOOP_CONF_DIR; ${remedy}`);
  // Without them, Hadoop would try a ResourceManager on this machine for a quarter of an hour.
  if (!["core-site.xml", "yarn-site.xml"].every((file) => existsSync(join(confDir, file)))) {
    throw badProp("run", "HADOOP_CONF_DIR", confDir, remedy);
  }
  if (!isRemote(output)) {
    throw badProp(
      "run",
      "--output",
      output,
      "YARN's nodes cannot write to this machine; give a URI such as hdfs:///user/me/out",
    );
  }
  if (process.platform !== "linux") {
    throw new UserError("--master yarn ships this machine's Python and Java, so run it on Linux, such as an edge node");
  }
}
