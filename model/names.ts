/** Every name that one stack, step or command must find without asking another. `account` may be a Terraform token. */
import type { Config } from "./config";
import { settingsFor, type Tenant } from "./config/environments";
import { sha256 } from "./digest";
import { type Environment, type Naming, PREVIEW_PREFIX } from "./environment";

/** What tells one deployment from another. */
export type Project = Pick<Config, "name" | "region">;

/** Joins plain strings, and where that is too long, ends it with a digest so that names stay distinct. */
export function nameFor(parts: readonly string[], limit: number): string {
  const full = parts.join("-");
  return full.length <= limit ? full : `${full.slice(0, limit - 13)}-${sha256(full).slice(0, 12)}`;
}

export function clusterName({ name, cluster }: Pick<Config, "name" | "cluster">): string {
  return cluster?.name ?? name;
}

export function bucketName(config: Project & Tenant, env: Environment, account: string): string {
  const { name } = settingsFor(config, env).bucket;
  if (name) return name;
  const ownsCluster = env.isMain && !config.cluster;
  return ownsCluster ? `spark-ml-demo-${account}-${config.region}` : previewBucketName(config, env.id, account);
}

/** Also the default for every other environment but the main of a cluster's owner. */
export function previewBucketName({ name, region }: Project, id: string, account: string): string {
  return `${nameFor([name, id, region], 50)}-${account}`;
}

/** Matches the name of every preview's bucket. */
export function anyPreviewBucket(project: Pick<Config, "name">, account: string): string {
  return `${previewsPrefix(project)}*-${account}`;
}

/** Starts the name of every preview's bucket, role and policy, even a shortened one, and of nothing else. */
export function previewsPrefix({ name }: Pick<Config, "name">): string {
  return `${name}-${PREVIEW_PREFIX}`;
}

export function stateBucketName(config: Project & Pick<Config, "stateBucket">, account: string): string {
  return config.stateBucket || `${nameFor([config.name, "state", config.region], 50)}-${account}`;
}

export const SHARED_STACKS = { cluster: "cluster", platform: "platform" } as const;

export function ownStacks({ id }: Environment): { readonly storage: string; readonly jobs: string } {
  return { storage: `${id}-storage`, jobs: `${id}-jobs` };
}

export function repositoryName(config: Config, env: Environment): string {
  return `${config.name}/${env.id}`;
}

/** IAM is global, so the region is part of a role's name. */
export function roleName(config: Config, purpose: string): string {
  return nameFor([config.name, purpose, config.region], 64);
}

export function sparkRoleName(config: Config, env: Environment): string {
  return roleName(config, `${env.id}-spark`);
}

/** Where roles and policies live. Either part may be a Terraform token. */
export interface IamAccount {
  readonly partition: string;
  readonly id: string;
}

/** The ARN of one of Sparkyard's roles or policies. */
export function iamArn(kind: "role" | "policy", { partition, id }: IamAccount, path: string, name: string): string {
  return `arn:${partition}:iam::${id}:${kind}${path}${name}`;
}

/** The ARN of something that `bootstrap` creates for an environment. */
export function ciArn(
  config: Config,
  env: Environment,
  account: IamAccount,
  what: Exclude<CiName, "boundedPath">,
): string {
  return iamArn(what === "boundary" ? "policy" : "role", account, config.rolePath, ciNames(config, env)[what]);
}

/** The ARN of the role that GitHub's workflows deploy an environment with. */
export function deployRoleArn(config: Config, env: Environment, account: IamAccount): string {
  return ciArn(config, env, account, "deployRole");
}

/** The ARN of the role of an environment's jobs. */
export function sparkRoleArn(config: Config, env: Environment, account: IamAccount): string {
  const confined = confinement(config, env);
  if (confined === "fixed role") return ciArn(config, env, account, "fixedSparkRole");
  const path = confined ? ciNames(config, env).boundedPath : config.rolePath;
  return iamArn("role", account, path, sparkRoleName(config, env));
}

