/** How tables reach Spark: as Iceberg catalogs, and as names in them. */
import { GLUE_JAR } from "../config/image";
import type { Job } from "../job";
import { isTable, tablesIn, usesTables } from "../job/input";

type Conf = Record<string, string>;

export const GLUE_CATALOG = "iceberg";
export const LOCAL_CATALOG = "local";

/** Where the image has Iceberg's AWS SDK: apart from Spark's jars, so that only a job with tables loads it. */
export const GLUE_JAR_PATH = `/opt/spark/glue/${GLUE_JAR.split(":").slice(1).join("-")}.jar`;

const EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions";

export interface Catalogs {
  /** New tables go under `warehouse`, unless their database has a location. */
  readonly glue?: { readonly region: string; readonly warehouse?: string };
  /** The folder of a local run's tables, and those of the job's tables that are in it. */
  readonly local?: { readonly folder: string; readonly tables: readonly string[] };
}

/** What the program gets for each table among its inputs and outputs. */
export function tableNames({ inputs, outputs }: Job, { local }: Catalogs = {}): Record<string, string> {
  const names = tablesIn({ ...inputs, ...outputs }).map(([name, { table }]) => [
    name,
    `${local?.tables.includes(table) ? LOCAL_CATALOG : GLUE_CATALOG}.${table}`,
  ]);
  return Object.fromEntries(names);
}

/** Files go through S3A, and so get its credentials, keys and endpoint. Glue, too, has only the container's credentials. */
export function glueCatalogConf(region: string, warehouse?: string): Conf {
  return catalogConf(GLUE_CATALOG, {
    type: "glue",
    "io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
    "client.region": region,
    "client.credentials-provider": "software.amazon.awssdk.auth.credentials.ContainerCredentialsProvider",
    ...(warehouse && { warehouse }),
  });
}

export function localCatalogConf(folder: string): Conf {
  return catalogConf(LOCAL_CATALOG, { type: "hadoop", warehouse: `file:${folder}` });
}

function catalogConf(name: string, settings: Conf): Conf {
  const prefix = `spark.sql.catalog.${name}`;
  return {
    [prefix]: "org.apache.iceberg.spark.SparkCatalog",
    ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`${prefix}.${key}`, value])),
    "spark.sql.extensions": EXTENSIONS,
  };
}

/** A job's Spark settings with those that its outputs and tables need. Its own win, except that lists are joined. */
export function withCatalogs(given: Conf, job: Job, placement: { catalogs?: Catalogs; cluster?: object }): Conf {
  // S3A would end a commit by aborting all other uploads in the folder, such as those of a backfill's other dates.
  const sharesFolder = placement.cluster && !Object.values(job.outputs).every(isTable);
  const conf: Conf = {
    ...(sharesFolder && { "spark.hadoop.fs.s3a.committer.abort.pending.uploads": "false" }),
    ...given,
  };
  if (!usesTables(job)) return conf;
  const { glue, local } = placement.catalogs ?? {};
  const joined = (key: string, ours: string, separator: string): Conf => ({
    [key]: [...new Set([ours, ...(conf[key]?.split(separator) ?? [])])].join(separator),
  });
  return {
    ...(glue && glueCatalogConf(glue.region, glue.warehouse)),
    ...(local && localCatalogConf(local.folder)),
    ...conf,
    ...joined("spark.sql.extensions", EXTENSIONS, ","),
    ...(placement.cluster && joined("spark.driver.extraClassPath", GLUE_JAR_PATH, ":")),
  };
}
