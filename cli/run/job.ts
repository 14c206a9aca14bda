import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as shipped from "../../jobs";
import { type Config, defineConfig } from "../../model/config";
import { badProp, UserError } from "../../model/errors";
import { changeJob, type Job, type Params, withProfile } from "../../model/job";
import { isDated } from "../../model/job/dates";
import { runOnce } from "../../model/job/pipeline";
import { placeholdersIn } from "../../model/job/placeholders";
import { mapValues } from "../../model/objects";
import { planFleet } from "../../model/sizing";
import { checkConfig } from "../../model/spark/check";
import { configPath, loadConfig } from "../../runtime/deploy/config";
import { imageRecipe } from "../../runtime/image/recipe";
import type { Pairs } from "../options";
import { jobsNeededBy, withLocalOutputs } from "./outputs";

export interface JobChoices {
  readonly input?: readonly string[];
  readonly param?: Pairs;
  readonly conf?: Pairs;
  readonly write?: Pairs;
  readonly date?: string;
  readonly master: string;
  /** The folder in which each job's result lies under its name, for a run that includes the jobs before this one. */
  readonly upstream?: string;
}

export function projectConfig(): Config {
  return existsSync(configPath()) ? loadConfig() : defineConfig({ jobs: [] });
}

/**
 * The project's job of this name, else the shipped one, with the command line's choices applied. With `upstream`,
 * `earlier` has the jobs that it needs, in the order in which they run.
 */
export function chooseJob(
  name: string,
  choices: JobChoices,
  config = projectConfig(),
): { job: Job; earlier: Job[]; config: Config } {
  checkConfig(config);
  // A job on YARN need not fit the nodes of EKS.
  const fleet = choices.master === "yarn" ? undefined : planFleet(config);
  // Locks the packages as a deploy would, so that one with no wheel for the nodes is refused here too.
  if (fleet && !config.image.uri) imageRecipe(config.image, fleet.architecture);
  const known = [...config.jobs, ...Object.values(shipped)];
  const last = known.find((candidate) => candidate.name === name);
  if (!last) {
    const listed = [...new Set(known.map((each) => each.name))];
    throw new UserError(`No job is named ${name}; the jobs are ${listed.join(", ")}`);
  }
  const all = [...(choices.upstream ? jobsNeededBy(name, config) : []), last];
  const inputs = shareOut(all, inputPairs(all, choices.input), (job) => [...Object.keys(job.inputs), ...job.after]);
  const params = shareOut(all, choices.param, (job) => Object.keys({ ...job.params, ...job.fileParams }));
  const writes = shareOut(all, choices.write, (job) => Object.keys(job.outputs));

  // A job whose result is given need not run.
  const needed = [...(choices.upstream ? jobsNeededBy(name, config, inputs) : []), last];
  const jobs = needed.map((job) => {
    const after = job.after.filter((each) => !inputs(job)[each]);
    const [absent] = choices.upstream ? [] : after;
    if (absent) {
      const remedy = `add --upstream to run that first, or give its result with --input ${absent}=DIR`;
      throw new UserError(`${name} comes after ${absent}; ${remedy}`);
    }
    checkSecrets(job, choices.master);
    const given = {
      ...Object.fromEntries(after.map((each) => [each, resolve(String(choices.upstream), each)])),
      ...inputs(job),
    };
    const env = { AWS_REGION: process.env.AWS_REGION || config.region, ...job.env };
    const changes = { inputs: given, env, after: [], params: typed(job, params(job)), sparkConf: choices.conf };
    const chosen = changeJob(withProfile(job, config.profile), changes);
    const own = { master: choices.master, inputs: given, param: params(job), write: writes(job) };
    return withLocalOutputs(chosen, config, own);
  });
  if (choices.date && !jobs.some(isDated))
    throw new UserError(`${name} has no schedule with a {date}, so it takes no --date`);
  const earlier = runOnce(jobs, () => choices.date);
  return { job: earlier.pop() as Job, earlier, config };
}

/** Each `--input` by its name. One with no name is for the first input of the first job that has any. */
function inputPairs(jobs: readonly Job[], given: readonly string[] = []): Pairs {
  const namesOf = (job: Job): string[] => [...Object.keys(job.inputs), ...job.after];
  const names = jobs.flatMap((job) => namesOf(job).flatMap((name) => [`${job.name}.${name}`, name]));
  const pairs: Pairs = {};
  for (const text of given) {
    const named = names.find((name) => text.startsWith(`${name}=`));
    const input = named ?? names[jobs.length > 1 ? 0 : 1] ?? "input";
    if (pairs[input]) throw new UserError(`--input names ${input} twice; give one folder, or a glob in quotes`);
    pairs[input] = named ? text.slice(named.length + 1) : text;
  }
  return pairs;
}

/** Each job's part of an option's pairs. `JOB.KEY` is for that job, and `KEY` for all that have it, or else the last. */
function shareOut(jobs: readonly Job[], pairs: Pairs = {}, keysOf: (job: Job) => string[]): (job: Job) => Pairs {
  const shares = Object.entries(pairs).map(([given, value]) => {
    const named = jobs.find(({ name }) => given.startsWith(`${name}.`));
    if (named) return { owners: [named], key: given.slice(named.name.length + 1), value };
    if (given.includes("."))
      throw new UserError(
        `${given} is for no job of this run, whose jobs are ${jobs.map(({ name }) => name).join(", ")}`,
      );
    const owners = jobs.filter((job) => keysOf(job).includes(given));
    return { owners: owners.length > 0 ? owners : jobs.slice(-1), key: given, value };
  });
  return (job) =>
    Object.fromEntries(shares.filter(({ owners }) => owners.includes(job)).map(({ key, value }) => [key, value]));
}

/** Parameters from the command line as the job takes them. For SQL, each has the type of the value that it replaces. */
function typed({ name, program, args, params }: Job, given: Pairs): Params {
  return mapValues(given, (text, key) => {
    if (!program.endsWith(".sql")) {
      if (!args || placeholdersIn(args).includes(key)) return text;
      throw new UserError(`${name} has no {${key}} in its args, so --param ${key} would change nothing`);
    }
    const declared = params[key];
    const refuse = (remedy: string): Error => badProp("run", `--param ${key}`, text, remedy);
    if (declared === undefined)
      throw refuse(`the parameters of ${name} are: ${Object.keys(params).join(", ") || "none"}`);
    if (Array.isArray(declared)) return text ? text.split(",") : [];
    if (typeof declared === "string") return text;
    if (typeof declared === "boolean") {
      if (/^(true|false)$/.test(text)) return text === "true";
      throw refuse("give true or false");
    }
    if (text.trim() && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER) return Number(text);
    throw refuse("give a number of at most 15 digits");
  });
}

/** A run on this machine never reads Secrets Manager. It inherits the shell's variables. */
function checkSecrets({ name, secrets }: Job, master: string): void {
  const names = Object.keys(secrets);
  if (names.length > 0 && master === "yarn")
    throw new UserError(`${name} has secrets, which cannot be passed to YARN unseen`);
  const unset = names.filter((variable) => process.env[variable] === undefined);
  if (unset.length > 0)
    throw new UserError(`${name} has secrets; for a run here, set ${unset.join(" and ")} in your shell`);
}
