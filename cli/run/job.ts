import { existsSync } from "node:fs";
import * as shipped from "../../jobs";
import { type Config, defineConfig } from "../../model/config";
import { UserError } from "../../model/errors";
import { changeJob, type Job, withProfile } from "../../model/job";
import { isDated, onDate } from "../../model/job/dates";
import { placeholdersIn } from "../../model/job/placeholders";
import { planFleet } from "../../model/sizing";
import { checkConfig } from "../../model/spark/check";
import { configPath, loadConfig } from "../../runtime/deploy/config";
import { imageRecipe } from "../../runtime/image/recipe";
import type { Pairs } from "../options";
import { withLocalOutputs } from "./outputs";

export interface JobChoices {
  readonly input?: readonly string[];
  readonly param?: Pairs;
  readonly conf?: Pairs;
  readonly write?: Pairs;
  readonly date?: string;
  readonly master: string;
}

/** The project's job of this name, else the shipped one, with the command line's choices applied. */
export function chooseJob(name: string, choices: JobChoices): { job: Job; config: Config } {
  const config = existsSync(configPath()) ? loadConfig() : defineConfig({ jobs: [] });
  checkConfig(config);
  // A job on YARN need not fit the nodes of EKS.
  const fleet = choices.master === "yarn" ? undefined : planFleet(config);
  // Locks the packages as a deploy would, so that one with no wheel for the nodes is refused here too.
  if (fleet && !config.image.uri) imageRecipe(config.image, fleet.architecture);
  const known = [...config.jobs, ...Object.values(shipped)];
  const job = known.find((candidate) => candidate.name === name);
  if (!job) {
    const listed = [...new Set(known.map((each) => each.name))];
    throw new UserError(`No job is named ${name}; the jobs are ${listed.join(", ")}`);
  }
  const names = [...Object.keys(job.inputs), ...job.after];
  const inputs: Pairs = {};
  for (const given of choices.input ?? []) {
    const named = names.find((input) => given.startsWith(`${input}=`));
    const input = named ?? names[0] ?? "input";
    if (inputs[input]) throw new UserError(`--input names ${input} twice; give one folder, or a glob in quotes`);
    inputs[input] = named ? given.slice(named.length + 1) : given;
  }
  const absent = job.after.find((upstream) => !inputs[upstream]);
  if (absent) throw new UserError(`${name} comes after ${absent}; give that job's result with --input ${absent}=DIR`);
  const unused = job.args && Object.keys(choices.param ?? {}).find((key) => !placeholdersIn(job.args).includes(key));
  if (unused) throw new UserError(`${name} has no {${unused}} in its args, so --param ${unused} would change nothing`);
  const env = { AWS_REGION: process.env.AWS_REGION || config.region, ...job.env };
  const changes = { inputs, env, after: [], params: choices.param, sparkConf: choices.conf };
  const chosen = changeJob(withProfile(job, config.profile), changes);
  if (choices.date && !isDated(chosen))
    throw new UserError(`${name} has no schedule with a {date}, so it takes no --date`);
  checkSecrets(job, choices.master);
  return { job: onDate(withLocalOutputs(chosen, config, { ...choices, inputs }), choices.date), config };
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
