import { type Command, Option } from "commander";
import { jobsFor } from "../../model/config/environment-jobs";
import { lastingEnvironments } from "../../model/environment";
import type { Profile } from "../../model/job";
import { checkOutputs } from "../../model/job/output";
import { bucketName } from "../../model/names";
import { planFleet } from "../../model/sizing";
import { checkDeployable, checkJob } from "../../model/spark/check";
import { loadConfig } from "../../runtime/deploy/config";
import { example } from "../options";
import { planReport } from "../plan/report";
import { planText } from "../plan/text";

interface Options {
  readonly profile?: Profile;
  readonly json?: boolean;
}

export function define(command: Command): void {
  command
    .addOption(new Option("--profile <name>", "plan this profile instead of the config's").choices(["small", "large"]))
    .option("--json", "print the plan as JSON")
    .addHelpText("after", example("sparkyard plan --profile large", "sparkyard plan --json | jq .idleUsdPerMonth"))
    .action(plan);
}

function plan({ profile, json }: Options): void {
  const loaded = loadConfig();
  const config = { ...loaded, profile: profile ?? loaded.profile };
  checkDeployable(config);
  for (const env of lastingEnvironments(config).slice(1)) {
    const jobs = jobsFor(config, env, "account");
    checkOutputs(jobs, bucketName(config, env, "account"));
    jobs.forEach(checkJob);
  }
  const report = planReport(config, planFleet(config));
  console.log(json ? JSON.stringify(report, null, 2) : planText(report));
}
