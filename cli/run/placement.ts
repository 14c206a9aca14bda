import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { withJobJars } from "../../model/config/image";
import { messageOf, UserError } from "../../model/errors";
import { fileInputs, hubHints, type Input, isRemote, sampleNames } from "../../model/job/input";
import { isS3, toS3a } from "../../model/s3-uri";
import type { Placement } from "../../model/spark/manifest";
import { bundleOf, programOf } from "../../runtime/deploy/sources/bundle";
import { type LocalFiles, listLocal, localPath } from "../../runtime/deploy/sources/local";
import { type HostSpark, hostSpark } from "../../runtime/toolchain/host-spark";
import type { FileSystem } from "../results/file-system";
import { ResultFolder } from "../results/folder";
import { localOutputs } from "./outputs";
import { s3Access } from "./s3";
import type { Run } from "./submit";

export interface LocalPlacement extends Placement {
  /** The files of each input that is on this machine. */
  readonly localInputs: Readonly<Record<string, LocalFiles>>;
}

export const BUNDLE_FILE = "bundle.zip";
const S3_URI = /["'=]s3a?:\/\//;

/**
 * Leaves everything where it is, on this machine or behind its URI, and writes the bundle into the scratch folder.
 * Spark comes with what it needs for S3 if the job or its program so much as names that.
 */
export async function prepare(run: Run): Promise<{ placement: LocalPlacement; spark: HostSpark }> {
  const { job, output, scratch } = run;
  const bundle = bundleOf(programOf(job));
  const inputs: Record<string, string> = {};
  const localInputs: Record<string, LocalFiles> = {};
  for (const [name, input] of Object.entries(fileInputs(job))) {
    try {
      inputs[name] = await uriOf(input);
      if (!isRemote(input)) localInputs[name] = listLocal(await localPath(input));
    } catch (error) {
      throw new UserError(`job ${job.name}: input ${name}: ${messageOf(error)}${hubHints(job)[name] ?? ""}`);
    }
  }
  const zip = join(scratch, BUNDLE_FILE);
  await writeFile(zip, bundle.zip());
  const samples = sampleNames(job.inputs);
  for (const input of samples) console.log(`No ${input} was given, so this run uses a small sample.`);
  const named = localOutputs(job, run.config);
  const places = { ...named, launcher: bundle.launcher, bundle: `file:${zip}`, inputs, output: await uriOf(output) };

  const uris = [output, job.program, ...Object.values({ ...inputs, ...named.outputs })];
  const needsS3 = uris.some(isS3) || Boolean(named.catalogs?.glue);
  const mayUseS3 =
    S3_URI.test(JSON.stringify([job.params, job.args, job.env, job.sparkConf])) || bundle.mentions(S3_URI);
  const s3 = needsS3 || mayUseS3 ? await s3Access(run, needsS3) : undefined;
  const spark = await hostSpark(withJobJars(run.config.image, [job]), Boolean(s3));
  return {
    placement: { ...places, localInputs, samples, secretsAreSet: true },
    spark: { ...spark, conf: { ...spark.conf, ...s3?.conf }, env: { ...spark.env, ...s3?.env } },
  };
}

/** Has `write` fill a fresh folder, given by its URI, whose files then replace those of the output's earlier result. */
export async function intoOutput(
  { job }: Run,
  { inputs, output }: Placement,
  fs: FileSystem,
  write: (draft: string) => Promise<void>,
): Promise<void> {
  const folder = await ResultFolder.open(fs, output);
  await folder.refuseForeign();
  const scheme = output.slice(0, output.indexOf(":") + 1);
  for (const value of [...Object.values(inputs), ...Object.values(job.params), ...(job.args ?? [])].map(String)) {
    if (toS3a(value).startsWith(`${scheme}/`)) await folder.refuseReading(toS3a(value));
  }
  try {
    await write(scheme === "file:" ? `file:${folder.draft}` : folder.draft);
    await folder.commit();
  } catch (error) {
    if (!messageOf(error).startsWith("error: check failed")) await folder.abandon().catch(() => {});
    throw error;
  }
}

async function uriOf(input: Input): Promise<string> {
  if (!isRemote(input)) return `file:${await localPath(input)}`;
  if (input.startsWith("bucket:")) throw new UserError(`${input} is in the deployed bucket; give a path or a full URI`);
  return toS3a(input).replace("file:///", "file:/");
}
