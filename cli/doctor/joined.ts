/** What a cluster that the project joins must already have. */
import { DescribeAddonCommand, EKSClient } from "@aws-sdk/client-eks";
import type { V1Deployment, V1Node, V1Taint, V1Toleration } from "@kubernetes/client-node";
import type { Config } from "../../model/config";
import { currentEnvironment, ENVIRONMENT_LABEL, type Environment, scopesOf } from "../../model/environment";
import { type Joiner, joinerOf, otherNodes } from "../../model/joining";
import { clusterName } from "../../model/names";
import type { Fleet } from "../../model/sizing";
import { ARCHITECTURE_LABEL, type OtherNodes } from "../../model/spark/nodes";
import { OPERATOR_VERSION } from "../../model/spark/versions";
import { type AwsAccess, clientSettings, identity, unlessMissing } from "../../runtime/clients/aws";
import { type Kube, resourcePath } from "../../runtime/clients/kube";
import { findCluster } from "../../runtime/deploy/cluster-changes";
import { joinProblems } from "../../runtime/deploy/joining";
import { openCluster } from "../deployed";
import { type Finding, fail, finding, ok, type Verdict, warn, withTimeout } from "./finding";

const CONTROLLER = "app.kubernetes.io/component=controller,app.kubernetes.io/name=spark-operator";
const AGENT = "eks-pod-identity-agent";

interface NodePool {
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly template: {
      readonly metadata?: { readonly labels?: Record<string, string> };
      readonly spec: {
        readonly taints?: V1Taint[];
        readonly requirements?: { key: string; operator: string; values?: string[] }[];
      };
    };
  };
}

/** On a cluster that Sparkyard built, its owner answers for all but the team's admission. */
export async function joinedFindings(aws: AwsAccess, config: Config, fleet: Fleet): Promise<Promise<Finding>[]> {
  const name = clusterName(config);
  const { id: account } = await identity(clientSettings(aws));
  const joiner = joinerOf(config, currentEnvironment(config), fleet, account) as Joiner;
  const admitted = finding("Cluster", async () => {
    const problems = await joinProblems(aws, joiner);
    return problems.length > 0 ? fail(problems.join("\n")) : ok(`${config.name} can join ${name}.`);
  });
  const nodes = otherNodes(config, fleet);
  const kube = nodes && (await openCluster({ config, aws }).catch(() => undefined));
  if (!kube) return [admitted];
  const controllers = kube.list<V1Deployment>(resourcePath("/apis/apps/v1", "deployments")(), { labels: CONTROLLER });
  return [
    admitted,
    finding("Operator", async () => operatorVerdict(await controllers)),
    finding("Namespaces", async () => namespacesVerdict(await controllers, scopesOf(config))),
    finding("Pod Identity", () => podIdentityVerdict(aws, name, kube)),
    finding("Nodes", async () =>
      nodesVerdict(nodes, await kube.list("/api/v1/nodes"), await kube.list("/apis/karpenter.sh/v1/nodepools")),
    ),
  ];
}

export function operatorVerdict(controllers: readonly V1Deployment[]): Verdict {
  const install = `Install version ${OPERATOR_VERSION} of Kubeflow's spark-operator chart, with its webhook.`;
  const [controller] = controllers;
  if (!controller) return fail(`The cluster runs no Spark operator. ${install}`);
  const version = controller.metadata?.labels?.["app.kubernetes.io/version"]?.replace(/^v/, "") ?? "unknown";
  const found = `Version ${version}, in ${controller.metadata?.namespace}`;
  const isBefore = (other: string): boolean => version.localeCompare(other, "en", { numeric: true }) < 0;
  // Jobs choose their nodes and their security settings in pod templates.
  if (isBefore("2.1")) return fail(`${found}, has no pod templates. ${install}`);
  if (!controller.status?.readyReplicas) return fail(`${found}, has no pod that is ready.`);
  const minor = OPERATOR_VERSION.replace(/\d+$/, "");
  return version.startsWith(minor) ? ok(`${found}.`) : warn(`${found}. Sparkyard is tested with ${OPERATOR_VERSION}.`);
}