/**
 * What keeps a workflow from granting its jobs more than `bootstrap` allowed. Only the one that deploys shared stacks
 * is free. An IAM role can have only one permissions boundary. If the company requires its own, ours cannot be
 * attached, so the jobs use a role that `bootstrap` made.
 */
export function confinement(config: Config, env: Environment): "boundary" | "fixed role" | undefined {
  if (!config.github || sharedStacksOf(config, env).length > 0) return undefined;
  return config.permissionsBoundary ? "fixed role" : "boundary";
}

type CiName = "deployRole" | "fixedSparkRole" | "boundary" | "boundedPath";

/**
 * What `bootstrap` creates for an environment; all previews share theirs. Only roles within the boundary have
 * `boundedPath` as their IAM path.
 */
export function ciNames(config: Config, env: Environment): Record<CiName, string> {
  const scope = scopeOf(env);
  return {
    deployRole: roleName(config, `ci-${scope}`),
    fixedSparkRole: roleName(config, env.isPreview ? "previews-spark" : `${scope}-jobs`),
    boundary: roleName(config, env.isPreview ? "boundary" : `${scope}-boundary`),
    boundedPath: `${config.rolePath}${config.name}-${scope}/`,
  };
}

/** Rights are given for one environment that lasts, or for all previews. */
export function scopeOf(env: Environment): string {
  return env.isPreview ? "previews" : env.id;
}

/** The Kubernetes group that may deploy an environment. */
export function deployersGroup({ name, cluster }: Naming, env: Environment): string {
  return ["sparkyard", ...(cluster ? [name] : []), scopeOf(env)].join(":");
}

/** The ClusterRole that a namespace binds to that group. A binding cannot change its role, so the name stays. */
export function memberRole({ name, cluster }: Config): string {
  return cluster?.watcher ? `${name}--member` : "sparkyard-preview-member";
}

/** The prefixes that Sparkyard itself uses in an environment's bucket. */
export const OWN_PREFIX = "sparkyard";
export const PROGRAMS_PREFIX = `${OWN_PREFIX}/programs`;
export const INPUTS_PREFIX = `${OWN_PREFIX}/inputs`;
export const EVENT_LOGS_PREFIX = `${OWN_PREFIX}/event-logs`;
export const RUNS_PREFIX = `${OWN_PREFIX}/runs`;

/** In a preview's bucket: its branch, and an empty object that `preview deploy` rewrites. */
export const PREVIEW_RECORD = `${OWN_PREFIX}/preview.json`;
export const PREVIEW_TOUCHED = `${OWN_PREFIX}/preview-deployed`;

/** On main's namespace: the deployed config's cost, for pull requests to compare with. */
export const COST_ANNOTATION = "sparkyard.dev/cost";

export const HISTORY_SERVER = { namespace: "sparkyard-history", name: "spark-history-server", port: 18080 } as const;

export const WATCHER = { namespace: "sparkyard-watcher", name: "sparkyard-watcher" } as const;

/** The namespace of the watcher that looks after a project's runs. */
export function watcherNamespace({ name, cluster }: Pick<Config, "name" | "cluster">): string {
  return cluster?.watcher ? `${name}--watcher` : WATCHER.namespace;
}

export function programKeys(digest: string): { readonly launcher: string; readonly bundle: string } {
  return { launcher: `${PROGRAMS_PREFIX}/${digest}/launch.py`, bundle: `${PROGRAMS_PREFIX}/${digest}/bundle.zip` };
}

export const GITHUB_ISSUER = "token.actions.githubusercontent.com";

/** The stacks that an environment deploys. */
export function stacksOf(config: Config, env: Environment): string[] {
  return [...Object.values(ownStacks(env)), ...sharedStacksOf(config, env)];
}

/** Main deploys what all environments share. On another's cluster that is the watcher at most. */
export function sharedStacksOf({ cluster }: Config, env: Environment): string[] {
  if (!env.isMain) return [];
  if (cluster) return cluster.watcher ? [SHARED_STACKS.platform] : [];
  return Object.values(SHARED_STACKS);
}
