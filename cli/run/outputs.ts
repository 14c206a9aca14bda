/** Where a run on this machine keeps named outputs and tables, so that it never writes a deployed job's. */
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "../../model/config";
import { jobsFor } from "../../model/config/environment-jobs";
import { environmentNamed } from "../../model/environment";
import { badProp, UserError } from "../../model/errors";
import type { Job } from "../../model/job";
import { redirect } from "../../model/job/copies";
import { type Input, isRemote, isTable, type Table, tablesIn, usesTables } from "../../model/job/input";
import { inWritingOrder, writes } from "../../model/job/output";
import { jobsBefore } from "../../model/job/pipeline";
import { bucketName } from "../../model/names";
import { mapValues } from "../../model/objects";
import { parseS3, toS3a } from "../../model/s3-uri";
import type { Placement } from "../../model/spark/manifest";
import type { Pairs } from "../options";

/** In the project's folder, and apart from any result, since a table's metadata holds its absolute path. */
export const LOCAL_TABLES = ".sparkyard/local/tables";
export const LOCAL_OUTPUTS = ".sparkyard/local/outputs";

export interface OutputChoices {
  readonly master: string;
  /** The inputs that the command line gave. `table:DATABASE.NAME` is a table. */
  readonly inputs: Pairs;
  readonly param?: Pairs;
  /** Where to write named outputs instead. */
  readonly write?: Pairs;
}

/**
 * The job with a local copy in place of whatever it or another job of the config writes, unless the command line says
 * otherwise. Any other table is read from Glue. Its dates must still be placeholders.
 */
export function withLocalOutputs(job: Job, config: Config, { master, inputs, param, write = {} }: OutputChoices): Job {
  const folders = Object.entries(job.outputs).flatMap(([name, output]) => (isTable(output) ? [] : [name]));
  const stray = Object.keys(write).find((name) => !folders.includes(name));
  if (stray)
    throw badProp(
      "run",
      "--write",
      stray,
      `give an output that is a folder; ${job.name} has ${folders.join(", ") || "none"}`,
    );
  const chosen = mapValues(write, (place) => (isRemote(place) ? place : resolve(place)));
  const given = mapValues(inputs, (input) => (input.startsWith("table:") ? givenTable(input) : input));
  if (master === "yarn") {
    const onYarn = { ...job, inputs: { ...job.inputs, ...given }, outputs: chosen };
    if (usesTables({ ...onYarn, outputs: job.outputs }))
      throw new UserError(`${job.name} uses tables, which a run on YARN cannot`);
    const unplaced = folders.find((name) => !isRemote(chosen[name] ?? ""));
    if (unplaced) throw new UserError(`On YARN, say where the output ${unplaced} goes: --write ${unplaced}=URI`);
    return onYarn;
  }

  const bucket = bucketName(config, environmentNamed("main"), "account");
  const copyOf = (place: Input): Input => {
    if (isTable(place)) return localTable(place.table);
    const s3 = parseS3(String(place));
    return resolve(LOCAL_OUTPUTS, s3.bucket === bucket ? "" : s3.bucket, s3.key);
  };
  const inBucket = (input: Input): Input => {
    const uri = typeof input === "string" ? input.replace(/^bucket:\/*/, `s3://${bucket}/`) : input;
    return config.jobs.some((each) => writes(each, uri, bucket)) ? uri : input;
  };
  const local = redirect({ ...job, inputs: mapValues(job.inputs, inBucket) }, [job, ...config.jobs], bucket, copyOf);
  return {
    ...local,
    inputs: { ...local.inputs, ...given },
    params: { ...local.params, ...Object.fromEntries(Object.entries(job.params).filter(([name]) => param?.[name])) },
    outputs: { ...local.outputs, ...chosen },
  };
}

/**
 * The jobs that one comes after or whose outputs it reads, directly or not, in the order to run them. What `given` has
 * for a job, by the name of an input or of an earlier job, needs no run.
 */
export function jobsNeededBy(name: string, config: Config, given: (job: Job) => Pairs = () => ({})): Job[] {
  const main = environmentNamed("main");
  const byName = (name: string): Job => config.jobs.find((job) => job.name === name) as Job;
  const open = jobsFor(config, main, "account").map(({ schedule, ...job }) => {
    const isOpen = (name: string): boolean => !given(byName(job.name))[name];
    const inputs = Object.fromEntries(Object.entries(job.inputs).filter(([name]) => isOpen(name)));
    return { ...job, inputs, after: job.after.filter(isOpen), wait: true };
  });
  const ordered = inWritingOrder(open, bucketName(config, main, "account"));
  return jobsBefore(
    ordered.map(({ job, after }) => ({ name: job.name, after })),
    name,
  ).map(({ name }) => byName(name));
}

/** The named outputs and the catalogs of a job from `withLocalOutputs`. */
export function localOutputs(job: Job, { region }: Config): Pick<Placement, "outputs" | "catalogs"> {
  const folders = Object.entries(job.outputs).flatMap(([name, output]) =>
    isTable(output) ? [] : [[name, isRemote(output) ? toS3a(output) : `file:${output}`]],
  );
  const tables = tablesIn({ ...job.inputs, ...job.outputs }).map(([, table]) => table);
  const local = tables.filter(isLocal).map(({ table }) => table);
  return {
    outputs: Object.fromEntries(folders),
    catalogs: {
      ...(local.length > 0 && { local: { folder: resolve(LOCAL_TABLES), tables: local } }),
      ...(local.length < tables.length && { glue: { region } }),
    },
  };
}

/** A line for each named output, which says where it is. */
export function outputLines({ outputs }: Job): string[] {
  return Object.entries(outputs).map(([name, output]) =>
    isTable(output) ? `${name} is the local table ${output.table}, in ${LOCAL_TABLES}` : `${name} is in ${output}`,
  );
}

/** Changes with each commit to a local table. Null for one that does not exist, and for one in Glue. */
export function localSnapshot(table: Table): string | null {
  const metadata = join(folderOf(table.table), "metadata");
  if (!isLocal(table) || !existsSync(join(metadata, "version-hint.text"))) return null;
  const version = readFileSync(join(metadata, "version-hint.text"), "utf8").trim();
  const { snapshotIn }: typeof import("../../runtime/clients/glue") = require("../../runtime/clients/glue");
  return snapshotIn(readFileSync(join(metadata, `v${version}.metadata.json`), "utf8"));
}

export function isLocal({ location }: Table): boolean {
  return Boolean(location?.startsWith("file:"));
}

/** The local copy if there is one, and otherwise the table in Glue. */
function givenTable(input: string): Table {
  const table = input.slice("table:".length).toLowerCase();
  if (!/^\w+\.\w+$/.test(table)) throw badProp("run", "--input", input, "give table:DATABASE.NAME");
  return existsSync(folderOf(table)) ? localTable(table) : { table };
}

function localTable(table: string): Table {
  return { table, location: `file:${folderOf(table)}` };
}

function folderOf(table: string): string {
  return resolve(LOCAL_TABLES, ...table.split("."));
}
