import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { digest } from "../../../model/digest";
import { UserError } from "../../../model/errors";
import { selection } from "../../../model/job/glob";
import { type Input, isSample, isTable, type SampleWriter } from "../../../model/job/input";
import { cached } from "../../toolchain/cache";
import { fileHashes } from "./hashes";
import { downloadHubFile } from "./hub";

export interface LocalFiles {
  readonly root: string;
  /** Sorted paths under `root`. */
  readonly files: readonly string[];
  /** The file's name where the input is one file, else empty. */
  readonly entry: string;
}

/** The absolute path or glob of an input on this machine, after making the sample or downloading the file. */
export async function localPath(input: Input): Promise<string> {
  if (typeof input === "string") return resolve(input);
  if (isTable(input)) throw new UserError(`${input.table} is a table, and has no path`);
  if (!isSample(input)) return downloadHubFile(input);
  const module = resolve(input.sample);
  return cached(`sample-${basename(dirname(module))}`, readFileSync(module, "utf8"), async (dir) => {
    await mkdir(dir);
    await (require(module).default as SampleWriter)(dir);
  });
}

/** The files that an absolute file, folder or glob names. It is an error for there to be none. */
export function listLocal(path: string): LocalFiles {
  const kind = statSync(path, { throwIfNoEntry: false });
  if (kind && !kind.isDirectory()) return { root: dirname(path), files: [basename(path)], entry: basename(path) };
  const { prefix, isGlob, includes } = selection(path);
  if (!kind && !isGlob) throw new UserError(`${path} does not exist`);
  const root = kind ? path : dirname(`${prefix}_`);
  const all = existsSync(root) ? walk(root, kind ? 0 : path.split("/").length, includes) : [];
  if (all.length === 0) throw new UserError(`${path} ${kind ? "is empty" : "matches no file"}`);
  return { root, files: all.map((file) => relative(root, file)).sort(), entry: "" };
}

/**
 * As Spark does, follows links and passes over hidden entries, such as `.env` and `.git`. Entries at `depth` must be
 * `included`, which spares the walk other folders.
 */
function walk(folder: string, depth: number, included: (path: string) => boolean): string[] {
  const names = readdirSync(folder).filter((name) => !name.startsWith("."));
  return names.flatMap((name) => {
    const path = join(folder, name);
    const level = path.split("/").length;
    const kind = level === depth && !included(path) ? undefined : statSync(path, { throwIfNoEntry: false });
    if (kind?.isDirectory()) return walk(path, depth, included);
    return kind?.isFile() && level >= depth ? [path] : [];
  });
}

/** A digest of the files' names and content. */
export async function contentDigest({ root, files }: LocalFiles): Promise<string> {
  return digest(await fileHashes(root, files));
}
