import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Config, defineConfig } from "../../model/config";
import { UserError } from "../../model/errors";
import { changeJob, type Job } from "../../model/job";
import { fileInputs } from "../../model/job/input";
import { jobsNamed } from "../../model/job/order";
import { runOnce } from "../../model/job/pipeline";
import { listLocal } from "../../runtime/deploy/sources/local";

/** Where a job's data is under `--data`, if not in the folder of its own name. */
const FOLDERS: Record<string, string> = { detect: "images" };

export interface DemoChoices {
  readonly data?: string;
  readonly jobs?: string;
}

/** The config with only the chosen jobs and those that they wait for, each reading its folder under `data`. */
export function demoConfig(config: Config, { data, jobs: names }: DemoChoices): Config {
  const wanted = new Set(jobsNamed(config.jobs, names?.split(",").map((name) => name.trim()) ?? []));
  for (const job of wanted)
    for (const upstream of config.jobs) if (job.after.includes(upstream.name)) wanted.add(upstream);
  if (data !== undefined && !existsSync(data)) throw new UserError(`--data ${data} does not exist`);
  // Every job runs now and is waited for, since the sandbox ends with the deploy.
  const jobs = runOnce([...wanted]).map((job) => ({ ...(data === undefined ? job : withData(job, data)), wait: true }));
  // A sandbox has no cluster to join, and the demo deploys main alone.
  return defineConfig({ ...config, jobs, cluster: undefined, environments: {}, teams: {} });
}

function withData(job: Job, data: string): Job {
  const [first] = Object.keys(fileInputs(job));
  if (!first) return job;
  const folder = resolve(data, FOLDERS[job.name] ?? job.name);
  if (!existsSync(folder))
    throw new UserError(`job ${job.name}: ${folder} does not exist; add it, or leave the job out with --jobs`);
  listLocal(folder);
  return changeJob(job, { inputs: { [first]: folder } });
}
