import { randomBytes } from "node:crypto";
import { UserError } from "../../model/errors";
import { selection } from "../../model/job/glob";
import { checksumOf, type FileSystem } from "./file-system";

/** Lists the files of the result in a folder. */
const OWNED = ".sparkyard-files.json";
export const RECORDS = ["_run.json", "run.json"];
/** A clash with these is refused at once, and not when the work is done. */
const USUAL = ["data", "model", "annotated", "metrics.json", "_run.json"];
/** A streaming sink's log, which names each of its files by its full URI. */
const SINK_LOG = /(^|\/)_spark_metadata\/[^./][^/]*$/;

/** A user's folder that holds one result. A new result replaces the earlier one's files, and never anyone else's. */
export class ResultFolder {
  private readonly unfinished = `unfinished-${randomBytes(4).toString("hex")}`;
  private isComplete = false;

  private constructor(
    private readonly fs: FileSystem,
    private readonly root: string,
    private readonly existed: boolean,
    private readonly owned: readonly string[],
  ) {}

  static async open(fs: FileSystem, place: string): Promise<ResultFolder> {
    const root = await fs.qualified(place);
    const kind = await fs.kind(root);
    if (kind === "file") throw new UserError(`${place} is a file; give a folder`);
    const owned: string[] = JSON.parse((await fs.readText(`${root}/${OWNED}`)) ?? "[]");
    return new ResultFolder(fs, root, Boolean(kind), owned);
  }

  /** Where to write the new result. It does not exist yet, and its parent is the writer's own too. */
  get draft(): string {
    return `${this.root}/${this.unfinished}/result`;
  }

  /** Refuses to go on if the earlier result, or one of these names, holds a file that is someone else's. */
  async refuseForeign(names = USUAL, remedy = "move it or choose another folder"): Promise<void> {
    const ours = new Set(this.owned.flatMap((file) => [file, checksumOf(file)]));
    const files = await this.filesIn(this.root, [...names, ...topsOf(this.owned)]);
    const foreign = files.find((file) => !ours.has(file));
    if (foreign) throw new UserError(`${this.root}/${foreign} is not from an earlier run; ${remedy}`);
  }

  /** Refuses a file, folder or glob that takes in a part of the earlier result. */
  async refuseReading(place: string): Promise<void> {
    const { includes } = selection(await this.fs.qualified(place));
    if (this.owned.some((file) => includes(`${this.root}/${file}`)))
      throw new UserError(`this run would replace files that it reads from ${place}; choose another output`);
  }

  /** Puts the draft in place. The record is the first to go and the last to come, so it marks a whole result. */
  async commit(): Promise<void> {
    const { fs, root, draft, owned } = this;
    this.isComplete = true;
    const names = Object.keys(await fs.children(draft));
    await this.refuseForeign(names, `the new result is in ${draft}`);
    const files = await this.filesIn(draft, names);
    for (const log of files.filter((file) => SINK_LOG.test(file))) {
      const text = String(await fs.readText(`${draft}/${log}`));
      await fs.write(`${draft}/${log}`, text.replaceAll(`/${this.unfinished}/result/`, "/"));
    }
    const recordsLast = (list: string[]): string[] =>
      list.toSorted((a, b) => Number(RECORDS.includes(a)) - Number(RECORDS.includes(b)));
    const present = await fs.children(root);
    const earlier = [...names, ...topsOf(owned)].flatMap((name) => [name, checksumOf(name)]);
    await fs.write(`${root}/${OWNED}`, JSON.stringify([...owned, ...files]));
    for (const name of recordsLast([...new Set(earlier)]).reverse())
      if (Object.hasOwn(present, name)) await fs.delete(`${root}/${name}`);
    for (const name of recordsLast(names)) await fs.move(`${draft}/${name}`, `${root}/${name}`);
    await fs.write(`${root}/${OWNED}`, JSON.stringify(files));
    await fs.delete(`${root}/${this.unfinished}`);
  }

  /** Removes the draft, unless it is a whole result that could not be put in place, and may be the only one left. */
  async abandon(): Promise<void> {
    const { fs, root } = this;
    if (this.isComplete) return;
    await fs.delete(`${root}/${this.unfinished}`);
    if (!this.existed && Object.keys(await fs.children(root)).length === 0) await fs.delete(root);
  }

  /** The files in a folder, at any depth, or only those at or under some of its entries. */
  private async filesIn(folder: string, names?: readonly string[]): Promise<string[]> {
    const found: string[][] = [];
    for (const [name, isFolder] of Object.entries(await this.fs.children(folder))) {
      if (names && !names.includes(name)) continue;
      found.push(isFolder ? (await this.filesIn(`${folder}/${name}`)).map((file) => `${name}/${file}`) : [name]);
    }
    return found.flat();
  }
}

export function topsOf(files: readonly string[]): string[] {
  return [...new Set(files.map((file) => String(file.split("/")[0])))];
}
