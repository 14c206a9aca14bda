import { anyPreview, type Environment, environmentNamed, lastingEnvironments } from "../environment";
import { changeJob, type Input, type Job, withProfile } from "../job";
import { placeJobs } from "../job/copies";
import { selection } from "../job/glob";
import { isTable } from "../job/input";
import { inputLocations, outputLocations } from "../job/locations";
import { anyDate } from "../job/output";
import { runOnce } from "../job/pipeline";
import { bucketName, previewsPrefix, stateBucketName } from "../names";
import { mapValues } from "../objects";
import { isS3, parseS3 } from "../s3-uri";
import type { Config } from ".";
import { namedAccount } from "./company";

/** The config's jobs as one environment runs them. A preview runs a scheduled job once, like any other. */
export function jobsFor(config: Config, env: Environment, account: string): Job[] {
  const jobs = jobsOnAnyDate(config, env, account);
  return env.isPreview ? runOnce(jobs, (job) => job.preview?.date) : jobs;
}

/** An environment's jobs with their schedules, each writing where no other environment does. */
export function jobsOnAnyDate(config: Config, env: Environment, account: string): Job[] {
  const main = { bucket: bucketName(config, environmentNamed("main"), account), kmsKey: config.bucket.kmsKey };
  const spelt = (job: Job): Job => inAccount(config, job, account);
  if (env.isMain)
    return placeJobs(
      config.jobs.map((job) => spelt(withProfile(job, config.profile))),
      { main },
    );
  const declared = config.environments[env.id];
  const keeps = (uri: string): boolean => Boolean(declared?.jobs) && isFree(config, env, account, uri);
  const jobs = (declared?.jobs ?? config.jobs).map((job) =>
    declared
      ? forDeclared(config, declared, withOwnResults(withProfile(job, declared.profile ?? config.profile), keeps))
      : forPreview(withOwnResults(withProfile(job, "small"), keeps)),
  );
  const copy = { project: config.name, id: env.id, bucket: bucketName(config, env, account), keeps };
  return placeJobs(jobs.map(spelt), { main, copy });
}

/** The jobs as any preview has them, without the inputs that lie in its own bucket. */
function previewJobs(config: Config, account: string): Job[] {
  const own = `s3://${bucketName(config, anyPreview(config), account)}/`;
  return jobsOnAnyDate(config, anyPreview(config), account).map((job) => {
    const inputs = Object.entries(job.inputs).filter(
      ([, input]) => !String(isTable(input) ? input.location : input).startsWith(own),
    );
    return { ...job, inputs: Object.fromEntries(inputs) };
  });
}

/** The places outside their own buckets that previews may read. A job's own inputs are never among them by default. */
export function previewData(config: Config, account: string): string[] {
  const named = previewJobs(config, account).map((job, i) => {
    const inputs = Object.entries(job.inputs).filter(([name]) => config.jobs[i]?.preview?.inputs?.[name]);
    return { ...job, inputs: Object.fromEntries(inputs) };
  });
  const listed = config.github?.previewData?.map((uri) => spellOut(config, uri, account));
  return [...new Set(listed ?? inputLocations(named).map(({ uri }) => uri))];
}

/** Whether `previewData` covers a file, folder or glob. */
export function isPreviewData(config: Config, account: string, uri: string): boolean {
  const path = (each: string): string => each.replace(/^s3a?:\/\/|\/+$/g, "");
  return previewData(config, account).some((granted) => selection(path(granted)).includes(path(uri)));
}

/** For each input that a preview's job needs and may not read, how to grant it. */
export function previewRefusals(config: Config): string[] {
  const account = namedAccount(config) ?? "ACCOUNT";
  const list = config.github?.previewData ? "github.previewData" : "its preview.inputs";
  const apply = config.github ? " Then an administrator runs: sparkyard bootstrap" : "";
  return previewJobs(config, account).flatMap((job) =>
    inputLocations([job])
      .filter(({ uri }) => !isPreviewData(config, account, uri))
      .map(
        ({ uri }) =>
          `The job ${job.name} reads ${uri}, which the config does not grant to previews. Give the job other data in preview.inputs, or name this place in ${list} to let every pull request read it.${apply}`,
      ),
  );
}

