import { Aspects } from "cdktf";
import type { Construct } from "constructs";
import type { Config } from "../model/config";
import { namedAccount } from "../model/config/company";
import { jobsFor, previewRefusals } from "../model/config/environment-jobs";
import { awsRefusals, newClusterRefusals } from "../model/config/refusals";
import { currentEnvironment, environmentNamed } from "../model/environment";
import { checkOutputs } from "../model/job/output";
import { bucketName } from "../model/names";
import { planFleet } from "../model/sizing";
import { currentSandbox, type SandboxTarget } from "../runtime/deploy/sandbox-target";
import { localStateDir, statePlace } from "../runtime/deploy/state";
import type { StackProps } from "./base";
import { beforeTerraform, UNKNOWN_ACCOUNT } from "./before-terraform";
import { ClusterStack } from "./cluster";
import { JobsStack } from "./jobs";
import { PlatformStack, WatcherStack } from "./platform";
import { adaptToSandbox, sandboxConfig } from "./sandbox";
import { StorageStack } from "./storage";

export interface StacksOptions {
  /**
   * `main`, a key of the config's `environments`, or a branch name for its preview.
   * @default SPARKYARD_ENV, or "main"
   */
  readonly environment?: string;

  /**
   * The sandbox to deploy into, or `false` for AWS.
   * @default the sandbox that this process runs in, if any
   */
  readonly sandbox?: SandboxTarget | false;
}

export interface Stacks {
  readonly storage: StorageStack;
  /** Present, like `platform`, only in main of a project that builds its own cluster. */
  readonly cluster?: ClusterStack;
  readonly platform?: PlatformStack;
  /** Present only in main of a project that sets `cluster.watcher`. */
  readonly watcher?: WatcherStack;
  readonly jobs: JobsStack;
}

/**
 * Adds one environment's stacks to a cdktf app. Before Terraform runs, `app.synth()` creates the state bucket if
 * needed.
 */
export function addStacks(app: Construct, given: Config, options: StacksOptions = {}): Stacks {
  const { sandbox = currentSandbox(), environment } = options;
  const env = environment === undefined ? currentEnvironment(given) : environmentNamed(environment, given);
  const place = statePlace(given, namedAccount(given) ?? UNKNOWN_ACCOUNT, sandbox || false);
  // A sandbox has no roles for GitHub until `bootstrap` has run in it.
  const github = sandbox && !place.bucket ? undefined : given.github;
  const config = { ...(sandbox ? sandboxConfig(given, sandbox) : given), stateBucket: place.bucket, github };
  checkOutputs(jobsFor(config, env, "account"), bucketName(config, env, "account"));
  const ownsCluster = env.isMain && !config.cluster;
  const refusals = [...(sandbox ? [] : awsRefusals(config, env)), ...(env.isPreview ? previewRefusals(given) : [])];
  const props: StackProps = {
    config,
    env,
    fleet: planFleet(config),
    stateDir: localStateDir(place),
    refusals,
    newClusterRefusals: sandbox || !ownsCluster ? undefined : newClusterRefusals(config),
  };
  const stacks: Stacks = {
    storage: new StorageStack(app, props),
    ...(ownsCluster && { cluster: new ClusterStack(app, props), platform: new PlatformStack(app, props) }),
    ...(env.isMain && config.cluster?.watcher && { watcher: new WatcherStack(app, props) }),
    jobs: new JobsStack(app, props),
  };
  // The first stack checks the cluster too, but a deploy can leave that stack out.
  stacks.cluster?.addPreflight({ protects: [stacks.cluster.node.id] });
  // One chain, because cdktf can crash when a stack fails beside a running one.
  const chain = Object.values(stacks);
  for (const [i, stack] of chain.slice(1).entries()) stack.addDependency(chain[i]);
  if (sandbox) adaptToSandbox(app, sandbox);
  // An aspect runs in `app.synth()`, and the first stack's runs before any stack is written.
  Aspects.of(stacks.storage).add({
    visit(node: Construct): void {
      const bucket = node === stacks.storage && beforeTerraform(given, env, place);
      if (bucket) for (const stack of chain) stack.addOverride("terraform.backend.s3.bucket", bucket);
    },
  });
  return stacks;
}
