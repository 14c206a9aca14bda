/** Where each environment's jobs write. All but main write copies of their own, and read those back. */
import { badProp } from "../errors";
import { mapValues } from "../objects";
import { parseS3 } from "../s3-uri";
import { type Input, isTable, type Table, tablesIn } from "./input";
import type { Bucket } from "./locations";
import { databaseOf, folderUri, liesIn, outputFolders, S3_URIS, writes } from "./output";
import type { Job } from "./schema";

/** An environment that writes copies. */
export interface Copier {
  /** The config's name. */
  readonly project: string;
  /** The environment's id. */
  readonly id: string;
  readonly bucket: string;
  /** Whether an output folder is this environment's alone, and so needs no copy. */
  readonly keeps?: (uri: string) => boolean;
}

/** The name of an environment's copy of a database. `__` is in no id and no database, so no two get one name. */
export function copiedDatabase({ name }: { readonly name: string }, id: string, database: string): string {
  return [name, id, database].join("__").replaceAll("-", "_");
}

/**
 * An environment's jobs with every named output and table spelt out. With `copy`, what they write is redirected to
 * that environment, and so is each input, parameter, argument and variable that names it. Dates must still be placeholders.
 */
export function placeJobs(jobs: readonly Job[], { main, copy }: { main: Bucket; copy?: Copier }): Job[] {
  const spelt = jobs.map((job) => spellOut(job, jobs, main));
  if (!copy) return spelt;
  const copyOf = (place: Input): Input => {
    if (!isTable(place)) {
      const { bucket, key } = parseS3(String(place));
      return `s3://${copy.bucket}/${bucket === main.bucket ? "" : `${bucket}/`}${key}`;
    }
    const table = copiedDatabase({ name: copy.project }, copy.id, place.table);
    return { table, location: folderUri({ table }, copy.bucket) };
  };
  const copied = spelt.map((job) => {
    const outputs = Object.entries(job.outputs).filter(([, output]) => isTable(output) || !copy.keeps?.(output));
    return { ...job, outputs: Object.fromEntries(outputs) };
  });
  return spelt.map((job) => {
    const moved = redirect(job, copied, main.bucket, copyOf);
    const places = (each: Job): Record<string, Input> => ({ ...each.inputs, ...each.outputs });
    // A copy has the key of the bucket that it is in.
    const keys = Object.entries(job.kmsKeys).filter(([name]) => places(moved)[name] === places(job)[name]);
    return { ...moved, kmsKeys: Object.fromEntries(keys) };
  });
}

/** The job with `copyOf` in place of whatever it names that one of `jobs` writes. */
export function redirect(job: Job, jobs: readonly Job[], bucket: string, copyOf: (place: Input) => Input): Job {
  const follow = <Place extends Input>(place: Place): Place =>
    jobs.some((each) => writes(each, place, bucket)) ? (copyOf(place) as Place) : place;
  const folders = jobs.flatMap((each) => Object.values(outputFolders(each, bucket)));
  const inText = <Value>(value: Value): Value => {
    if (Array.isArray(value)) return value.map(inText) as Value;
    if (typeof value !== "string") return value;
    const copied = (uri: string): string => (folders.some((each) => liesIn(uri, each)) ? String(copyOf(uri)) : uri);
    return value.replace(S3_URIS, copied) as Value;
  };
  return {
    ...job,
    inputs: mapValues(job.inputs, follow),
    outputs: mapValues(job.outputs, (output) => follow(isTable(output) ? output : folderUri(output, bucket))),
    params: mapValues(job.params, inText),
    env: mapValues(job.env, inText),
    ...(job.args && { args: inText(job.args) }),
  };
}

/** A table's location and key need be given only once, and what lies in main's bucket has that bucket's key. */
function spellOut(job: Job, jobs: readonly Job[], main: Bucket): Job {
  const mentions = jobs.flatMap((each) =>
    tablesIn({ ...each.inputs, ...each.outputs }).map(([name, table]) => ({ ...table, kmsKey: each.kmsKeys[name] })),
  );
  const said = (table: Table, what: "location" | "kmsKey"): string | undefined =>
    mentions.find((each) => each.table === table.table && each[what])?.[what];
  const located = (table: Table): Table => ({
    table: table.table,
    location: folderUri({ ...table, location: table.location ?? said(table, "location") }, main.bucket),
  });
  for (const [name, { table }] of tablesIn(job.outputs)) {
    if (databaseOf(table).includes("__"))
      throw badProp(
        `job ${job.name}`,
        `outputs.${name}`,
        table,
        "__ marks other environments' databases; choose another",
      );
  }
  const inputs = mapValues(job.inputs, (input) => (isTable(input) ? located(input) : input));
  const outputs = mapValues(job.outputs, (output) =>
    isTable(output) ? located(output) : folderUri(output, main.bucket),
  );
  const keys = tablesIn({ ...inputs, ...outputs }).flatMap(([name, table]) => {
    const inMain = parseS3(folderUri(table, main.bucket)).bucket === main.bucket;
    const key = said(table, "kmsKey") ?? (inMain ? main.kmsKey : undefined);
    return key ? [[name, key]] : [];
  });
  return { ...job, inputs, outputs, kmsKeys: { ...Object.fromEntries(keys), ...job.kmsKeys } };
}
