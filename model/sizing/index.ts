import type { Config } from "../config";
import type { Team } from "../config/environments";
import { badProp } from "../errors";
import { type Job, type Profile, withProfile } from "../job";
import { runOnce } from "../job/pipeline";
import { mapValues } from "../objects";
import { type Dimension, sum } from "./amounts";
import { type Architecture, catalogue } from "./catalogue";
import { type IdleCost, idleCost } from "./cost";
import { bothRoles, type Demand, demandOf } from "./demand";
import { requireFit } from "./fit";
import { type Group, groupsOf, systemType } from "./groups";
import { type Alternatives, alternativesTo, type JobPlan, planJob } from "./job-plan";
import { BASE_DISK_GIB } from "./node";
import { type Load, nodesForQuota, nodesInAnyOrder } from "./packing";
import { peak } from "./peak";
import { requirePlatformFit } from "./platform";
import { type Quota, quotaFor, quotaLimit } from "./quota";

export { type Architecture, hasNvme, type InstanceType, instanceType, PRICES } from "./catalogue";
export type { JobPlan, PodPlan, Quote } from "./job-plan";
export type { Quota } from "./quota";

export interface NodeGroupPlan {
  readonly name: string;
  readonly instanceTypes: string[];
  readonly spot: boolean;
  readonly architecture: Architecture;
  /** Enough for the environments, previews and teams that can run at once, however the scheduler places their pods. */
  readonly maxNodes: number;
  /** The EBS root volume. */
  readonly diskGiB: number;
  /** Whether every type has instance storage, which then holds the kubelet's data. */
  readonly localNvme: boolean;
  /** The ephemeral storage that pods may request on one node. */
  readonly scratchGiB: number;
  /** An index into the cluster's subnets. */
  readonly zone: number;
}

/** EC2 limits the two kinds apart. The system nodes are among the on-demand ones. */
export interface Vcpus {
  readonly onDemand: number;
  readonly spot: number;
}

export interface EnvironmentPlan {
  readonly profile: Profile;
  readonly jobs: JobPlan[];
  readonly quota: Quota;
}

export interface Fleet {
  readonly architecture: Architecture;
  readonly system: { readonly instanceType: string; readonly count: number; readonly diskGiB: number };
  readonly groups: NodeGroupPlan[];
  readonly jobs: JobPlan[];
  /** For the main environment's namespace. */
  readonly quota: Quota;
  /** For each preview's namespace. */
  readonly previewQuota: Quota;
  /** The declared ones, by name. */
  readonly environments: Readonly<Record<string, EnvironmentPlan>>;
  /** The quotas of main, the declared environments and `concurrentPreviews` previews together. */
  readonly totalQuota: { readonly cpu: number; readonly memoryGiB: number };
  /** Dollars per month. */
  readonly idle: IdleCost;
  /** With the jobs of main and the declared environments at their peak, each on the nodes of its own plan. */
  readonly vcpus: Vcpus;
  /** With every group at its maximum. */
  readonly maxVcpus: Vcpus;
}

