import { resolve } from "node:path";
import type { S3Client } from "@aws-sdk/client-s3";
import { digest } from "../../../model/digest";
import { UserError } from "../../../model/errors";
import type { Job } from "../../../model/job";
import {
  type FileInput,
  fileInputs,
  hubHints,
  type Input,
  isRemote,
  isSample,
  tablesIn,
  usesTables,
} from "../../../model/job/input";
import { foldersWithin, folderUri, writes } from "../../../model/job/output";
import { INPUTS_PREFIX } from "../../../model/names";
import { mapValues } from "../../../model/objects";
import { isS3 } from "../../../model/s3-uri";
import { type Bundle, bundleOf, type Program, programOf } from "./bundle";
import { type FileHash, fileHashes } from "./hashes";
import { type LocalFiles, listLocal, localPath } from "./local";
import { listRemote } from "./remote";
import type { TableSource } from "./tables";

/** What a job is made from, with every path absolute. */
export type Sources = Program & {
  /** Those that are files, less what the deploy itself writes. */
  readonly inputs: Readonly<Record<string, FileInput>>;
  /** The folders inside those inputs that the deploy writes, by input. */
  readonly written?: Readonly<Record<string, readonly string[]>>;
  readonly scheduled: boolean;
  /** Those that it reads or writes, by their names in the job, and the bucket that new ones go to. */
  readonly catalog?: { readonly bucket: string; readonly tables: Readonly<Record<string, TableSource>> };
  /** What to add when an input cannot be found, by its name. */
  readonly hints?: Readonly<Record<string, string>>;
};

/**
 * A job's program and inputs, with paths that hold wherever Terraform runs. What one of the deploy's `jobs` writes is
 * not looked at: it may not exist yet, and it would differ in every plan that follows a run.
 */
export function sourcesOf(job: Job, bucket = "", jobs: readonly Job[] = [job]): Sources {
  const absolute = (input: FileInput): FileInput => {
    if (isSample(input)) return { sample: resolve(input.sample) };
    return typeof input === "string" && !isRemote(input) ? resolve(input) : input;
  };
  const scheduled = Boolean(job.schedule);
  const deployed = jobs.filter(({ schedule }) => !schedule);
  const isGiven = (input: Input): boolean => !deployed.some((each) => writes(each, input, bucket));
  const inputs = Object.entries(fileInputs(job)).filter(([, input]) => isGiven(input));
  const written = inputs
    .map(([name, input]) => [name, deployed.flatMap((each) => foldersWithin(input, each, bucket))] as const)
    .filter(([, folders]) => folders.length > 0);
  const tables = mapValues(Object.fromEntries(tablesIn({ ...job.inputs, ...job.outputs })), (table, name) => ({
    table: table.table,
    location: folderUri(table, bucket),
    isOutput: name in job.outputs,
    isWatched: !scheduled && name in job.inputs && isGiven(table),
  }));
  const hints = hubHints(job);
  return {
    ...programOf(job),
    inputs: mapValues(Object.fromEntries(inputs), absolute),
    ...(written.length > 0 && { written: Object.fromEntries(written) }),
    scheduled,
    ...(usesTables(job) && { catalog: { bucket, tables } }),
    ...(Object.keys(hints).length > 0 && { hints }),
  };
}

export interface Upload {
  readonly local: LocalFiles;
  readonly hashes: readonly FileHash[];
  readonly prefix: string;
}

export interface FoundSources {
  readonly bundle: Bundle;
  /** By input. */
  readonly uploads: Record<string, Upload>;
  /** Changes with the program and with any input's content. */
  readonly content: string;
  /** The same, less the inputs that are read in place. */
  readonly localContent: string;
}

/** Looks at a job's program and inputs, and changes nothing. What a schedule reads in S3 is the business of each run. */
export async function findSources(s3: S3Client, sources: Sources): Promise<FoundSources> {
  const bundle = bundleOf(sources);
  const uploads: Record<string, Upload> = {};
  const remote: Record<string, unknown> = {};
  const look = async (name: string, input: Input): Promise<void> => {
    if (isRemote(input)) {
      remote[name] = sources.scheduled ? input : await listRemote(s3, input, sources.written?.[name]);
    } else {
      const local = listLocal(await localPath(input));
      const hashes = await fileHashes(local.root, local.files);
      uploads[name] = { local, hashes, prefix: `${INPUTS_PREFIX}/${digest(hashes)}` };
    }
  };
  const blame =
    (what: string, hint = "") =>
    (error: unknown) => {
      throw error instanceof UserError ? new UserError(`job ${sources.name}: ${what}: ${error.message}${hint}`) : error;
    };
  for (const [name, input] of Object.entries(sources.inputs))
    await look(name, input).catch(blame(`input ${name}`, sources.hints?.[name]));
  if (isS3(sources.program)) await look("the program", sources.program).catch(blame("program"));
  const { bucket = "", tables = {} } = sources.catalog ?? {};
  for (const [name, table] of Object.entries(tables))
    remote[name] = await glue()
      .lookAtTable(s3, table, bucket)
      .catch(blame(`${table.isOutput ? "output" : "input"} ${name}`));
  const localContent = digest([bundle.digest, Object.entries(uploads).map(([name, upload]) => [name, keyOf(upload)])]);
  return { bundle, uploads, localContent, content: digest([localContent, remote]) };
}

/** Creates the missing databases of the tables that a job writes. */
export async function createDatabases(s3: S3Client, { catalog }: Sources): Promise<void> {
  if (catalog) await glue().createDatabases(s3, Object.values(catalog.tables));
}

/** Glue's client is large, so only jobs with tables load it. */
function glue(): typeof import("./tables") {
  return require("./tables");
}

/** The key of an uploaded file, or the prefix of an uploaded folder. */
export function keyOf({ local, prefix }: Upload): string {
  return local.entry ? `${prefix}/${local.entry}` : prefix;
}

/** A mistake of the user's as text, for a precondition to show. A probe that threw would block `destroy` too. */
export function asProblem(error: unknown): string {
  if (error instanceof UserError) return error.message;
  throw error;
}
