/** The settings that would have been enough for each of some runs. */
import type { Config } from "../../model/config";
import { UserError } from "../../model/errors";
import type { Job } from "../../model/job";
import { engineOf, leastCometMiB, offHeapMiB, type PodResources } from "../../model/job/resources";
import { planFleet } from "../../model/sizing";
import { sum } from "../../model/sizing/amounts";
import { bothRoles, demandOf, type Pods } from "../../model/sizing/demand";
import { type NodePrice, nodePrices, podUsdPerHour } from "../../model/sizing/share";
import type { Peak } from "../../runtime/runs/measurements/usage";
import { executorPeak, findingsOf } from "./findings";
import { coresNeeded, extraSeconds, fullMemories, isDynamic, type MeasuredRun } from "./run";

const HEADROOM = 1.3;
/** What is beside the heap is sampled, and a pod that passes its limit is killed. */
const HEADROOM_BESIDE = 1.5;
const LEAST = { heapMiB: 1024, overheadMiB: 512 };
const STEP_MIB = 256;

type Size = Pick<PodResources, "cores" | "heapMiB" | "overheadMiB">;
export type Suggested = Required<Pick<Job, "driver" | "executors">>;

export interface Advice {
  /** Ready to be a job's settings. */
  readonly suggested: Suggested;
  /** What the planner makes of them. Pods pay for their share of a node. */
  readonly expected: { readonly seconds: number; readonly usd: number; readonly nodes: number };
  /** How many runs they come from. */
  readonly runs: number;
  /** Whether the runs call for more memory than a node has. */
  readonly isCapped: boolean;
}

/** `runs` are newest first. A run that failed for another reason than memory says nothing of what the job needs. */
export function adviceFor(config: Config, job: Job, runs: readonly MeasuredRun[]): Advice | undefined {
  const telling = runs.filter((run) => run.state === "COMPLETED" || fullMemories(run).length > 0);
  const [newest] = telling;
  if (!newest) return undefined;
  const needs = telling.map(executorNeeds);
  const wanted = { driver: largest(telling.map(driverNeeds)), executor: forEngine(job, largest(needs)) };
  const allCores = Math.max(...needs.map(({ count, cores }) => count * cores));

  const trial = demandOf({
    ...job,
    driver: settings(job.driver, wanted.driver),
    executors: settings(job.executors, wanted.executor),
  });
  const driver = fitted(wanted.driver, trial.driver, priceOf(config, trial.driver));
  const executor = fitted(wanted.executor, trial.executor, priceOf(config, trial.executor), offHeapMiB(trial.job));
  const count = Math.max(Math.ceil(allCores / executor.cores), ...needs.map(({ count }) => count));
  const suggested = {
    driver: settings(job.driver, driver),
    executors: { ...settings(job.executors, executor), count },
  };

  const changed = { ...job, ...suggested, large: undefined, after: [] };
  const [plan] = planFleet({ ...config, jobs: [changed], concurrentPreviews: 0 }).jobs;
  const extra = newest.usage ? extraSeconds(newest.usage, count * executor.cores) : 0;
  const seconds = newest.seconds + extra;
  const usd = usdPerHour(config, changed) * (paidHours(config, job, newest) + extra / 3600);
  const isCapped = memoryOf(driver) < memoryOf(wanted.driver) || memoryOf(executor) < memoryOf(wanted.executor);
  return { suggested, expected: { seconds, usd, nodes: plan?.nodes ?? 0 }, runs: telling.length, isCapped };
}

/** Pods hold nodes for only a part of a run, which its cost shows. */
function paidHours(config: Config, job: Job, { usd, seconds, driver, executors }: MeasuredRun): number {
  const then = {
    driver: settings(job.driver, driver),
    executors: { ...settings(job.executors, executors), count: executors.count },
  };
  return usd === null ? seconds / 3600 : usd / usdPerHour(config, { ...job, ...then });
}

/** The share of their nodes that all of a job's pods take. */
export function usdPerHour(config: Config, job: Job): number {
  return sum(bothRoles(demandOf(job)).map((pods) => pods.count * podUsdPerHour(pods.request, priceOf(config, pods))));
}

function priceOf(config: Config, { group }: Pods): NodePrice {
  const found = nodePrices(config)[group];
  if (!found) throw new UserError(`The config's nodeGroups has no group named ${group}`);
  return found;
}

function driverNeeds(run: MeasuredRun): Size {
  const { driver, driverUse } = run;
  if (fullMemories(run).length > 0 || !driverUse) return raised(run, "driver");
  return { ...memoryFor(driverUse, driver), cores: Math.min(driver.cores, Math.ceil(driverUse.cores * HEADROOM) || 1) };
}