/** Sizes and prices the cluster for a config. Throws a `UserError` when a job could not be scheduled. */
export function planFleet(config: Config): Fleet {
  const types = catalogue(config.instanceTypes);
  const possible = new Map(groupsOf(config).map((group) => [group.name, group]));
  const named = (name: string): Group => possible.get(name) as Group;
  const system = systemType(config, [...possible.values()]);
  if (!config.cluster) requirePlatformFit(system, config.systemNodes.count, "config");

  const loadOf = (jobs: readonly Job[], profile: Profile, copies = 1): Load & { profile: Profile } => {
    requireKnownGroups(config, jobs);
    return { demands: jobs.map((job) => demandOf(withProfile(job, profile))), copies, profile };
  };
  const main = loadOf(config.jobs, config.profile);
  const declared = mapValues(config.environments, (env) =>
    loadOf(env.jobs ?? config.jobs, env.profile ?? config.profile),
  );
  const preview = loadOf(runOnce(config.jobs), "small", config.concurrentPreviews);
  const lasting = [main, ...Object.values(declared)];
  const loads = preview.copies ? [...lasting, preview] : lasting;

  const used = new Set(teamGroups(config, [...possible.keys()]));
  for (const { demands, profile } of loads) {
    for (const demand of demands) {
      for (const pods of bothRoles(demand)) {
        requireFit(demand, pods, named(pods.group), types, profile);
        used.add(pods.group);
      }
    }
  }

  const groups = [...possible.values()].filter((group) => !group.spot || used.has(group.name));
  const alternatives = new Map(groups.map((group) => [group.name, alternativesTo(group, types)]));
  const planOf = (demand: Demand): JobPlan => {
    const [onDemand, executors] = [named(demand.driver.group), named(demand.executor.group)];
    return planJob(demand, onDemand, executors, alternatives.get(onDemand.name) as Alternatives);
  };
  const atPeak = (nodes: (plan: JobPlan) => number): number =>
    sum(
      lasting.map(({ demands }) => peak(demands, (each) => nodes(planOf(each)) * named(each.driver.group).type.vcpus)),
    );
  const plans = groups.map((group) => planGroup(group, loads, Object.values(config.teams)));
  const total = (d: Dimension): number => sum(loads.map(({ demands, copies }) => copies * quotaLimit(demands, d)));

  const systemVcpus = config.cluster ? 0 : config.systemNodes.count * system.vcpus;
  const atMaximum = (spot: boolean): number =>
    sum(plans.filter((plan) => plan.spot === spot).map((plan) => plan.maxNodes * named(plan.name).type.vcpus));
  return {
    architecture: system.architecture,
    system: { instanceType: system.name, count: config.systemNodes.count, diskGiB: BASE_DISK_GIB },
    groups: plans,
    jobs: main.demands.map(planOf),
    quota: quotaFor(main.demands),
    previewQuota: quotaFor(preview.demands),
    environments: mapValues(declared, ({ demands, profile }) => ({
      profile,
      jobs: demands.map(planOf),
      quota: quotaFor(demands),
    })),
    totalQuota: { cpu: Math.ceil(total("milliCpu") / 1000), memoryGiB: Math.ceil(total("memoryMiB") / 1024) },
    idle: idleCost(config, system),
    vcpus: {
      onDemand: systemVcpus + atPeak((plan) => plan.nodes - plan.spotNodes),
      spot: atPeak((plan) => plan.spotNodes),
    },
    maxVcpus: { onDemand: systemVcpus + atMaximum(false), spot: atMaximum(true) },
  };
}

function teamGroups({ teams }: Config, known: readonly string[]): string[] {
  return Object.entries(teams).flatMap(([name, { nodeGroups }]) => {
    if (nodeGroups.every((group) => known.includes(group))) return nodeGroups;
    throw badProp("config", `teams.${name}.nodeGroups`, nodeGroups, `choose from ${known.join(", ")}`);
  });
}

function requireKnownGroups({ nodeGroups }: Config, jobs: readonly Job[]): void {
  const names = Object.keys(nodeGroups);
  const lost = jobs.find((job) => !names.includes(job.nodeGroup));
  if (!lost) return;
  const remedy = `add it to the config's nodeGroups${names.length ? `, or choose from ${names.join(", ")}` : ""}`;
  throw badProp(`job ${lost.name}`, "nodeGroup", lost.nodeGroup, remedy);
}

function planGroup(group: Group, loads: readonly Load[], teams: readonly Team[]): NodeGroupPlan {
  const quotas = teams.filter(({ nodeGroups }) => nodeGroups.includes(group.name)).map(({ quota }) => quota);
  const forTeams = sum(quotas.map((quota) => nodesForQuota(quota, group.room)));
  return {
    name: group.name,
    instanceTypes: group.types.map((type) => type.name),
    spot: group.spot,
    architecture: group.type.architecture,
    maxNodes: Math.max(1, nodesInAnyOrder(group.name, group.room, loads) + forTeams),
    diskGiB: group.diskGiB,
    localNvme: group.localNvme,
    scratchGiB: group.room.scratchMiB / 1024,
    zone: group.settings.zone,
  };
}
