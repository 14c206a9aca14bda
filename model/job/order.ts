import { badProp, UserError } from "../errors";
import { inPipeline } from "./pipeline";
import type { Job } from "./schema";

/**
 * The jobs, each after those it waits for, and with its place in a pipeline. Refuses any set of jobs that could not run
 * as described.
 */
export function inRunOrder(jobs: readonly Job[]): Job[] {
  const byName = new Map<string, Job>();
  for (const job of jobs) {
    if (byName.has(job.name)) throw badProp("config", "a job's name", job.name, "two jobs have it; rename one");
    byName.set(job.name, job);
  }
  const ordered = new Map<string, Job>();
  const visit = (job: Job, path: readonly string[]): void => {
    if (ordered.has(job.name)) return;
    for (const name of job.after) {
      const refuse = (remedy: string): Error => badProp(`job ${job.name}`, "after", job.after, remedy);
      const upstream = byName.get(name);
      if (!upstream) throw refuse(`no job is named ${name}; the jobs are ${[...byName.keys()].join(", ")}`);
      if (path.includes(name))
        throw refuse(`that makes a cycle: ${[...path.slice(path.indexOf(name)), name].join(" -> ")}`);
      if (!upstream.wait) throw refuse(`${name} has wait: false, so nothing would know when it ends`);
      visit(upstream, [...path, name]);
    }
    const next = jobs.filter(({ after }) => after.includes(job.name)).map(({ name }) => name);
    ordered.set(job.name, inPipeline(job, [...ordered.values()], next));
  };
  for (const job of jobs) visit(job, [job.name]);
  return [...ordered.values()];
}

/** The named jobs, or all of them when none is named. */
export function jobsNamed(jobs: readonly Job[], names: readonly string[]): Job[] {
  const unknown = names.find((name) => !jobs.some((job) => job.name === name));
  if (unknown)
    throw new UserError(`No job is named ${unknown}; the jobs are ${jobs.map((job) => job.name).join(", ")}`);
  return jobs.filter((job) => names.length === 0 || names.includes(job.name));
}
