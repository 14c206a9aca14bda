import type { Job } from "../job";

/**
 * An upper bound on the total weight of the jobs that can run at once. Each takes over what the jobs upstream of it
 * have finished with, the latest first, and adds only the rest. Jobs must come in run order.
 *
 * A job of a pipeline takes over nothing: the next night, a backfill or a deploy may be running the jobs before it. It
 * counts once, because the watcher and the operator start no run of a job while another is going.
 */
export function peak<T extends { readonly job: Pick<Job, "name" | "after" | "schedule"> }>(
  items: readonly T[],
  weigh: (item: T) => number,
): number {
  const earlier: { job: T["job"]; spare: number }[] = [];
  let total = 0;
  for (const item of items) {
    const weight = weigh(item);
    const upstream = new Set(item.job.schedule ? [] : item.job.after);
    let needed = weight;
    for (const other of earlier) {
      if (!upstream.has(other.job.name)) continue;
      for (const name of other.job.after) upstream.add(name);
      const taken = Math.min(needed, other.spare);
      other.spare -= taken;
      needed -= taken;
    }
    total += needed;
    earlier.unshift({ job: item.job, spare: weight });
  }
  return total;
}
