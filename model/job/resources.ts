import { badProp } from "../errors";
import type { Job } from "./schema";

export type Role = "driver" | "executor";

export interface PodResources {
  /** What the pod requests, which may be a fraction. */
  readonly cores: number;
  /** The job's `memory`. It is all heap, except for the part that `offHeapMiB` gives to Comet. */
  readonly heapMiB: number;
  readonly overheadMiB: number;
  readonly scratchGiB: number;
}

/** A size as Spark or Kubernetes users write it, or NaN. As in Spark, `4G` is 4 GiB, and `512` is 512 MiB. */
export function mebibytes(size: string): number {
  const [, number, unit = "m"] = /^(\d*\.?\d+(?=[kmgt])|\d{3,5}$)(?:([kmgt])i?b?)?$/.exec(size.toLowerCase()) ?? [];
  return Math.ceil(Number(number) * 1024 ** ("kmgt".indexOf(unit) - 1));
}

/** What a job's pods ask for. The manifest states all of it, so that Spark's own defaults never apply. */
export function podResources(job: Job, role: Role): PodResources {
  const {
    cores = 1,
    memory = "2g",
    memoryOverhead,
    scratchGiB = 10,
  } = (role === "driver" ? job.driver : job.executors) ?? {};
  const heapMiB = mebibytes(memory);
  const factor = job.mainClass ? 0.1 : 0.4;
  const overheadMiB = memoryOverhead ? mebibytes(memoryOverhead) : Math.max(384, Math.floor(factor * heapMiB));
  return { cores, heapMiB, overheadMiB, scratchGiB };
}

/** The least `executors.memory` for Comet. Half of it stays heap, of which Spark needs 450 MiB to start. */
export function leastCometMiB(cores: number): number {
  return Math.max(1024, 512 * Math.ceil(cores));
}

export function fitsComet(job: Job): boolean {
  const { cores, heapMiB } = podResources(job, "executor");
  return heapMiB >= leastCometMiB(cores);
}

export function engineOf(job: Job): NonNullable<Job["engine"]> {
  return job.engine ?? (job.program.endsWith(".sql") && fitsComet(job) ? "comet" : "jvm");
}

/** The part of an executor's `memory` that is Comet's, and not heap. */
export function offHeapMiB(job: Job): number {
  return engineOf(job) === "comet" ? Math.floor(podResources(job, "executor").heapMiB / 2) : 0;
}

export function checkEngine(at: string, job: Job): void {
  const large = { ...job, executors: { ...job.executors, ...job.large?.executors } };
  const small = job.engine === "comet" && [job, large].find((sized) => !fitsComet(sized));
  if (!small) return;
  const { cores, heapMiB } = podResources(small, "executor");
  throw badProp(
    at,
    small === job ? "executors.memory" : "large.executors.memory",
    small.executors?.memory ?? `${heapMiB}m`,
    `Comet takes half of it, and needs at least "${leastCometMiB(cores)}m" here; raise it, or set engine to "jvm"`,
  );
}

/** The most executors that a job runs at once. */
export function executorCount(job: Job): number {
  return job.executors?.count ?? 2;
}

/** Spark nodes carry this label, whose value is their group, and a NoSchedule taint with the same key. */
export const GROUP_LABEL = "sparkyard.dev/group";

export function spotTwin(group: string): string {
  return `${group}-spot`;
}

/** The node group that a job's pods select. Spot executors get a twin of the job's group. */
export function groupOf(job: Job, role: Role): string {
  return role === "executor" && job.executors?.spot ? spotTwin(job.nodeGroup) : job.nodeGroup;
}
