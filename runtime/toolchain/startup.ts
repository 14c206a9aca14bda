import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { exec } from "../util/exec";
import { packagePath } from "../util/paths";
import { cached } from "./cache";
import type { HostSpark } from "./host-spark";

const ARCHIVE = "spark.jsa";

/**
 * Class-data sharing, since finding and verifying classes is half of Spark's start-up. The archive holds those that a
 * typical job loads. The JVM uses it if the class path starts with Spark's jars, and otherwise does without.
 */
export async function sharedClasses(spark: HostSpark): Promise<{ option: string; classPath: string }> {
  const { JAVA_HOME = "", SPARK_HOME = "" } = spark.env;
  const jars = join(SPARK_HOME, "jars/*");
  const classPath = [jars, ...spark.jars].join(delimiter);
  // The archive extends Java's own, which cross-compiled builds lack.
  if (!existsSync(join(JAVA_HOME, "lib/server/classes.jsa"))) return { option: "", classPath };
  const dir = await cached("spark-classes", [JAVA_HOME, SPARK_HOME, ARCHIVE], (into) => rehearse(spark, jars, into));
  return {
    option: `"-XX:SharedArchiveFile=${join(dir, ARCHIVE)}" -Xlog:disable -Xlog:all=warning,cds*=off`,
    classPath,
  };
}

async function rehearse(spark: HostSpark, jars: string, cwd: string): Promise<void> {
  await mkdir(cwd);
  const output = join(cwd, "out");
  const options = ["--master=local", "--conf=spark.ui.enabled=false", `--driver-class-path=${jars}`];
  const program = [packagePath("runtime/launcher/rehearse.py"), `file:${output}`];
  const env = {
    ...submitEnv(spark, `-XX:TieredStopAtLevel=1 -XX:ArchiveClassesAtExit=${ARCHIVE}`),
    SPARK_LOCAL_IP: "127.0.0.1",
  };
  await exec(spark.sparkSubmit, [...options, ...program], { cwd, env });
  await rm(output, { recursive: true });
}

/** The variables for spark-submit. */
export function submitEnv(spark: HostSpark, jvmOptions: string): NodeJS.ProcessEnv {
  return { ...process.env, ...spark.env, SPARK_SUBMIT_OPTS: [jvmOptions, process.env.SPARK_SUBMIT_OPTS].join(" ") };
}
