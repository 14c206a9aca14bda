/** Who shares a cluster, and where the watcher takes the records and alerts of each. */
import type { Config } from "./config";
import type { Principal } from "./config/company";
import { settingsFor, type Team, type Tenant } from "./config/environments";
import {
  type Environment,
  environmentWithId,
  lastingEnvironments,
  namespacePrefix,
  PREVIEW_PREFIX,
  scopesOf,
} from "./environment";
import { bucketName, deployersGroup, type Project, previewBucketName } from "./names";

/** The project itself, then each team that it admits. */
export function tenantsOf(config: Config): (Project & Tenant)[] {
  const { name: cluster, region } = config;
  const teams = Object.entries(config.teams).map(([name, team]) => ({
    ...team,
    name,
    region,
    cluster: { name: cluster },
  }));
  return [config, ...teams];
}

/** A Kubernetes group, and the namespaces that it may deploy to. */
export interface DeployScope {
  readonly group: string;
  /** One name, or a prefix and `*`. */
  readonly namespace: string;
  /** What comes before the environment's id in that name. */
  readonly prefix: string;
  /** The project's name, if it has joined the cluster. */
  readonly team?: string;
}

/** The owner's main has none, since only administrators deploy it. */
export function deployScopes(config: Config): DeployScope[] {
  return tenantsOf(config).flatMap((tenant) =>
    scopesOf(tenant)
      .filter((env) => tenant.cluster || !env.isMain)
      .map((env) => ({
        group: deployersGroup(tenant, env),
        namespace: env.namespace,
        prefix: namespacePrefix(tenant),
        team: tenant.cluster && tenant.name,
      })),
  );
}

/** Each role of a team, with the groups that it is in. */
export function teamRoles(name: string, team: Team): { role: Principal; groups: string[] }[] {
  const naming = { name, cluster: {}, environments: team.environments };
  const scopes = scopesOf(naming).map((env) => ({
    roles: (env.isPreview ? team.previewRoles : team.environments[env.id]?.roles) ?? [],
    group: deployersGroup(naming, env),
  }));
  return [
    ...team.roles.map((role) => ({ role, groups: scopes.map(({ group }) => group) })),
    ...scopes.flatMap(({ roles, group }) => roles.map((role) => ({ role, groups: [group] }))),
  ];
}

/** Where the runs of one namespace go. */
export interface Route {
  readonly project: string;
  readonly env: Environment;
  readonly bucket: string;
  readonly topic?: string;
  /** The keys of the bucket and of the topic. */
  readonly bucketKey?: string;
  readonly topicKey?: string;
}

/** What the watcher knows of namespaces. All of it comes from the config of whoever installed it. */
export interface Routing extends Project {
  readonly accountId: string;
  /** The environments that last, but for the main of the cluster's owner. */
  readonly routes?: readonly Route[];
}

export function routesOf(config: Config, account: string): Route[] {
  return tenantsOf(config).flatMap((tenant) =>
    lastingEnvironments(tenant)
      .filter((env) => tenant.cluster || !env.isMain)
      .map((env) => {
        const { bucket, alerts } = settingsFor(tenant, env);
        const keys = { bucketKey: bucket.kmsKey, topicKey: alerts?.kmsKey };
        return { project: tenant.name, env, bucket: bucketName(tenant, env, account), topic: alerts?.topic, ...keys };
      }),
  );
}

/**
 * A namespace's route follows from its name alone, since whoever deploys there decides what its objects say.
 * - `"trusted"`: only the cluster's administrators deploy there, so a run's own settings may name its bucket.
 * - `"ignored"`: it is not this watcher's to look after.
 */
export function routeOf(routing: Routing, namespace: string): Route | "trusted" | "ignored" {
  const { name, region, accountId, routes = [] } = routing;
  const listed = routes.find(({ env }) => env.namespace === namespace);
  if (listed) return listed;
  const joined = routes.filter(({ env }) => env.isMain).map(({ project }) => ({ name: project, cluster: {} }));
  const ownsCluster = !joined.some((each) => each.name === name);
  for (const project of [...joined, ...(ownsCluster ? [{ name }] : [])]) {
    const prefix = namespacePrefix(project);
    if (!namespace.startsWith(prefix + PREVIEW_PREFIX)) continue;
    const id = namespace.slice(prefix.length);
    const bucket = previewBucketName({ name: project.name, region }, id, accountId);
    return { project: project.name, env: environmentWithId(id, id, project), bucket };
  }
  return ownsCluster ? "trusted" : "ignored";
}
