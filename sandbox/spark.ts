import type { Config } from "../model/config";
import { COMET_JAR, GLUE_JAR, TABLE_JARS } from "../model/config/image";
import { GLUE_CATALOG } from "../model/spark/tables";
import { hostSpark } from "../runtime/toolchain/host-spark";
import { downloadJars } from "../runtime/toolchain/jars";
import { sharedClasses } from "../runtime/toolchain/startup";
import type { LocalAws } from "./aws";
import type { HostSpark } from "./operator/host/spark";

/**
 * Sandbox jobs are short, so the optimising compiler and a parallel collector would cost more than they save. Unlike
 * naming the serial collector, this lets a job choose another.
 */
export const QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+NeverActAsServerClassMachine";

/** The settings that lead S3A and Glue's client to the sandbox. */
export function s3aConf({ endpoint }: LocalAws): Record<string, string> {
  return {
    "spark.hadoop.fs.s3a.endpoint": endpoint,
    "spark.hadoop.fs.s3a.path.style.access": "true",
    "spark.hadoop.fs.s3a.connection.ssl.enabled": "false",
    [`spark.sql.catalog.${GLUE_CATALOG}.glue.endpoint`]: endpoint,
  };
}

/** Spark on this machine, with credentials as Pod Identity would give them and none of the user's. */
export async function sandboxSpark(image: Config["image"], aws: LocalAws): Promise<HostSpark> {
  // A job may gain a table, or Comet, while the sandbox runs.
  const jars = [...new Set([...TABLE_JARS, COMET_JAR, ...image.jars])].filter((jar) => jar !== GLUE_JAR);
  const spark = await hostSpark({ ...image, jars }, true);
  const [glueJar] = await downloadJars([{ coordinates: GLUE_JAR }]);
  const classes = await sharedClasses(spark);
  return {
    glueJar,
    sparkSubmit: spark.sparkSubmit,
    conf: { "spark.driver.extraClassPath": classes.classPath, ...s3aConf(aws) },
    env: {
      ...spark.env,
      AWS_CONTAINER_CREDENTIALS_FULL_URI: aws.credentialsUrl,
      AWS_ENDPOINT_URL: aws.endpoint,
      AWS_EC2_METADATA_DISABLED: "true",
      SPARK_SUBMIT_OPTS: `${QUICK_JVM} ${classes.option}`,
    },
  };
}
