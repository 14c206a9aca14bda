/** Who shares a cluster, and where the watcher takes the records and alerts of each. */
import type { Config } from "./config";
import { settingsFor, type Tenant } from "./config/environments";
import {
  type Environment,
  environmentWithId,
  lastingEnvironments,
  namespacePrefix,
  PREVIEW_PREFIX,
} from "./environment";
import { bucketName, type Project, previewBucketName } from "./names";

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

/** Where the runs of one namespace go. */
export interface Route {
  readonly project: string;
  readonly env: Environment;
  readonly bucket: string;
  readonly topic?: string;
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
      .map((env) => ({
        project: tenant.name,
        env,
        bucket: bucketName(tenant, env, account),
        topic: settingsFor(tenant, env).alerts?.topic,
      })),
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
