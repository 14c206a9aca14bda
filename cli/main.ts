import { Command } from "commander";
import { reportFailure } from "../model/errors";

/** Each has a file in `commands/` that exports `define`. Only the one called is loaded, which keeps start-up short. */
const COMMANDS: Record<string, string> = {
  plan: "show how the jobs fit on nodes and what they cost",
  run: "run one job with no infrastructure, locally or on YARN",
  sql: "query the tables and the latest results, deployed or local",
  sandbox: "open a shell, or run a command, against local AWS and Kubernetes",
  demo: "deploy into a fresh sandbox, then collect the results and a report",
  deploy: "show what would change, ask, and deploy",
  destroy: "show what would be removed, ask, and destroy",
  status: "show the state of each deployed job",
  logs: "print a job's driver log",
  results: "download the latest results and write a report",
  inspect: "say what a run cost, what went wrong, and which settings to change",
  history: "list a job's runs with their time, cost and metrics",
  rerun: "run a deployed job again",
  ui: "open a running job's Spark UI, or the history server",
  access: "print what the owners of data in other accounts must allow",
  data: "fetch the public data sets, or grow one inside S3",
  image: "lock the image's Python packages, or build or push it by hand",
  preview: "list, prune and compare branch previews",
  bootstrap: "create the state bucket and the roles for GitHub Actions",
  init: "start a new project in this folder",
  import: "print the job for a SparkApplication or a spark-submit command",
  doctor: "check tools, credentials, region and quotas",
};

const program = new Command("sparkyard")
  .description("Spark ML on EKS with Graviton")
  .addHelpText("after", "\nExample:\n  sparkyard plan --profile large")
  .enablePositionalOptions();
const [first, second] = process.argv.slice(2);
for (const [name, summary] of Object.entries(COMMANDS)) {
  const command = program.command(name).description(summary);
  if (name === (first === "help" ? second : first)) require(`./commands/${name}`).define(command);
}
program.parseAsync().catch(reportFailure);