/** The operator watches the namespaces that it lists and those that its selector matches; with neither, all. */
export function namespacesVerdict(controllers: readonly V1Deployment[], scopes: readonly Environment[]): Verdict {
  if (controllers.length === 0) return warn("Not checked, since there is no operator.");
  const watches = ({ spec }: V1Deployment, { namespace }: Environment): boolean | undefined => {
    const args = spec?.template.spec?.containers[0]?.args ?? [];
    const flag = (name: string): string =>
      args.findLast((arg) => arg.startsWith(`--${name}=`))?.replace(/^[^=]*=|["']/g, "") ?? "";
    const [listed, selector] = [flag("namespaces"), flag("namespace-selector")];
    if (args.includes('--namespaces=""') || listed.split(",").includes(namespace) || selector === ENVIRONMENT_LABEL)
      return true;
    return selector ? undefined : listed === "";
  };
  const unwatched = scopes.filter((env) => !controllers.some((each) => watches(each, env)));
  if (unwatched.length === 0) return ok("The operator watches those of every environment and preview.");
  const isSure = unwatched.some((env) => !env.isPreview && controllers.every((each) => watches(each, env) === false));
  return (isSure ? fail : warn)(
    `The operator ${isSure ? "does" : "may"} not watch ${unwatched.map(({ namespace }) => namespace).join(", ")}, so no job would start there.\n` +
      `In its chart's values, set spark.jobNamespaceSelector to ${ENVIRONMENT_LABEL}, or spark.jobNamespaces to [""] for all.`,
  );
}

async function podIdentityVerdict(aws: AwsAccess, name: string, kube: Kube): Promise<Verdict> {
  const asked = new DescribeAddonCommand({ clusterName: name, addonName: AGENT });
  const installed =
    (await unlessMissing(new EKSClient(clientSettings(aws)).send(asked, withTimeout()))) ??
    (await kube.get(resourcePath("/apis/apps/v1", "daemonsets")("kube-system", AGENT)));
  if (installed) return ok("Its agent is installed.");
  if ((await findCluster(aws, name))?.computeConfig?.enabled) return ok("Auto Mode's nodes have its agent.");
  return fail(
    "The cluster has no Pod Identity agent, so jobs would get no AWS credentials.\n" +
      `Install it: aws eks create-addon --region ${aws.region} --cluster-name ${name} --addon-name ${AGENT}`,
  );
}

/** A node group may have scaled to zero, so finding none is no proof. */
export function nodesVerdict(wanted: OtherNodes, nodes: readonly V1Node[], pools: readonly NodePool[]): Verdict {
  const labels = Object.entries(wanted.nodeSelector);
  const tolerated = (taints: readonly V1Taint[] = []): boolean =>
    taints.every(
      (taint) => taint.effect === "PreferNoSchedule" || wanted.tolerations?.some((each) => tolerates(each, taint)),
    );
  const provides = ({ metadata, spec: { template } }: NodePool, key: string, value: string): boolean => {
    const fixed = { "karpenter.sh/nodepool": metadata.name, ...template.metadata?.labels }[key];
    if (fixed !== undefined) return fixed === value;
    const rules = template.spec.requirements?.filter((rule) => rule.key === key) ?? [];
    // Karpenter itself sets the labels of Kubernetes, and its own.
    if (rules.length === 0) return /(kubernetes\.io|karpenter\.(sh|k8s\.aws))\//.test(key);
    return rules.every(
      ({ operator, values = [] }) => ({ In: values.includes(value), NotIn: !values.includes(value) })[operator] ?? true,
    );
  };
  const labelled = [
    ...pools
      .filter((pool) => labels.every(([key, value]) => provides(pool, key, value)))
      .map(({ metadata, spec }) => ({ name: `The NodePool ${metadata.name}`, taints: spec.template.spec.taints })),
    ...nodes
      .filter(({ metadata }) => labels.every(([key, value]) => metadata?.labels?.[key] === value))
      .map(({ metadata, spec }) => ({ name: `The node ${metadata?.name}`, taints: spec?.taints })),
  ];
  const text = labels.map(([key, value]) => `${key}=${value}`).join(", ");
  const usable = labelled.find(({ taints }) => tolerated(taints));
  if (usable) return ok(`${usable.name} offers ${text}.`);
  const [tainted] = labelled;
  if (tainted) {
    const keys = tainted.taints?.filter((taint) => !tolerated([taint])).map(({ key }) => key);
    return fail(
      `${tainted.name} offers ${text}, but cluster.tolerations does not cover its taints: ${keys?.join(", ")}`,
    );
  }
  return (pools.length > 0 ? fail : warn)(
    `No node and no Karpenter NodePool offers ${text}, so pods will wait unless a node group scales up from zero.\n` +
      `The image is for ${wanted.nodeSelector[ARCHITECTURE_LABEL]}; ${ARCHITECTURE_LABEL} in cluster.nodeSelector changes that.`,
  );
}

function tolerates({ key, operator, value = "", effect }: V1Toleration, taint: V1Taint): boolean {
  const sameValue = operator === "Exists" || value === (taint.value ?? "");
  return (!key || key === taint.key) && (!effect || effect === taint.effect) && sameValue;
}
