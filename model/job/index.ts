import { badProp } from "../errors";
import { merge } from "../objects";
import { validate } from "../validate";
import { checkDates, hasDate } from "./dates";
import type { Input } from "./input";
import { checkPlaceholders, valueNames } from "./placeholders";
import { checkEngine } from "./resources";
import { type Job, type JobProps, jobSchema } from "./schema";

export type { Input, Output, Table } from "./input";
export type { Job, JobProps, Params } from "./schema";

export type Profile = "small" | "large";

/**
 * Describes a Spark job and checks the description.
 *
 * @example
 * defineJob({ name: "churn", program: "jobs/churn/train.py", inputs: { customers: "s3://acme-lake/customers/" } });
 */
export function defineJob(props: JobProps): Job {
  const at = `job ${props.name}`;
  const job = withFileParams(validate(jobSchema, props, at));
  if (job.program.endsWith(".jar") !== Boolean(job.mainClass)) {
    throw badProp(at, "mainClass", job.mainClass, "a jar needs one, and no other program takes one");
  }
  const flags = valueNames(job);
  const twice = flags.find((flag, i) => flags.indexOf(flag) !== i);
  if (twice)
    throw badProp(
      at,
      "a flag",
      `--${twice}`,
      "inputs, outputs, params and after need distinct names, none of them output",
    );
  checkAccess(at, job);
  checkEngine(at, job);
  checkDates(job);
  checkPlaceholders(job, hasDate);
  return job;
}

function checkAccess(at: string, { inputs, outputs, fileParams, kmsKeys, env, secrets, preview }: Job): void {
  const places = ["output", "program", ...Object.keys({ ...inputs, ...outputs, ...fileParams, ...preview?.inputs })];
  const stray = Object.keys({ ...kmsKeys, ...preview?.kmsKeys }).find((name) => !places.includes(name));
  if (stray) throw badProp(at, "a name in kmsKeys", stray, `give one of ${places.join(", ")}`);
  const both = Object.keys(secrets).find((name) => name in env);
  if (both) throw badProp(at, "a name in env", both, "secrets has it too; remove one");
}

/**
 * Returns a copy of a job with some settings changed. Objects merge by key, but each input, output and secret is
 * replaced whole.
 */
export function changeJob(job: Job, changes: Partial<JobProps>): Job {
  const whole = {
    inputs: { ...job.inputs, ...changes.inputs },
    outputs: { ...job.outputs, ...changes.outputs },
    secrets: { ...job.secrets, ...changes.secrets },
  };
  return defineJob({ ...merge(job, changes), ...whole });
}

/** The job as a profile sizes it. */
export function withProfile(job: Job, profile: Profile): Job {
  const { large, ...small } = job;
  return profile === "large" ? merge(small, large) : small;
}

function withFileParams(job: Job): Job {
  const inputs: Record<string, Input> = { ...job.inputs };
  const params = { ...job.params };
  for (const [name, { hubFile }] of Object.entries(job.fileParams)) {
    if (params[name] === undefined) continue;
    const value = String(params[name]);
    const hub = /^hf:\/\/(.+)/.exec(value)?.[1];
    inputs[name] = hubFile && hub ? { hub, file: hubFile } : value;
    delete params[name];
  }
  return { ...job, inputs, params };
}
