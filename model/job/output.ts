import { badProp } from "../errors";
import { OWN_PREFIX } from "../names";
import { isS3, toS3a } from "../s3-uri";
import { onAnyDate } from "./dates";
import { selection } from "./glob";
import { isRemote, isTable, type Output, type Table, tablesIn } from "./input";
import type { Job } from "./schema";

const DATE = /\{date[^{}]*\}/g;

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
      return part.includes("?") && (selection(part).includes(other) || selection(other).includes(part));
    })
  );
}

/** Whether one of a job's named outputs is, or holds, this table or place. */
export function writes({ outputs }: Job, place: Job["inputs"][string], bucket: string): boolean {
  return Object.values(outputs).some((output) =>
    isTable(output)
      ? isTable(place) && place.table === output.table
      : isRemote(place) && liesIn(place, folderUri(output, bucket)),
  );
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
    for (const [name, folder] of Object.entries(outputFolders(job, bucket)))
      checkFree(folder, (remedy) => badProp(`job ${job.name}`, `outputs.${name}`, job.outputs[name], remedy));
  }
}
