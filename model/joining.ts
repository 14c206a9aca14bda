/** What a cluster's platform offers, what an environment needs of it, and where the two differ. */
import type { Config } from "./config";
import type { Team } from "./config/environments";
import type { Environment } from "./environment";
import { withProfile } from "./job";
import { clusterName, sharedStacksOf, watcherNamespace } from "./names";
import { mapValues } from "./objects";
import type { Architecture, Fleet } from "./sizing";
import { type Amounts, fitCount } from "./sizing/amounts";
import { bothRoles, demandOf } from "./sizing/demand";
import { groupsOf } from "./sizing/groups";
import { ARCHITECTURE_LABEL, type OtherNodes } from "./spark/nodes";
import { type Route, routesOf } from "./tenants";

/** On the watcher's namespace, which every deployer may read: `Served`, as JSON. */
export const SERVED_ANNOTATION = "sparkyard.dev/serves";

export interface Served {
  readonly routes: readonly Route[];
  readonly architecture: Architecture;
  /** What each team is admitted with, and what a node of each of its groups offers. */
  readonly teams: Readonly<Record<string, { readonly quota: Team["quota"]; readonly rooms: Record<string, Amounts> }>>;
}

export function servedBy(config: Config, { architecture }: Fleet, account: string): Served {
  const teams = mapValues(config.teams, ({ quota, nodeGroups }) => {
    const groups = groupsOf(config).filter(({ name }) => nodeGroups.includes(name));
    return { quota, rooms: Object.fromEntries(groups.map(({ name, room }) => [name, room])) };
  });
  return { routes: routesOf(config, account), architecture, teams };
}

/** An environment that another deploy's platform must serve. */
export interface Joiner {
  readonly project: string;
  readonly cluster: string;
  /** `own` for a declared environment of the cluster's owner, and `other` on a cluster that Sparkyard did not build. */
  readonly kind: "own" | "team" | "other";
  /** The namespace of the watcher that it counts on, unless this deploy installs that or there is none. */
  readonly watcher?: string;
  /** Absent for a preview. */
  readonly route?: Route;
  /** Whether it has alerts or pipelines, and no watcher. */
  readonly lacksWatcher: boolean;
  readonly architecture: Architecture;
  readonly quota: Team["quota"];
  readonly pods: readonly { readonly job: string; readonly group: string; readonly request: Amounts }[];
}

/** Nothing for the main and the previews of a cluster's owner, which its platform always serves. */
export function joinerOf(config: Config, env: Environment, fleet: Fleet, account: string): Joiner | undefined {
  const { cluster } = config;
  if (!cluster && (env.isMain || env.isPreview)) return undefined;
  const { jobs = config.jobs, profile = env.isPreview ? "small" : config.profile } = config.environments[env.id] ?? {};
  const route = routesOf(config, account).find((each) => each.env.id === env.id);
  const isWatched = !cluster?.nodeSelector || cluster.watcher;
  const hasPipeline = jobs.some(({ schedule }) => schedule?.pipeline?.after.length);
  return {
    project: config.name,
    cluster: clusterName(config),
    kind: cluster?.nodeSelector ? "other" : cluster ? "team" : "own",
    watcher: isWatched && sharedStacksOf(config, env).length === 0 ? watcherNamespace(config) : undefined,
    route,
    lacksWatcher: !isWatched && Boolean(route && (route.topic || hasPipeline)),
    architecture: fleet.architecture,
    quota: fleet.totalQuota,
    pods: jobs.flatMap((job) =>
      bothRoles(demandOf(withProfile(job, profile))).map(({ group, request }) => ({ job: job.name, group, request })),
    ),
  };
}

/** Where pods go on a cluster that Sparkyard did not build. They always ask for the image's architecture. */
export function otherNodes({ cluster }: Config, { architecture }: Fleet): OtherNodes | undefined {
  if (!cluster?.nodeSelector) return undefined;
  const { nodeSelector, spotSelector, tolerations } = cluster;
  return { nodeSelector: { ...nodeSelector, [ARCHITECTURE_LABEL]: architecture }, spotSelector, tolerations };
}

/** Why the environment cannot be deployed to a cluster. `served` is what the watcher that it counts on says. */
export function joiningProblems(joiner: Joiner, isSparkyards: boolean, served?: Served): string[] {
  const { project, cluster, kind, route } = joiner;
  if (kind === "team" && !isSparkyards)
    return [
      `Sparkyard did not build the cluster ${cluster}, so it has no node groups of ours. Give the labels of the nodes for Spark in cluster.nodeSelector, or {} for any node.`,
    ];
  if (kind === "other" && isSparkyards)
    return [
      `Sparkyard built the cluster ${cluster}, so its owner provides the nodes and the watcher. Give only its name in cluster.`,
    ];
  if (joiner.lacksWatcher)
    return ["Alerts and pipelines need a watcher, and none looks after this project. Set cluster.watcher to true."];
  if (!joiner.watcher) return [];
  const listed = served?.routes.find(({ env }) => env.namespace === route?.env.namespace);
  if (kind !== "team") {
    const isKnown = served && (!route || listed);
    return isKnown
      ? []
      : ["The platform does not know this environment yet. Deploy main first, with SPARKYARD_ENV unset."];
  }
  const ask = `Ask the owner of the cluster ${cluster} to`;
  const team = served?.teams[project];
  if (!served || !team) {
    const entry = `teams: { "${project}": { roles: ["YOUR ROLE'S ARN"], quota: ${quotaText(joiner.quota)} } }`;
    return [`${project} is not admitted. ${ask} add this to their config, and deploy: ${entry}`];
  }
  const at = `teams.${project}${route && !route.env.isMain ? `.environments.${route.env.id}` : ""}`;
  const misfits = joiner.pods.filter(
    ({ group, request }) => !team.rooms[group] || !fitCount(team.rooms[group], request),
  );
  const problems = [
    served.architecture !== joiner.architecture &&
      `The nodes of ${cluster} are ${served.architecture}, and this image would be ${joiner.architecture}. Give the owner's instance types in nodeGroups.`,
    (joiner.quota.cpu > team.quota.cpu || joiner.quota.memoryGiB > team.quota.memoryGiB) &&
      `The environments and previews of ${project} need ${quotaText(joiner.quota)}, and it is admitted with ${quotaText(team.quota)}. ${ask} raise teams.${project}.quota, or lower concurrentPreviews or the jobs' sizes.`,
    ...misfits.map(({ job, group }) =>
      team.rooms[group]
        ? `A pod of the job ${job} is larger than the nodes of ${group}. Make it smaller, or choose another nodeGroup.`
        : `The job ${job} needs the node group ${group}. ${ask} add it to teams.${project}.nodeGroups.`,
    ),
    route &&
      (!listed || destinationsText(listed) !== destinationsText(route)) &&
      `The watcher would not use this environment's bucket and topic. ${ask} give ${at} these settings, and no other bucket or alerts: ${destinationsText(route)}`,
  ];
  return [...new Set(problems.filter((problem) => typeof problem === "string"))];
}

export function quotaText({ cpu, memoryGiB }: Team["quota"]): string {
  return `{ cpu: ${cpu}, memoryGiB: ${memoryGiB} }`;
}

function destinationsText({ bucket, bucketKey, topic, topicKey }: Route): string {
  return JSON.stringify({ bucket: { name: bucket, kmsKey: bucketKey }, alerts: topic && { topic, kmsKey: topicKey } });
}
