import type { S3Client } from "@aws-sdk/client-s3";
import { digest } from "../../../model/digest";
import { UserError } from "../../../model/errors";
import { type Input, isRemote } from "../../../model/job/input";
import { INPUTS_PREFIX } from "../../../model/names";
import { isS3 } from "../../../model/s3-uri";
import { type Bundle, bundleOf } from "./bundle";
import type { Sources } from "./declared";
import { type FileHash, fileHashes } from "./hashes";
import { type LocalFiles, listLocal, localPath } from "./local";
import { listRemote } from "./remote";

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
