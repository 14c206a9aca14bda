/** Apart from the code that looks at sources, so that a synth loads no AWS client. */
import { resolve } from "node:path";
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
import { mapValues } from "../../../model/objects";
import { type Program, programOf } from "./bundle";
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
