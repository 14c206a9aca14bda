import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { availableParallelism, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { TABLE_JARS } from "../../model/config/image";
import { WORKING_JVM } from "../../model/spark/engine";
import { hostSpark } from "../../runtime/toolchain/host-spark";
import { sharedClasses, submitEnv } from "../../runtime/toolchain/startup";
import { packagePath } from "../../runtime/util/paths";
import { foreground } from "../foreground";
import type { Pairs } from "../options";
import type { Data } from "./sources";

export interface Query {
  /** @default standard input, or a prompt */
  readonly text?: string;
  readonly format: "table" | "csv" | "json";
  readonly conf?: Pairs;
  readonly verbose: boolean;
}

const MOST_HEAP_MIB = 8192;

/** Runs runtime/launcher/query.py on this terminal, and returns its exit code. */
export async function query({ config, results, catalog, copies = {}, s3 }: Data, asked: Query): Promise<number> {
  const jars = [...new Set([...(catalog ? TABLE_JARS : []), ...config.image.jars])];
  const spark = await hostSpark({ ...config.image, jars }, Boolean(s3));
  const classes = await sharedClasses(spark);
  const scratch = await mkdtemp(join(tmpdir(), "sparkyard-sql-"));
  const conf = {
    ...s3?.conf,
    ...catalog,
    "spark.master": "local[*]",
    "spark.driver.extraClassPath": classes.classPath,
    "spark.driver.memory": `${Math.min(MOST_HEAP_MIB, Math.floor(totalmem() / 2 ** 21))}m`,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.local.dir": scratch,
    "spark.sql.warehouse.dir": join(scratch, "warehouse"),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": String(8 * availableParallelism()),
    // Rows are printed a partition at a time, so its size is what a large result costs in memory.
    "spark.sql.files.maxPartitionBytes": "32m",
    "spark.driver.maxResultSize": "0",
    // With it, each class that generated code names is first asked of the driver's own file server.
    "spark.sql.artifact.isolation.enabled": "false",
    ...asked.conf,
  };
  const log = asked.verbose ? undefined : join(scratch, "log");
  const request = join(scratch, "request.json");
  const jvm = `${WORKING_JVM} ${classes.option} -XX:-UsePerfData "-Djava.io.tmpdir=${scratch}"`;
  const env = {
    SPARK_LOCAL_IP: "127.0.0.1",
    ...submitEnv(spark, jvm),
    ...s3?.env,
    PYTHONPATH: packagePath("jobs/lib"),
  };
  try {
    const { text, format } = asked;
    await writeFile(request, JSON.stringify({ conf, log, results, tables: copies, query: text, format }));
    return await foreground(spark.python, ["-B", packagePath("runtime/launcher/query.py"), request], env);
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
