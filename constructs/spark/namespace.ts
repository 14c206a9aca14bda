import { NamespaceV1 } from "@cdktf/provider-kubernetes/lib/namespace-v1";
import { NetworkPolicyV1 } from "@cdktf/provider-kubernetes/lib/network-policy-v1";
import { ResourceQuotaV1 } from "@cdktf/provider-kubernetes/lib/resource-quota-v1";
import { RoleBindingV1 } from "@cdktf/provider-kubernetes/lib/role-binding-v1";
import { RoleV1 } from "@cdktf/provider-kubernetes/lib/role-v1";
import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { ENVIRONMENT_LABEL } from "../../model/environment";
import { badProp } from "../../model/errors";
import { WATCHER } from "../../model/names";
import type { Quota } from "../../model/sizing";
import type { ExistingCluster } from "../eks/existing-cluster";
import { SPARK_API_GROUPS } from "../platform/cluster-role";
import { literal } from "../terraform/literal";
import { RBAC, SparkServiceAccount } from "./service-account";

export const POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce";
export const RESTRICTED_PODS = { [POD_SECURITY_LABEL]: "restricted" };

/** What the watcher does to start a pipeline's next job, and to note how far the pipeline has come. */
export const START_PIPELINES = [
  { apiGroups: SPARK_API_GROUPS, resources: ["sparkapplications"], verbs: ["create"] },
  { apiGroups: SPARK_API_GROUPS, resources: ["scheduledsparkapplications/status"], verbs: ["patch"] },
  { apiGroups: [""], resources: ["configmaps"], verbs: ["list", "create", "patch", "delete"] },
];

export interface SparkNamespaceProps {
  readonly name: string;

  /**
   * If given, the namespace also creates its `spark` service account, and its jobs need no `cluster` or
   * `serviceAccount`.
   * @default none
   */
  readonly cluster?: ExistingCluster;

  /**
   * The value of the label by which the operator finds the namespace.
   * @default the namespace's name
   */
  readonly environment?: string;

  /** @default none but Sparkyard's own */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * The namespace of the watcher that may start the jobs of pipelines here, or `false` for none.
   * @default "sparkyard-watcher"
   */
  readonly watcher?: string | false;

  /** @default none */
  readonly annotations?: Readonly<Record<string, string>>;

  /**
   * The most that its pods may request at once.
   * @default no limit
   */
  readonly quota?: Quota;

  /**
   * A Kubernetes group, and the ClusterRole to bind it to in this namespace only.
   * @default none
   */
  readonly deployers?: { readonly group: string; readonly clusterRole: string };
}

/**
 * A namespace for Spark jobs. Its pods must meet the `restricted` Pod Security Standard, and accept no traffic from
 * other namespaces.
 *
 * @example
 * const team = new SparkNamespace(stack, "team", { cluster, name: "churn" });
 * new SparkJob(stack, "churn", { job, namespace: team, bucket, image });
 */
export class SparkNamespace extends Construct {
  readonly name: string;
  readonly cluster?: ExistingCluster;
  readonly quota?: Quota;
  readonly namespace: NamespaceV1;
  /** Depend on these to start pods only once the limits hold. */
  readonly ready: readonly ITerraformDependable[];
  private readonly account?: SparkServiceAccount;

  constructor(scope: Construct, id: string, props: SparkNamespaceProps) {
    super(scope, id);
    const {
      name,
      cluster,
      environment = name,
      labels,
      annotations,
      quota,
      deployers,
      watcher = WATCHER.namespace,
    } = props;
    this.name = name;
    this.cluster = cluster;
    this.quota = quota;
    this.namespace = new NamespaceV1(this, "namespace", {
      metadata: {
        name,
        labels: { ...literal(labels), ...RESTRICTED_PODS, [ENVIRONMENT_LABEL]: environment },
        annotations: literal(annotations),
      },
    });
    const metadata = { name: "sparkyard", namespace: this.namespace.metadata.name };
    const access =
      deployers &&
      new RoleBindingV1(this, "deployers", {
        metadata,
        roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: deployers.clusterRole },
        subject: [{ apiGroup: RBAC, kind: "Group", name: deployers.group }],
      });
    const isolation = new NetworkPolicyV1(this, "isolation", {
      metadata,
      spec: { podSelector: {}, policyTypes: ["Ingress"], ingress: [{ from: [{ podSelector: {} }] }] },
      dependsOn: access && [access],
    });
    const hard = quota && { "requests.cpu": quota.cpu, "requests.memory": quota.memory, pods: quota.pods };
    this.ready = [
      isolation,
      ...(hard ? [new ResourceQuotaV1(this, "quota", { metadata, spec: { hard } })] : []),
      ...(watcher ? [this.admitWatcher(watcher, isolation)] : []),
    ];
    this.account = cluster && new SparkServiceAccount(this, "spark", { cluster, namespace: this });
  }

  private admitWatcher(namespace: string, after: ITerraformDependable): RoleBindingV1 {
    const metadata = { name: WATCHER.name, namespace: this.namespace.metadata.name };
    const role = new RoleV1(this, "watcher-role", { metadata, rule: START_PIPELINES, dependsOn: [after] });
    return new RoleBindingV1(this, "watcher-binding", {
      metadata,
      roleRef: { apiGroup: RBAC, kind: "Role", name: role.metadata.name },
      subject: [{ kind: "ServiceAccount", name: WATCHER.name, namespace }],
    });
  }

  /** The account that the namespace's jobs run as. */
  get serviceAccount(): SparkServiceAccount {
    if (this.account) return this.account;
    const remedy = "give it one, so that it makes a service account, or give its jobs a SparkServiceAccount of yours";
    throw badProp(this.node.path, "cluster", undefined, remedy);
  }
}
