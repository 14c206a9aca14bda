import picomatch from "picomatch";
import { EVENT_LOGS_PREFIX, INPUTS_PREFIX, PROGRAMS_PREFIX } from "../names";
import { isS3, parseS3 } from "../s3-uri";
import { onAnyDate } from "./dates";
import { selection } from "./glob";
import { isRemote, isTable, tablesIn } from "./input";
import { anyDate, folderUri, outputUri, S3_URIS } from "./output";
import type { Job } from "./schema";

/** An S3 file, folder or glob, and the key that encrypts it. */
export interface S3Location {
  readonly uri: string;
  readonly kmsKey?: string;
  /** Whether a write may delete the folder itself, as an overwrite does. */
  readonly isReplaced?: boolean;
}

export interface S3Locations {
  readonly read: readonly S3Location[];
  readonly write?: readonly S3Location[];
}

/** An environment's bucket. */
export interface Bucket {
  /** The bucket for programs, uploaded inputs, event logs and plain outputs. */
  readonly bucket: string;

  /**
   * The ARN of the bucket's key.
   * @default none
   */
  readonly kmsKey?: string;
}

/** What jobs read in place, on any date: their inputs, and programs that lie in S3. `bucket` has the tables that give no location. */
export function inputLocations(jobs: readonly Job[], bucket?: string): S3Location[] {
  return jobs.flatMap((job) =>
    [...Object.entries(onAnyDate(job).inputs), ["program", job.program] as const].flatMap(([name, input]) => {
      const uri = isTable(input) ? (bucket ? folderUri(input, bucket) : input.location) : input;
      return uri && isRemote(uri) && isS3(uri) ? [{ uri, kmsKey: job.kmsKeys[name] }] : [];
    }),
  );
}

/** The tables that jobs read and write, as `database.name`. */
export function tablesOf(jobs: readonly Job[]): { read: string[]; write: string[] } {
  const among = (kind: "inputs" | "outputs"): string[] =>
    jobs.flatMap((job) => tablesIn(job[kind]).map(([, { table }]) => table));
  return { read: among("inputs"), write: among("outputs") };
}

/** Where jobs write, on any date: their results, their named outputs and their tables. */
export function outputLocations(jobs: readonly Job[], bucket: string): S3Location[] {
  return jobs.flatMap((job) => [
    { uri: outputUri(job, bucket), kmsKey: job.kmsKeys.output },
    ...Object.entries(job.outputs).map(([name, output]) => ({
      uri: anyDate(folderUri(output, bucket)),
      kmsKey: job.kmsKeys[name],
      isReplaced: !isTable(output),
    })),
  ]);
}

/** Everywhere that jobs read and write. */
export function locationsOf(jobs: readonly Job[], { bucket, kmsKey }: Bucket): Required<S3Locations> {
  const own = (prefix: string): S3Location => ({ uri: `s3://${bucket}/${prefix}`, kmsKey });
  return {
    read: [own(PROGRAMS_PREFIX), own(INPUTS_PREFIX), ...inputLocations(jobs, bucket)],
    write: [own(EVENT_LOGS_PREFIX), ...outputLocations(jobs, bucket)],
  };
}

/** The key with which a job writes to each bucket. S3A takes one for a bucket, so an output's wins over the environment's. */
export function writingKeys(job: Job, bucket: Bucket): Record<string, string> {
  const keyed = locationsOf([job], bucket).write.flatMap(({ uri, kmsKey }) =>
    kmsKey ? [[parseS3(uri).bucket, kmsKey]] : [],
  );
  return Object.fromEntries(keyed);
}

/** A warning for each S3 URI in a job's parameters and arguments that the role of these jobs is not granted. */
export function ungrantedUris(job: Job, jobs: readonly Job[], bucket: string): string[] {
  const granted = [...inputLocations(jobs, bucket), ...outputLocations(jobs, bucket)].map(({ uri }) => pathOf(uri));
  const allowed = jobs
    .flatMap(({ policyStatements }) => policyStatements.filter(({ Effect }) => Effect === "Allow"))
    .flatMap(({ Action, Resource }) => (Action.some((action) => /^(s3:(?!list)|\*)/i.test(action)) ? Resource : []))
    .map((arn) => picomatch(arn.replace(/^arn:[^:]*:s3:::/, ""), { bash: true, dot: true }));
  const isGranted = (path: string): boolean =>
    granted.some((each) => selection(each).includes(path)) ||
    allowed.some((matches) => matches(path) || matches(`${path}/_`));
  const texts = [
    ...Object.entries(job.params).map(([name, value]) => [`params.${name}`, String(value)] as const),
    ...(job.args ?? []).map((argument, i) => [`args[${i}]`, argument] as const),
  ];
  return texts.flatMap(([setting, text]) =>
    (text.match(S3_URIS) ?? [])
      .filter((uri) => !/\{(?!date)[\w-]+\}/.test(uri) && !isGranted(pathOf(anyDate(uri))))
      .map(
        (uri) =>
          `job ${job.name}: ${setting} names ${uri}, which the job may neither read nor write; move it to inputs or outputs`,
      ),
  );
}

function pathOf(uri: string): string {
  return uri.replace(/^s3a?:\/\/|\/+$/g, "");
}

/** A name for each thing that the role is granted on a job's behalf. */
export function grantsOf(job: Job, bucket: string): string[] {
  const locations = [...inputLocations([job], bucket), ...outputLocations([job], bucket)];
  const { read, write } = tablesOf([job]);
  return [
    ...locations.flatMap(({ uri, kmsKey }) => (kmsKey ? [uri, kmsKey] : uri)),
    ...[...read, ...write].map((table) => `the table ${table}`),
    ...Object.values(job.secrets).map(({ arn }) => arn),
    ...job.policyStatements.map(({ Action, Resource }) => `${Action} on ${Resource}`),
  ];
}
