/** What `plan`, `run` and synth all refuse. */
import type { Config } from "../config";
import { jobsFor } from "../config/environment-jobs";
import { environmentNamed, lastingEnvironments } from "../environment";
import { badProp, UserError } from "../errors";
import type { Job } from "../job";
import { hasDate } from "../job/dates";
import { isRemote } from "../job/input";
import { checkOutputs, inWritingOrder } from "../job/output";
import { pipelineOf } from "../job/pipeline";
import { bucketName } from "../names";
import { isS3 } from "../s3-uri";
import { admissionProblems } from "./admission";
import { CONTAINERS } from "./application";
import { applicationSpec } from "./manifest";
import { applicationObject } from "./object";

/** The operator would silently override these with the manifest's own fields. */
const SIZING_CONF = /^spark\.(driver|executor)\.(cores|memory|memoryOverhead|instances)$/;

/** The fields that start the launcher, and the setting to use in place of each. */
const LAUNCHER_FIELDS = { arguments: "args", mainApplicationFile: "program", mainClass: "mainClass", type: "program" };

/** Refuses a job that a deploy would not run as it is written. */
export function checkJob(job: Job): void {
  checkSettings(job);
  checkInputs(job);
}

/** Refuses a config whose jobs are wrong wherever they run, and returns them as the main environment has them. */
export function checkConfig(config: Config): Job[] {
  const main = environmentNamed("main");
  const jobs = jobsFor(config, main, "account");
  checkOutputs(jobs, bucketName(config, main, "account"));
  jobs.forEach(checkSettings);
  for (const env of lastingEnvironments(config)) {
    const own = env.isMain ? jobs : jobsFor(config, env, "account");
    checkPipelineOrder(own, bucketName(config, env, "account"));
    checkWatched(own, config);
  }
  return jobs;
}

/** Also refuses inputs that only `sparkyard run` can read, such as those in HDFS. */
export function checkDeployable(config: Config): void {
  checkConfig(config).forEach(checkInputs);
}

/** A deploy orders a table's writer and its reader by itself. In a pipeline only `after` does, or they would race. */
function checkPipelineOrder(jobs: readonly Job[], bucket: string): void {
  const asIfDeployed = (first?: string): Job[] =>
    jobs.filter((job) => pipelineOf(job) === first).map(({ schedule: _, ...job }) => job);
  for (const first of new Set(jobs.flatMap((job) => pipelineOf(job) ?? [])))
    for (const { job, after } of inWritingOrder(asIfDeployed(first), bucket)) {
      const writer = after.find((name) => !job.after.includes(name));
      const remedy = `${writer} writes one of its inputs in the same pipeline, and would run beside it; add ${writer}`;
      if (writer) throw badProp(`job ${job.name}`, "after", job.after, remedy);
    }
}

function checkWatched(jobs: readonly Job[], { cluster }: Config): void {
  const follower = jobs.find(({ schedule }) => schedule?.pipeline?.after.length);
  if (!follower || !cluster?.nodeSelector || cluster.watcher) return;
  const remedy = `the watcher starts ${follower.name} after the jobs before it, and this cluster has none; set it to true`;
  throw badProp("config", "cluster.watcher", cluster.watcher, remedy);
}

function checkSettings(job: Job): void {
  const at = `job ${job.name}`;
  const sizing = Object.keys(job.sparkConf ?? {}).find((key) => SIZING_CONF.test(key));
  if (sizing) throw badProp(at, "a sparkConf key", sizing, "set driver or executors instead, which the plan counts");
  checkLauncher(job);
  const cluster = { image: "image", region: "" };
  const spec = applicationSpec(job, { launcher: "", bundle: "", inputs: {}, output: "", cluster });
  const problems = admissionProblems(applicationObject(job, spec, { name: job.name, namespace: "its own", run: "0" }));
  if (problems.length > 0) throw new UserError(problems.map((problem) => `job ${problem}`).join("\n"));
}

function checkLauncher({ name, overrides = {} }: Job): void {
  const refuse = (field: string, value: unknown, setting: string): void => {
    const remedy = `that would displace Sparkyard's launcher, which records the result; set the job's ${setting}`;
    if (value !== undefined) throw badProp(`job ${name}`, `overrides.${field}`, value, remedy);
  };
  for (const [field, setting] of Object.entries(LAUNCHER_FIELDS)) refuse(field, Object(overrides)[field], setting);
  const driver = overrides.driver?.template?.spec?.containers?.find(({ name }) => name === CONTAINERS.driver);
  refuse("driver.template's command", driver?.command, "program");
  refuse("driver.template's args", driver?.args, "args");
}

function checkInputs({ name, inputs, schedule }: Job): void {
  for (const [key, input] of Object.entries(inputs)) {
    const refuse = (remedy: string): Error => badProp(`job ${name}`, `inputs.${key}`, input, remedy);
    if (isRemote(input) && !isS3(input)) throw refuse("give an s3:// URI or a local path");
    if (schedule && !isRemote(input) && hasDate(input))
      throw refuse("a local input is uploaded once, so only one in S3 can have a date");
  }
}