/** Turns `bucket:KEY` into its URI in the main environment's bucket. */
export function spellOut(config: Config, uri: string, account: string): string {
  return uri.replace(/^bucket:\/*/, () => `s3://${bucketName(config, environmentNamed("main"), account)}/`);
}

/** Spells out `bucket:` inputs, which have that bucket's key unless they name another. */
function inAccount(config: Config, job: Job, account: string): Job {
  const { kmsKey } = config.bucket;
  const spelt = (input: Input): Input => (typeof input === "string" ? spellOut(config, input, account) : input);
  const keys = Object.entries(job.inputs).flatMap(([name, input]) =>
    kmsKey && spelt(input) !== input ? [[name, kmsKey]] : [],
  );
  return { ...job, inputs: mapValues(job.inputs, spelt), kmsKeys: { ...Object.fromEntries(keys), ...job.kmsKeys } };
}

/** Whether no other environment reads, writes or keeps anything in or around a folder. */
function isFree(config: Config, env: Environment, account: string, uri: string): boolean {
  const others = lastingEnvironments(config).filter(({ id }) => id !== env.id);
  const taken = others.flatMap((other) => {
    const bucket = bucketName(config, other, account);
    const listed = other.isMain ? config.jobs : (config.environments[other.id]?.jobs ?? []);
    const places = [...inputLocations(listed, bucket), ...outputLocations(listed, bucket)];
    return [`s3://${bucket}`, ...places.map((place) => place.uri)];
  });
  // Up to the first wildcard or date.
  const start = (each: string): string =>
    `${anyDate(each).replace(/^s3a:/, "s3:").replace(/\/+$/, "")}/`.replace(/[*?[{].*/s, "");
  const reserved = [`s3://${stateBucketName(config, account)}`, `s3://${previewsPrefix(config)}*`];
  return [...taken, ...reserved]
    .map(start)
    .every((other) => !other.startsWith(start(uri)) && !start(uri).startsWith(other));
}

/** Results that would go to another's place go to the environment's own bucket, under that place's name. */
function withOwnResults(job: Job, keeps: (uri: string) => boolean): Job {
  if (job.output && isS3(job.output) && keeps(job.output)) return job;
  const { output: _, ...kmsKeys } = job.kmsKeys;
  const outside = job.output && isS3(job.output) ? parseS3(job.output) : undefined;
  return { ...job, kmsKeys, ...(outside && { output: `${outside.bucket}/${outside.key}` }) };
}

/** A declared environment has a secret or a statement of main's only if it names that itself. */
function forDeclared({ jobs }: Config, declared: Config["environments"][string], job: Job): Job {
  const mains = jobs.flatMap(({ secrets }) => Object.values(secrets).map(({ arn }) => arn));
  // An ARN may be given with or without the six characters that end it.
  const spellings = (arn: string): string[] => [arn, arn.replace(/-[A-Za-z\d]{6}$/, "")];
  const isMains = (arn: string): boolean =>
    mains.some((each) => spellings(each).includes(arn) || spellings(arn).includes(each));
  const secrets = Object.entries(job.secrets).flatMap(([name, secret]) => {
    const own = declared.secrets[name] ?? (isMains(secret.arn) ? undefined : secret);
    return own ? [[name, own]] : [];
  });
  const statements = new Set(
    jobs.flatMap(({ policyStatements }) => policyStatements.map((each) => JSON.stringify(each))),
  );
  const kept = job.policyStatements.filter((each) => each.Effect === "Deny" || !statements.has(JSON.stringify(each)));
  return { ...job, secrets: Object.fromEntries(secrets), policyStatements: [...kept, ...declared.policyStatements] };
}

/** A preview has none of main's secrets and statements. */
function forPreview(job: Job): Job {
  const { date: _, ...changes } = job.preview ?? {};
  return changeJob({ ...job, secrets: {}, policyStatements: [] }, changes);
}
