import { badProp } from "../errors";
import { OWN_PREFIX } from "../names";
import { isS3, parseS3, toS3a } from "../s3-uri";
import { onAnyDate } from "./dates";
import { selection } from "./glob";
import { type Input, isRemote, isTable, type Output, type Table, tablesIn } from "./input";
import type { Job } from "./schema";

const DATE = /\{date[^{}]*\}/g;

/** The S3 URIs in a parameter or an argument. */
export const S3_URIS = /\bs3a?:\/\/[a-z\d][^\s"',;]*/g;

/** The `s3://` URI that holds a job's results, with no slash at its end. */
export function outputUri({ name, output = name }: Pick<Job, "name" | "output">, bucket: string): string {
  return folderUri(output, bucket);
}

/** Where an environment's new tables go. */
export function warehouseOf(bucket: string): string {
  return `s3://${bucket}/tables`;
}

export function databaseOf(table: string): string {
  return table.slice(0, table.indexOf("."));
}

/** The `s3://` URI of a named output or a table, with no slash at its end. */
export function folderUri(place: Output, bucket: string): string {
  const text = isTable(place)
    ? (place.location ?? `${warehouseOf(bucket)}/${place.table.replace(".", ".db/")}`)
    : place;
  return (isS3(text) ? text.replace(/^s3a:/, "s3:") : `s3://${bucket}/${text.replace(/^bucket:/, "")}`).replace(
    /\/+$/,
    "",
  );
}

/** The URIs of a job's named outputs that are not tables. */
export function outputFolders({ outputs }: Pick<Job, "outputs">, bucket: string): Record<string, string> {
  const folders = Object.entries(outputs).filter(([, output]) => !isTable(output));
  return Object.fromEntries(folders.map(([name, output]) => [name, folderUri(output, bucket)]));
}

/** The text with a glob in place of each date. */
export function anyDate(text: string): string {
  return text.replace(DATE, (date) =>
    (/:(.*)\}/.exec(date)?.[1] ?? "%Y-%m-%d").replace(/%Y/g, "????").replace(/%[md]/g, "??"),
  );
}

/**
 * Whether an S3 file, folder or glob is part of what is written to a folder, or all of it. The last parts of the
 * folder may be dates, and then the folder above those counts too.
 */
export function liesIn(uri: string, folder: string): boolean {
  const partsOf = (each: string): string[] =>
    anyDate(each)
      .replace(/^s3a?:\/\/|\/+$/g, "")
      .split("/");
  const [given, written] = [partsOf(uri), partsOf(folder)];
  const fixed = written.findLastIndex((part) => !part.includes("?")) + 1;
  return (
    isS3(uri) &&
    given.length >= Math.max(fixed, 2) &&
    written.every((part, i) => {
      const other = given[i];
      if (other === undefined || other === part) return true;
      // A wildcard in place of a fixed name also selects what others write.
      const { prefix, isGlob } = selection(other);
      return part.includes("?") && selection(isGlob ? part.slice(0, prefix.length) : part).includes(prefix);
    })
  );
}

/** Whether one of a job's named outputs is, or holds, this table or place. */
export function writes({ outputs }: Job, place: Input, bucket: string): boolean {
  return Object.values(outputs).some((output) =>
    isTable(output)
      ? isTable(place) && place.table === output.table
      : isRemote(place) && liesIn(place, folderUri(output, bucket)),
  );
}

/** A job's output folders, on any date, that an input selects along with other files. */
export function foldersWithin(input: Input, job: Job, bucket: string): string[] {
  const folders = Object.values(outputFolders(job, bucket)).map(anyDate);
  return folders.filter((folder) => isRemote(input) && selection(anyDate(toS3a(input))).includes(toS3a(folder)));
}

/**
 * The jobs in an order to deploy them in, each with those that it waits for: its `after`, and any other that writes one
 * of its inputs in the deploy. Where two read each other's outputs, the one that is listed first runs first.
 */
