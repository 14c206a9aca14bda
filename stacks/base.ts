import { AwsProvider } from "@cdktf/provider-aws/lib/provider";
import { ExternalProvider } from "@cdktf/provider-external/lib/provider";
import { LocalBackend, S3Backend, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import type { ImageChoice } from "../constructs/storage/image";
import { Account } from "../constructs/terraform/account";
import { literal } from "../constructs/terraform/literal";
import { DestroyGuard, Gate, Probe } from "../constructs/terraform/steps";
import type { Config } from "../model/config";
import { ENVIRONMENT_TAG, type Environment, PROJECT_TAG } from "../model/environment";
import { bucketName, repositoryName } from "../model/names";
import type { Fleet } from "../model/sizing";
import { SESSION_NAME } from "../runtime/clients/aws";
import { sharerOf } from "../runtime/deploy/dependents";
import type { ProbeRequest } from "../runtime/deploy/registry";
import { stateKey, statePath } from "../runtime/deploy/state";

export interface StackProps {
  readonly config: Config;
  readonly env: Environment;
  /** The result of `planFleet(config)`. */
  readonly fleet: Fleet;
  /** The folder for Terraform's state, if the config keeps it on this machine. */
  readonly stateDir: string;

  /**
   * Error messages that stop a deploy, but not a synth or a destroy.
   * @default none
   */
  readonly refusals?: readonly string[];

  /**
   * Error messages that stop a deploy only if the cluster does not exist yet.
   * @default none
   */
  readonly newClusterRefusals?: readonly string[];
}

/** What every Sparkyard stack has: its state, the AWS and external providers, and its environment's names. */
export abstract class SparkyardStack extends TerraformStack {
  readonly aws: AwsProvider;
  protected readonly account: Account;
  /** Those of every resource. */
  protected readonly tags: Readonly<Record<string, string>>;
  protected readonly bucketName: string;
  protected readonly imageChoice: ImageChoice;

  constructor(scope: Construct, id: string, { config, env, fleet, stateDir }: StackProps) {
    super(scope, id);
    const { region, stateBucket: bucket } = config;
    const allowedAccountIds = config.account ? [config.account] : undefined;
    const assumeRole = config.assumeRole ? { roleArn: config.assumeRole, sessionName: SESSION_NAME } : undefined;
    if (bucket) {
      const settings = { bucket, region, key: stateKey(config, id), encrypt: true, allowedAccountIds, assumeRole };
      new S3Backend(this, settings).addOverride("use_lockfile", true);
    } else {
      new LocalBackend(this, { path: statePath(stateDir, id) });
    }
    this.tags = {
      ...config.tags,
      ...config.environments[env.id]?.tags,
      [PROJECT_TAG]: config.name,
      [ENVIRONMENT_TAG]: env.id,
    };
    this.aws = new AwsProvider(this, "aws", {
      region,
      allowedAccountIds,
      assumeRole: assumeRole && [assumeRole],
      defaultTags: [{ tags: literal(this.tags) }],
    });
    new ExternalProvider(this, "external");
    this.account = new Account(this, config);
    this.bucketName = bucketName(config, env, this.account.id);
    this.imageChoice = {
      repository: repositoryName(config, env),
      settings: config.image,
      architecture: fleet.architecture,
    };
  }

  /** Checks that each plan of the stack must pass. The gate's state records what needs no trial plan again. */
  addPreflight(checks: Partial<ProbeRequest<"preflight">>): void {
    const request = { aws: this.account.access, bucket: this.bucketName, jobs: [], known: [], protects: [], ...checks };
    const probe = new Probe(this, "preflight-probe", "preflight", request);
    new Gate(this, "preflight", probe).addOverride("input", probe.answer("passed"));
  }

  /** Refuses to destroy the stack while another environment or team needs it. */
  protected keepForOthers(config: Config): void {
    new DestroyGuard(this, "previews-guard", "no-previews", sharerOf(config));
  }
}
