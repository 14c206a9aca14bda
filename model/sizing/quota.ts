import { badProp } from "../errors";
import type { Job } from "../job";
import { type Dimension, sum } from "./amounts";
import { bothRoles, type Demand, demandOf } from "./demand";
import { peak } from "./peak";
import { quantity } from "./quantity";

/** A namespace's limits on requests, as Kubernetes quantities. */
export interface Quota {
  readonly cpu: string;
  readonly memory: string;
  readonly pods: string;
}

/**
 * The jobs' peak, plus a second driver for each running job. Pods count against a quota while they terminate, and a
 * refused driver fails its job, whereas Spark asks again for a refused executor.
 */
export function quotaLimit(demands: readonly Demand[], d: Dimension): number {
  return (
    peak(demands, (demand) => sum(bothRoles(demand).map((pods) => pods.count * pods.request[d]))) +
    peak(demands, ({ driver }) => driver.request[d])
  );
}

export function quotaFor(demands: readonly Demand[]): Quota {
  const limit = (d: Dimension): number => quotaLimit(demands, d);
  const milliCpu = limit("milliCpu");
  const memoryMiB = limit("memoryMiB");
  return {
    cpu: milliCpu % 1000 ? `${milliCpu}m` : String(milliCpu / 1000),
    memory: memoryMiB % 1024 ? `${memoryMiB}Mi` : `${memoryMiB / 1024}Gi`,
    pods: String(limit("pods")),
  };
}

/** Throws if the quota cannot hold the job's driver and one executor, for which the job would wait for ever. */
export function checkQuota(job: Job, quota: Quota): void {
  const { driver, executor } = demandOf(job);
  const limits = [
    { key: "cpu", dimension: "milliCpu", unit: "m", limit: quantity("quota", "cpu", quota.cpu, "m") },
    { key: "memory", dimension: "memoryMiB", unit: "Mi", limit: quantity("quota", "memory", quota.memory, "Mi") },
    { key: "pods", dimension: "pods", unit: "", limit: Number(quota.pods) },
  ] as const;
  for (const { key, dimension, unit, limit } of limits) {
    const needed = driver.request[dimension] + executor.request[dimension];
    if (needed <= limit) continue;
    const remedy = `its driver and one executor need ${needed}${unit}, so raise the quota or ask for less`;
    throw badProp(`job ${job.name}`, `its namespace's quota.${key}`, quota[key], remedy);
  }
}