export function inWritingOrder(jobs: readonly Job[], bucket: string): { job: Job; after: string[] }[] {
  const waits = new Map(jobs.map((job) => [job.name, [...job.after]]));
  const before = (name: string): Set<string> => {
    const found = new Set([name]);
    for (const each of found) for (const earlier of waits.get(each) ?? []) found.add(earlier);
    return found;
  };
  const deployed = jobs.filter(({ schedule }) => !schedule);
  for (const reader of deployed.toReversed()) {
    for (const writer of deployed.filter(({ wait }) => wait)) {
      const feeds = Object.values(reader.inputs).some(
        (input) => writes(writer, input, bucket) || foldersWithin(input, writer, bucket).length > 0,
      );
      if (feeds && !before(writer.name).has(reader.name) && !before(reader.name).has(writer.name))
        waits.get(reader.name)?.push(writer.name);
    }
  }
  const ordered = new Map<string, { job: Job; after: string[] }>();
  const visit = (job: Job): void => {
    if (ordered.has(job.name)) return;
    const after = waits.get(job.name) ?? [];
    jobs.filter(({ name }) => after.includes(name)).forEach(visit);
    ordered.set(job.name, { job, after });
  };
  jobs.forEach(visit);
  return [...ordered.values()];
}

/** Refuses outputs that would mix with each other or with Sparkyard's files, or that an input would read back. */
export function checkOutputs(jobs: readonly Job[], bucket: string): void {
  const taken = new Map([[`s3://${bucket}/${OWN_PREFIX}`, "Sparkyard's own files"]]);
  const checkFree = (folder: string, refuse: (remedy: string) => Error): void => {
    if (/\/(\.{0,2})\//.test(`${folder}/`.slice("s3://".length))) throw refuse("remove its empty, . and .. parts");
    for (const [other, owner] of taken) {
      const overlaps = `${folder}/`.startsWith(`${other}/`) || `${other}/`.startsWith(`${folder}/`);
      if (overlaps) throw refuse(`it overlaps ${owner}; choose another`);
    }
  };
  for (const job of jobs) {
    const folder = outputUri(job, bucket);
    const refuse = (remedy: string): Error => badProp(`job ${job.name}`, "output", job.output ?? job.name, remedy);
    checkFree(folder, refuse);
    for (const [name, input] of Object.entries(onAnyDate(job).inputs)) {
      if (isRemote(input) && selection(toS3a(input)).includes(`${toS3a(folder)}/latest.json`)) {
        throw refuse(`its input ${name} would read it back; choose a prefix outside that input`);
      }
    }
    taken.set(folder, `the output of ${job.name}`);
    checkKeys(job, bucket);
  }

  // Several jobs may write one table, or one folder.
  const tables = new Map<string, Table>();
  for (const job of jobs) {
    for (const [name, table] of tablesIn({ ...job.inputs, ...job.outputs })) {
      const refuse = (remedy: string): Error => badProp(`job ${job.name}`, name, table.table, remedy);
      const folder = folderUri(table, bucket);
      const known = tables.get(table.table);
      if (known && folderUri(known, bucket) !== folder)
        throw refuse("it has two locations; give the same one throughout");
      if (known) continue;
      if (jobs.some((each) => writes(each, table, bucket))) checkFree(folder, refuse);
      tables.set(table.table, table);
      taken.set(folder, `the table ${table.table}`);
    }
  }
  for (const job of jobs) {
    for (const [name, folder] of Object.entries(outputFolders(job, bucket))) {
      const refuse = (remedy: string): Error =>
        badProp(`job ${job.name}`, `outputs.${name}`, job.outputs[name], remedy);
      // IAM's wildcard for a date would match any other name of that length.
      if (/^s3:\/\/[^/]+\/\{date/.test(folder)) throw refuse("start it with a folder that is not a date");
      checkFree(folder, refuse);
    }
  }
}

/** S3A writes with one key for each bucket. */
function checkKeys(job: Job, bucket: string): void {
  const keys = new Map<string, string>();
  for (const [name, output] of Object.entries({ output: outputUri(job, bucket), ...job.outputs })) {
    const [key, into] = [job.kmsKeys[name], parseS3(folderUri(output, bucket)).bucket];
    if (!key) continue;
    if ((keys.get(into) ?? key) !== key)
      throw badProp(
        `job ${job.name}`,
        `kmsKeys.${name}`,
        key,
        `it writes ${into} with ${keys.get(into)} too; give one key for each bucket`,
      );
    keys.set(into, key);
  }
}
