import { type Amounts, amounts, DIMENSIONS, fitCount, sum } from "./amounts";
import { bothRoles, type Demand, type Pods } from "./demand";
import { peak } from "./peak";

/**
 * The nodes that a job needs by itself, for each role's group. The driver binds first, and executors of the same
 * group fill the rest of its node. Infinite when a pod fits no node.
 */
export function nodesAlone(
  { driver, executor }: Demand,
  driverRoom: Amounts,
  executorRoom: Amounts,
): { driver: number; executor: number } {
  const left = amounts((d) => driverRoom[d] - driver.request[d]);
  const beside = driver.group === executor.group ? fitCount(left, executor.request) : 0;
  const rest = Math.max(0, executor.count - beside);
  return {
    driver: fitCount(driverRoom, driver.request) ? 1 : Infinity,
    executor: rest && Math.ceil(rest / fitCount(executorRoom, executor.request)),
  };
}

/** An environment's jobs in run order, and how many such environments run at once. */
export interface Load {
  readonly demands: readonly Demand[];
  readonly copies: number;
}

/**
 * A number of nodes on which every pod of the group binds, in any order and wherever the scheduler puts the others.
 *
 * A pod waits only if every node is too full for it. Each pod is weighed by its share of the least use that shuts out
 * the largest request, so the pods on a node that is too full weigh at least 1. One node more than the other pods'
 * total weight therefore always has room. For pods of one size this is exactly pods ÷ pods per node, rounded up.
 */
export function nodesInAnyOrder(group: string, room: Amounts, loads: readonly Load[]): number {
  const inGroup = (demand: Demand): Pods[] => bothRoles(demand).filter((pods) => pods.group === group);
  const requests = loads.flatMap((load) => load.demands.flatMap(inGroup)).map((pods) => pods.request);
  if (requests.length === 0) return 0;
  const tooFull = amounts((d) => {
    const sizes = requests.map((request) => request[d]);
    const step = sizes.reduce(gcd);
    return step ? (Math.floor((room[d] - Math.max(...sizes)) / step) + 1) * step : Infinity;
  });
  const weight = (request: Amounts): number => Math.min(1, Math.max(...DIMENSIONS.map((d) => request[d] / tooFull[d])));
  const jobWeight = (demand: Demand): number => sum(inGroup(demand).map((pods) => pods.count * weight(pods.request)));
  const total = sum(loads.map(({ demands, copies }) => copies * peak(demands, jobWeight)));
  const roundingSlack = 1e-9;
  return Math.floor(total - Math.min(...requests.map(weight)) + roundingSlack) + 1;
}

/**
 * A number of nodes on which pods of unknown sizes all bind while their requests are within a quota. A node is added
 * only for a pod that fits no other, so any two nodes together hold more than one node's CPU or memory.
 */
export function nodesForQuota({ cpu, memoryGiB }: { cpu: number; memoryGiB: number }, room: Amounts): number {
  return Math.ceil(2 * ((cpu * 1000) / room.milliCpu + (memoryGiB * 1024) / room.memoryMiB));
}

function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b);
}