function executorNeeds(run: MeasuredRun): Size & { count: number } {
  const { usage, executors: asked } = run;
  if (fullMemories(run).length > 0 || !usage) return { ...raised(run, "executors"), count: asked.count };
  const peak = executorPeak(run);
  if (findingsOf(run).some(({ kind }) => kind === "spill" || kind === "gc")) {
    const isFull = !peak || peak.heapMiB > asked.heapMiB / 2;
    return { ...asked, heapMiB: asked.heapMiB * (isFull ? 2 : 1) };
  }
  // A run that used all the cores it got may have had fewer than it asked for, as on a laptop.
  const needed = coresNeeded(run, usage);
  const allCores = needed < usage.cores && !isDynamic(usage) ? needed : Infinity;
  const cores = Math.min(asked.cores, Math.max(allCores, Number(usage.conf["spark.task.cpus"] ?? 1)));
  const forShuffles = (2 * sum(usage.stages.map((stage) => stage.shuffledMiB))) / (asked.scratchGiB * 1024);
  const count = Math.min(asked.count, Math.ceil(Math.max(allCores / cores, forShuffles)));
  // Fewer executors each cache more.
  const heapMiB = (peak?.heapMiB ?? 0) + usage.cachedMiB * (asked.count / count - 1);
  const memory = peak ? memoryFor({ ...peak, heapMiB }, asked) : asked;
  return { ...memory, cores, count: heapMiB > asked.heapMiB ? asked.count : count };
}

/** A heap's peak counts garbage, so a full one is no reason for more. Only a finding is. */
function memoryFor(peak: Peak, asked: Size): Omit<Size, "cores"> {
  const withRoom = (MiB: number): number => Math.ceil(MiB / STEP_MIB) * STEP_MIB;
  const heapMiB = Math.min(asked.heapMiB, Math.max(LEAST.heapMiB, withRoom(peak.heapMiB * HEADROOM)));
  const overheadMiB = peak.besideMiB
    ? Math.max(LEAST.overheadMiB, withRoom(peak.besideMiB * HEADROOM_BESIDE))
    : asked.overheadMiB;
  return { heapMiB, overheadMiB: Math.min(overheadMiB, memoryOf(asked) - heapMiB) };
}

/** Nothing says by how much memory fell short, so what ran out doubles, to at least 2 GiB. */
function raised(run: MeasuredRun, role: "driver" | "executors"): Size {
  const { cores, heapMiB, overheadMiB } = run[role];
  const full = fullMemories(run).flatMap((each) => (each.role === role ? each.setting : []));
  const double = (MiB: number, isFull: boolean): number => (isFull ? Math.max(2048, 2 * MiB) : MiB);
  return {
    cores,
    heapMiB: double(heapMiB, full.includes("memory")),
    overheadMiB: double(
      Math.max(overheadMiB, full.length > 0 ? LEAST.overheadMiB : 0),
      full.includes("memoryOverhead"),
    ),
  };
}

/** A pod that a node cannot hold shrinks, and then runs fewer tasks at once, so that each keeps its memory. */
function fitted(wanted: Size, { request, memoryParts }: Pods, { room }: NodePrice, cometMiB = 0): Size {
  const besides = request.memoryMiB - (memoryParts.heap ?? 0) - cometMiB - (memoryParts.overhead ?? 0);
  const whole = Math.min(memoryOf(wanted), room.memoryMiB - besides);
  const scale = whole / memoryOf(wanted);
  const scaled = Math.max(Math.floor(wanted.heapMiB * scale), Math.min(wanted.heapMiB, LEAST.heapMiB));
  const heapMiB = Math.min(scaled, whole - Math.min(wanted.overheadMiB, LEAST.overheadMiB));
  const spareCores = Math.floor((room.milliCpu - request.milliCpu) / 1000);
  return {
    cores: Math.max(1, Math.min(Math.floor(wanted.cores * scale), wanted.cores + spareCores)),
    heapMiB,
    overheadMiB: whole - heapMiB,
  };
}

function forEngine(job: Job, size: Size): Size {
  return engineOf(job) === "comet" ? { ...size, heapMiB: Math.max(size.heapMiB, leastCometMiB(size.cores)) } : size;
}

function largest(sizes: readonly Size[]): Size {
  const most = (key: keyof Size): number => Math.max(...sizes.map((size) => size[key]));
  return { cores: most("cores"), heapMiB: most("heapMiB"), overheadMiB: most("overheadMiB") };
}

function memoryOf({ heapMiB, overheadMiB }: Omit<Size, "cores">): number {
  return heapMiB + overheadMiB;
}

/** Spark counts a part of a core as a whole one, so a job that asks for a part keeps it. */
function settings<T extends Job["driver"]>(
  others: T,
  { cores: whole, heapMiB, overheadMiB }: Size,
): T & NonNullable<Job["driver"]> {
  const cores = others?.cores && Math.ceil(others.cores) === whole ? others.cores : whole;
  const spelt = (MiB: number): string => (MiB % 1024 ? `${MiB}m` : `${MiB / 1024}g`);
  const sizes = { cores, memory: spelt(heapMiB), memoryOverhead: spelt(overheadMiB) };
  // The first spread only sets the order in which they are printed.
  return { ...sizes, ...others, ...sizes };
}
