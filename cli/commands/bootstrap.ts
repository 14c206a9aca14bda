import { IAMClient, ListOpenIDConnectProvidersCommand } from "@aws-sdk/client-iam";
import type { Command } from "commander";
import type { Config } from "../../model/config";
import { previewData } from "../../model/config/environment-jobs";
import { type Environment, environmentNamed, lastingEnvironments, scopesOf } from "../../model/environment";
import { deployersGroup, GITHUB_ISSUER } from "../../model/names";
import { type AwsAccess, clientSettings } from "../../runtime/clients/aws";
import { adoptUnkeyedState, BOOTSTRAP_STACK, managedResources, statePlace } from "../../runtime/deploy/state";
import { openStateBucket } from "../../runtime/deploy/state-bucket";
import { noteMove, StateStore } from "../../runtime/deploy/state-store";
import { type Deployed, openEnvironment } from "../deployed";
import { example } from "../options";

export function define(command: Command): void {
  command
    .option("--auto-approve", "apply Terraform's plan without asking")
    .addHelpText("after", example("sparkyard bootstrap"))
    .action(bootstrap);
}

async function bootstrap({ autoApprove = false }: { autoApprove?: boolean }): Promise<void> {
  const main = await openEnvironment(environmentNamed("main"));
  const { config, account, aws, s3 } = main;
  // These load cdktf, which --help does without.
  const { checkStateBucket }: typeof import("../../stacks/bootstrap") = require("../../stacks/bootstrap");
  const { applyBootstrap }: typeof import("../bootstrap/apply") = require("../bootstrap/apply");
  checkStateBucket(config, account);
  const place = statePlace(config, account);
  adoptUnkeyedState(place);
  const bucket = await openStateBucket(config, place.root);
  await noteMove(place.root, bucket);

  const created = managedResources(await new StateStore(s3, { ...place, bucket }).remote(BOOTSTRAP_STACK));
  const ownsOidcProvider =
    created.some(({ type }) => type === "aws_iam_openid_connect_provider") ||
    (Boolean(config.github) && !(await hasOidcProvider(aws)));
  const outputs = await applyBootstrap({ config, account, ownsOidcProvider }, autoApprove);
  console.log(`\n${nextSteps(main, bucket, outputs)}`);
}

/** What is left for the user to do, given the bootstrap stack's outputs. */
export function nextSteps(
  { config, account }: Pick<Deployed, "config" | "account">,
  bucket: string,
  outputs: Record<string, string>,
): string {
  const { github, region } = config;
  const state = `State is in ${bucket}.`;
  if (!github)
    return `${state}\n\nFor GitHub Actions, add this and run bootstrap again:\n  github: { repository: "OWNER/NAME" },`;
  const variables = {
    SPARKYARD_REGION: region,
    SPARKYARD_MAIN_ROLE: outputs.main_role,
    SPARKYARD_PREVIEW_ROLE: outputs.preview_role,
  };
  const roleOf = (env: Environment): string | undefined => outputs[`${env.isPreview ? "preview" : env.id}_role`];
  const declared = lastingEnvironments(config).slice(1);
  const data = previewData(config, account).map((uri) => `\n  ${uri}`);
  return [
    state,
    `Outside their own buckets, previews may read${data.length > 0 ? `:${data.join("")}` : " nothing."}`,
    ...admission(config, roleOf),
    "Deploy main once. Then turn the workflows on:" +
      Object.entries(variables)
        .map(([name, value]) => `\n  gh variable set ${name} --body ${value}`)
        .join(""),
    ...(declared.length > 0 ? [environmentSteps(declared, roleOf, github.branch)] : []),
    "GitHub's own runners cannot reach a restricted API. Give the label of one that apiAccess admits:" +
      "\n  gh variable set SPARKYARD_RUNNER --body LABEL",
  ].join("\n\n");
}

type RoleOf = (env: Environment) => string | undefined;

/** Main's deploy lets the roles into a cluster of its own. Into another's, only its owner can. */
function admission(config: Config, roleOf: RoleOf): string[] {
  const { name, cluster, region } = config;
  if (!cluster) return [];
  const scopes = scopesOf(config);
  const lines = scopes.map((env) => {
    if (!cluster.nodeSelector) {
      const list = env.isPreview ? "previewRoles" : env.isMain ? "roles" : `environments.${env.id}.roles`;
      return `teams.${name}.${list}: ${roleOf(env)}`;
    }
    return `aws eks create-access-entry --region ${region} --cluster-name ${cluster.name} --principal-arn ${roleOf(env)} --kubernetes-groups ${deployersGroup(config, env)}`;
  });
  const rights = cluster.watcher
    ? "Main's role installs the watcher, so it must also be an administrator of the cluster."
    : "Those groups have no rights until the owner grants them, or you set cluster.watcher.";
  return [
    [`The owner of ${cluster.name} must admit these roles:`, ...lines].join("\n  ") +
      (cluster.nodeSelector ? `\n${rights}` : ""),
  ];
}

/** Any branch's workflow may name a GitHub environment, until that is limited to one branch. */
function environmentSteps(declared: readonly Environment[], roleOf: RoleOf, branch: string): string {
  const commands = declared.flatMap((env) => {
    const api = `repos/{owner}/{repo}/environments/${env.name}`;
    return [
      `gh api -X PUT '${api}' -F 'deployment_branch_policy[protected_branches]=false' -F 'deployment_branch_policy[custom_branch_policies]=true'`,
      `gh api '${api}/deployment-branch-policies' -f name=${branch}`,
      `gh variable set SPARKYARD_ROLE --env ${env.name} --body ${roleOf(env)}`,
    ];
  });
  return [
    `To deploy these before main, give each a GitHub environment that only ${branch} may use:`,
    ...commands,
    `gh variable set SPARKYARD_ENVIRONMENTS --body '${JSON.stringify(declared.map(({ name }) => name))}'`,
  ].join("\n  ");
}

async function hasOidcProvider(aws: AwsAccess): Promise<boolean> {
  const found = await new IAMClient(clientSettings(aws)).send(new ListOpenIDConnectProvidersCommand({}));
  return (found.OpenIDConnectProviderList ?? []).some(({ Arn }) => Arn?.endsWith(`/${GITHUB_ISSUER}`));
}
