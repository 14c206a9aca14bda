import { mkdir, symlink } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { ImageSettings } from "../../model/config/image";
import { packagePath } from "../util/paths";
import { cached } from "./cache";
import { downloadJars, S3A_JARS } from "./jars";
import { type SparkTools, sparkTools } from "./spark";

/** For a JVM that ends within seconds, or only waits: the optimising compiler would cost more than it saves. */
export const BRIEF_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

/** On Linux, Java reads arguments and file names by the locale, and in the C locale turns accents into `?`. */
export const LOCALE = "C.UTF-8";

export interface HostSpark extends SparkTools {
  /** The jars that the image would add. */
  readonly jars: readonly string[];
  readonly conf: Readonly<Record<string, string>>;
}

/** Spark on this machine with what the image would hold. The S3A jars are large, so only runs that use S3 get them. */
export async function hostSpark(
  image: Pick<ImageSettings, "pythonPackages" | "jars">,
  s3: boolean,
): Promise<HostSpark> {
  const tools = await sparkTools(image.pythonPackages);
  // In this order, since Iceberg's AWS SDK must come before that of S3A.
  const jars = await downloadJars([...image.jars.map((coordinates) => ({ coordinates })), ...(s3 ? S3A_JARS : [])]);
  return {
    ...tools,
    jars,
    env: {
      ...tools.env,
      ...(process.platform === "linux" && { LC_ALL: LOCALE }),
      SPARK_HOME: await homeWithoutZips(tools.sparkHome),
      SPARK_CONF_DIR: packagePath("runtime/toolchain/spark-conf"),
      SPARK_LAUNCHER_OPTS: BRIEF_JVM,
    },
    conf: jars.length > 0 ? { "spark.driver.extraClassPath": jars.join(delimiter) } : {},
  };
}

/** Without pyspark.zip, which has no bytecode, Python imports the installed package and need not compile it anew. */
function homeWithoutZips(sparkHome: string): Promise<string> {
  return cached("spark-home", sparkHome, async (dir) => {
    await mkdir(dir);
    for (const name of ["bin", "jars"]) await symlink(join(sparkHome, name), join(dir, name));
  });
}
