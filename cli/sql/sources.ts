import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "../../model/config";
import { badProp } from "../../model/errors";
import { copiedDatabase } from "../../model/job/copies";
import { tablesOf } from "../../model/job/locations";
import { outputUri } from "../../model/job/output";
import { toS3a } from "../../model/s3-uri";
import { GLUE_CATALOG, glueCatalogConf, LOCAL_CATALOG, localCatalogConf } from "../../model/spark/tables";
import { RECORDS } from "../results/folder";
import { projectConfig } from "../run/job";
import { LOCAL_TABLES } from "../run/outputs";
import { type S3Access, s3Access } from "../run/s3";

/** What a query can name. Nothing is looked at until one does. */
export interface Data {
  readonly config: Config;
  /** The URI of each job's result, or of its `latest.json`. */
  readonly results: Readonly<Record<string, string>>;
  /** Spark's settings for the tables, if there are any. */
  readonly catalog?: Readonly<Record<string, string>>;
  /** The environment's copy of each table that it has one of. */
  readonly copies?: Readonly<Record<string, string>>;
  readonly s3?: S3Access;
}

/** The tables and latest results of the environment that `SPARKYARD_ENV` names. */
export async function deployedData(): Promise<Data> {
  // The AWS SDK takes a while to load, and a local query needs none of it.
  const { openEnvironment }: typeof import("../deployed") = require("../deployed");
  const { config, env, jobs, bucket } = await openEnvironment();
  const tables = Object.values(tablesOf(jobs)).flat();
  const prefix = copiedDatabase(config, env.id, "");
  const copies = tables.filter((table) => table.startsWith(prefix)).map((copy) => [copy.slice(prefix.length), copy]);
  const job = { name: "sparkyard sql", outputs: {}, kmsKeys: {} };
  return {
    config,
    results: Object.fromEntries(jobs.map((each) => [each.name, toS3a(`${outputUri(each, bucket)}/latest.json`)])),
    ...(tables.length > 0 && { catalog: asDefault(GLUE_CATALOG, glueCatalogConf(config.region)) }),
    copies: Object.fromEntries(copies),
    s3: await s3Access({ job, config, master: "local", output: "" }, true),
  };
}

/** The result in a folder, named for its job, or each result directly under it, named for its folder. */
export function localData(given: string): Data {
  const dir = resolve(given);
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw badProp("sql", "--local", given, "give the folder that was the --output of sparkyard run");
  const recordIn = (folder: string): string | undefined => RECORDS.map((name) => join(folder, name)).find(existsSync);
  const own = recordIn(dir);
  const results = [
    ...readdirSync(dir).flatMap((name) => (recordIn(join(dir, name)) ? [[name, `file:${join(dir, name)}`]] : [])),
    ...(own ? [[JSON.parse(readFileSync(own, "utf8")).job, `file:${dir}`]] : []),
  ];
  return {
    config: projectConfig(),
    results: Object.fromEntries(results),
    ...(existsSync(LOCAL_TABLES) && { catalog: asDefault(LOCAL_CATALOG, localCatalogConf(resolve(LOCAL_TABLES))) }),
  };
}

function asDefault(catalog: string, conf: Record<string, string>): Record<string, string> {
  return { ...conf, "spark.sql.defaultCatalog": catalog };
}
