import { existsSync } from "node:fs";
import * as shipped from "../../jobs";
import { type Config, defineConfig } from "../../model/config";
import { UserError } from "../../model/errors";
import { defineJob, type Job, withProfile } from "../../model/job";
import { MANUAL, pipelineOf } from "../../model/job/pipeline";
import { hasStarted } from "../../model/measurement";
import { nextDue } from "../../model/spark/cron";
import { configPath, loadConfig } from "../../runtime/deploy/config";
import type { Deployed } from "../deployed";
import { type Advice, adviceFor, usdPerHour } from "./advice";
import { cometNote, type Fallback, fallbacksOf } from "./engine";
import { executorPeak, type Finding, findingsOf } from "./findings";
import { recordedRuns, UNRECORDED } from "./history";
import { deployedRun, localRecord, localRun } from "./read";
import { type MeasuredRun, taskSeconds } from "./run";

/** How many runs the advice has to suit. */
const RECENT_RUNS = 5;

/** What one pod asked for, and the most that any used. Null is unknown. */
export type Use = Readonly<
  Record<"cores" | "heapMiB" | "besideMiB", { readonly asked: number; readonly used: number | null }>
>;

/** What `--json` prints. */
export interface Inspection {
  readonly job: string;
  readonly run: string;
  readonly state: MeasuredRun["state"];
  readonly cause: string;
  readonly seconds: number;
  readonly time: Readonly<Record<"waiting" | "starting" | "working", number>>;
  readonly usd: number | null;
  readonly usdPerMonth: number | null;
  readonly use: { readonly driver: Use; readonly executors: Use & { readonly count: number } };
  readonly findings: readonly Finding[];
  readonly fallbacks: readonly Fallback[];
  readonly suggested: Advice["suggested"] | null;
  readonly expected:
    | (Advice["expected"] & { readonly runs: number; readonly usdPerHour: number; readonly usdPerHourNow: number })
    | null;
  readonly notes: readonly string[];
}

export async function inspectDeployed(deployed: Deployed, job: Job, id?: string): Promise<Inspection> {
  const recorded = await recordedRuns(deployed, job, 4 * RECENT_RUNS, id === UNRECORDED ? undefined : id);
  const started = recorded.filter((run) => hasStarted(run) || run.id === id).slice(0, RECENT_RUNS);
  const runs: MeasuredRun[] = [];
  for (const run of started) runs.push(await deployedRun(deployed, job, run));
  const [run] = runs;
  if (run) return inspection(deployed.config, job, run, runs);
  throw new UserError(
    id
      ? `${job.name} has no run ${id}; list its runs with: sparkyard history ${job.name}`
      : `${job.name} has no run that has ended`,
  );
}

export async function inspectLocal(dir: string): Promise<Inspection> {
  const config = existsSync(configPath()) ? loadConfig() : defineConfig({ jobs: [] });
  const name = localRecord(dir)?.job;
  const known = [...config.jobs, ...Object.values(shipped)].find((job) => job.name === name);
  const job = withProfile(known ?? defineJob({ name: name ?? "job", program: "job.py" }), config.profile);
  const run = await localRun(dir, job);
  if (run) return inspection(config, job, run, [run]);
  throw new UserError(
    `${dir} holds no event log. Give the output of sparkyard run or, for a deployed run, its job's name.`,
  );
}

export function inspection(config: Config, job: Job, run: MeasuredRun, recent: readonly MeasuredRun[]): Inspection {
  const { seconds, waitingSeconds: waiting, workingSeconds: working, usd, usage, executors } = run;
  const advice = adviceFor(config, job, recent);
  const use = (
    { cores, heapMiB, overheadMiB }: MeasuredRun["driver"],
    used: Partial<MeasuredRun["driverUse"]>,
  ): Use => ({
    cores: { asked: cores, used: used?.cores ?? null },
    heapMiB: { asked: heapMiB, used: used?.heapMiB ?? null },
    besideMiB: { asked: overheadMiB, used: used?.besideMiB ?? null },
  });
  const busyCores = usage && working ? taskSeconds(usage) / working / executors.count : undefined;
  const cron = (config.jobs.find(({ name }) => name === pipelineOf(job)) ?? job).schedule?.cron;
  const notes = [
    !usage && "The run left no event log, or it has expired, so only its record was read.",
    usage?.isLocal &&
      "Spark ran in one JVM, whose memory counts for both the driver and the executors. The advice suits an input of this size.",
    usage && cometNote(job, usage),
    advice?.isCapped &&
      "A node holds no more memory than this. If it is not enough, give the job's node group a larger instanceType.",
    advice && config.profile === "large" && "Under the large profile, these settings belong in the job's large.",
    advice &&
      (job.overrides?.driver || job.overrides?.executor) &&
      "Sizes in the job's overrides win over these settings.",
  ].filter((note) => typeof note === "string");
  return {
    ...{ job: job.name, run: run.id, state: run.state, cause: run.cause, seconds },
    time: { waiting, starting: Math.max(0, seconds - waiting - working), working },
    usd,
    usdPerMonth: usd !== null && cron && cron !== MANUAL ? usd * runsPerMonth(cron) : null,
    use: {
      driver: use(run.driver, run.driverUse),
      executors: { count: executors.count, ...use(executors, { ...executorPeak(run), cores: busyCores }) },
    },
    findings: findingsOf(run),
    fallbacks: usage ? fallbacksOf(usage) : [],
    suggested: advice?.suggested ?? null,
    expected: advice
      ? {
          ...advice.expected,
          runs: advice.runs,
          usdPerHour: usdPerHour(config, { ...job, ...advice.suggested }),
          usdPerHourNow: usdPerHour(config, job),
        }
      : null,
    notes,
  };
}

/** Over a year. Times of day and days are counted apart, since a schedule may be due every minute. */
export function runsPerMonth(cron: string): number {
  const [minute, hour, ...days] = cron.trim().split(/\s+/);
  const dueWithin = (dayCount: number, schedule: string): number => {
    const start = Date.UTC(2026, 0, 1) - 1;
    let count = 0;
    for (
      let at = nextDue({ schedule }, new Date(start));
      at.getTime() <= start + dayCount * 86_400_000;
      at = nextDue({ schedule }, at)
    )
      count += 1;
    return count;
  };
  return (dueWithin(1, `${minute} ${hour} * * *`) * dueWithin(365, `0 0 ${days.join(" ")}`)) / 12;
}
