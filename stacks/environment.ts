/** How an environment's namespace and role differ between main, a declared environment, a preview and a team. */
import type { SparkNamespaceProps } from "../constructs/spark/namespace";
import type { SparkServiceAccountProps } from "../constructs/spark/service-account";
import { TEAM_LABEL } from "../model/environment";
import {
  COST_ANNOTATION,
  ciArn,
  ciNames,
  confinement,
  deployersGroup,
  type IamAccount,
  memberRole,
  sparkRoleArn,
  sparkRoleName,
  watcherNamespace,
} from "../model/names";
import { costSummary } from "../model/sizing/cost";
import type { StackProps } from "./base";

export function namespaceProps({ config, env, fleet }: StackProps): SparkNamespaceProps {
  const { name, cluster } = config;
  const hasPlatform = !cluster?.nodeSelector || cluster.watcher;
  const forAdministrators = env.isMain && !cluster;
  return {
    name: env.namespace,
    environment: env.id,
    quota: env.isPreview ? fleet.previewQuota : (fleet.environments[env.id] ?? fleet).quota,
    labels: cluster && { [TEAM_LABEL]: name },
    annotations: env.isMain ? { [COST_ANNOTATION]: JSON.stringify(costSummary(fleet)) } : undefined,
    watcher: hasPlatform && !env.isPreview && watcherNamespace(config),
    ...(hasPlatform &&
      !forAdministrators && { deployers: { group: deployersGroup(config, env), clusterRole: memberRole(config) } }),
  };
}

export function roleProps(
  { config, env }: StackProps,
  account: IamAccount,
): Pick<SparkServiceAccountProps, "roleName" | "boundary" | "existingRoleArn"> {
  const confined = confinement(config, env);
  return {
    roleName: sparkRoleName(config, env),
    ...(confined === "boundary" && {
      boundary: { arn: ciArn(config, env, account, "boundary"), path: ciNames(config, env).boundedPath },
    }),
    ...(confined === "fixed role" && { existingRoleArn: sparkRoleArn(config, env, account) }),
  };
}
