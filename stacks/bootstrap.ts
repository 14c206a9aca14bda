import { IamOpenidConnectProvider } from "@cdktf/provider-aws/lib/iam-openid-connect-provider";
import { IamPolicy } from "@cdktf/provider-aws/lib/iam-policy";
import { TerraformOutput } from "cdktf";
import type { Construct } from "constructs";
import { boundaryStatements, deployerStatements } from "../constructs/iam/deploy-policy";
import { podTrust } from "../constructs/iam/pod-identity";
import { policyJson, type Statement } from "../constructs/iam/policy";
import { iamPath, pack, Role } from "../constructs/iam/role";
import { DataBucket } from "../constructs/storage/bucket";
import type { Config } from "../model/config";
import { previewData } from "../model/config/environment-jobs";
import { type Environment, environmentNamed, scopesOf } from "../model/environment";
import { badProp, UserError } from "../model/errors";
import { bucketName, ciNames, clusterName, confinement, GITHUB_ISSUER, scopeOf, stateBucketName } from "../model/names";
import { isS3, parseS3 } from "../model/s3-uri";
import { planFleet } from "../model/sizing";
import { SERVICE_ACCOUNT } from "../model/spark/manifest";
import { BOOTSTRAP_STACK } from "../runtime/deploy/state";
import { SparkyardStack } from "./base";

const AUDIENCE = "sts.amazonaws.com";

/** A deploy waits for its jobs, for as long as GitHub lets a workflow's job run by default. */
const SESSION_SECONDS = 6 * 3600;

export interface BootstrapProps {
  readonly config: Config;
  readonly account: string;
  /** An account has one provider for GitHub, which something else may have created. */
  readonly ownsOidcProvider: boolean;
}

export function checkStateBucket(config: Config, account: string): void {
  const name = stateBucketName(config, account);
  if (config.stateBucket === false)
    throw badProp("config", "stateBucket", false, "bootstrap keeps state in S3, so remove the setting");
  const shared = previewData(config, account).some((uri) => isS3(uri) && parseS3(uri).bucket === name);
  if (shared || name === bucketName(config, environmentNamed("main"), account))
    throw badProp("config", "stateBucket", name, "jobs read that bucket, so give the state its own");
}

/** The state bucket's settings and, where the config names a repository, the roles that its workflows assume. */
export class BootstrapStack extends SparkyardStack {
  constructor(scope: Construct, { config, account, ownsOidcProvider }: BootstrapProps) {
    const name = stateBucketName(config, account);
    super(scope, BOOTSTRAP_STACK, {
      config: { ...config, stateBucket: name },
      env: environmentNamed("main", config),
      fleet: planFleet(config),
      stateDir: "",
    });
    checkStateBucket(config, account);
    // It exists before Terraform starts, since this stack's own state is in it.
    new DataBucket(this, "state", { name }).bucket.importFrom(name);
    if (config.github) this.addRoles(config, config.github, ownsOidcProvider);
  }

  private addRoles(config: Config, github: NonNullable<Config["github"]>, ownsOidcProvider: boolean): void {
    const provider = ownsOidcProvider
      ? new IamOpenidConnectProvider(this, "github", { url: `https://${GITHUB_ISSUER}`, clientIdList: [AUDIENCE] }).arn
      : this.account.iamArn(`oidc-provider/${GITHUB_ISSUER}`);
    for (const env of scopesOf(config)) {
      const id = env.isPreview ? "preview" : env.id;
      const lasting = env.isMain ? `ref:refs/heads/${github.branch}` : `environment:${env.name}`;
      const isConfined = Boolean(confinement(config, env));
      const { role } = new Role(this, env.isMain || env.isPreview ? id : `deploy-${id}`, {
        name: ciNames(config, env).deployRole,
        trust: githubTrust(provider, github.repository, env.isPreview ? "pull_request" : lasting),
        ...(isConfined
          ? { statements: deployerStatements(config, env, this.account) }
          : { awsPolicies: ["AdministratorAccess"] }),
      });
      role.maxSessionDuration = SESSION_SECONDS;
      new TerraformOutput(this, `${id}_role`, { value: role.arn });
      if (isConfined) this.limitJobs(config, env);
    }
  }

  private limitJobs(config: Config, env: Environment): void {
    const names = ciNames(config, env);
    const limits = boundaryStatements(config, env, this.account);
    if (confinement(config, env) === "fixed role") {
      const pods = { clusterName: clusterName(config), namespace: env.namespace, serviceAccount: SERVICE_ACCOUNT };
      new Role(this, `${scopeOf(env)}-spark`, {
        name: names.fixedSparkRole,
        trust: podTrust(this, pods),
        statements: limits,
      });
      return;
    }
    if (pack(limits).length > 1) {
      if (!env.isPreview)
        throw new UserError(`What the jobs of ${env.name} use must fit one IAM policy; let them share input folders`);
      const remedy = "the places that previews read must fit one IAM policy; list a few folders that hold them";
      throw badProp("config", "github.previewData", config.github?.previewData, remedy);
    }
    const id = env.isPreview ? "boundary" : `${env.id}-boundary`;
    new IamPolicy(this, id, { name: names.boundary, path: iamPath(this), policy: policyJson(limits) });
  }
}

/** In tokens for repositories created since mid-2026, GitHub follows the owner and the name with `@` and their ids. */
function githubTrust(provider: string, repository: string, event: string): Statement {
  const spellings = repository.includes("@") ? [repository] : [repository, `${repository.replace("/", "@*/")}@*`];
  return {
    Effect: "Allow",
    Principal: { Federated: provider },
    Action: ["sts:AssumeRoleWithWebIdentity"],
    Condition: {
      StringEquals: { [`${GITHUB_ISSUER}:aud`]: AUDIENCE },
      StringLike: { [`${GITHUB_ISSUER}:sub`]: spellings.map((spelling) => `repo:${spelling}:${event}`) },
    },
  };
}
