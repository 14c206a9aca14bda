import type { Command } from "commander";
import { jobsNamed } from "../../model/job/order";
import { openCluster, openEnvironment } from "../deployed";
import { jobStatuses } from "../operate/status";
import { statusText } from "../operate/status-text";
import { example, whole } from "../options";

export function define(command: Command): void {
  command
    .argument("[jobs...]", "the default is every job")
    .option("--runs <count>", "how many past runs to list for each job", whole(0), 3)
    .option("--json", "print the states as JSON")
    .addHelpText("after", example("sparkyard status", "sparkyard status housing --json | jq -r '.jobs[0].state'"))
    .action(status);
}

async function status(names: string[], { json, runs }: { json?: boolean; runs: number }): Promise<void> {
  const deployed = await openEnvironment();
  const chosen = jobsNamed(deployed.jobs, names);
  const kube = await openCluster(deployed);
  const jobs = await jobStatuses(deployed, kube, chosen, runs);
  const { name: environment, namespace } = deployed.env;
  if (json) console.log(JSON.stringify({ environment, namespace, jobs }, null, 2));
  else console.log(`Environment ${environment}, namespace ${namespace}\n\n${statusText(jobs) || "It has no jobs."}`);
}
