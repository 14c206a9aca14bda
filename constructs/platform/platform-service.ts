import {
  DeploymentV1,
  type DeploymentV1SpecTemplateSpecContainer,
  type DeploymentV1SpecTemplateSpecToleration,
  type DeploymentV1SpecTemplateSpecVolume,
} from "@cdktf/provider-kubernetes/lib/deployment-v1";
import { NamespaceV1 } from "@cdktf/provider-kubernetes/lib/namespace-v1";
import { NetworkPolicyV1 } from "@cdktf/provider-kubernetes/lib/network-policy-v1";
import { ServiceAccountV1 } from "@cdktf/provider-kubernetes/lib/service-account-v1";
import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { SPARK_UID } from "../../model/spark/manifest";
import { PodIdentity } from "../iam/pod-identity";
import type { Statement } from "../iam/policy";
import { RESTRICTED_PODS } from "../spark/namespace";
import { literal } from "../terraform/literal";
import { type ClusterProps, orderAfter } from "../terraform/references";

export interface ServiceProps extends ClusterProps {
  /** @default `<cluster>-<namespace>-<service account>-<region>`, shortened to fit */
  readonly roleName?: string;
}

interface ServicePod {
  readonly container: Omit<DeploymentV1SpecTemplateSpecContainer, "name" | "securityContext">;
  /** Whether it talks to the Kubernetes API. */
  readonly usesApi: boolean;
  readonly volume?: DeploymentV1SpecTemplateSpecVolume[];
  readonly tolerations?: DeploymentV1SpecTemplateSpecToleration[];
  readonly dependsOn?: ITerraformDependable[];
}

/** One pod of Sparkyard's own, in a namespace of its own with an IAM role. No other pod can connect to it. */
export abstract class PlatformService extends Construct {
  readonly identity: PodIdentity;
  protected readonly metadata: { readonly name: string; readonly namespace: string };
  private readonly account: ServiceAccountV1;
  private readonly isolation: NetworkPolicyV1;

  constructor(
    scope: Construct,
    id: string,
    { cluster, clusterName, roleName }: ServiceProps,
    { name, namespace, annotations }: { name: string; namespace: string; annotations?: Record<string, string> },
    statements: readonly Statement[],
  ) {
    super(scope, id);
    const home = new NamespaceV1(this, "namespace", {
      metadata: { name: namespace, labels: RESTRICTED_PODS, annotations },
      dependsOn: orderAfter(this, cluster),
    });
    const metadata = { name, namespace: home.metadata.name };
    this.metadata = metadata;
    // A forwarded port is not affected.
    this.isolation = new NetworkPolicyV1(this, "isolation", {
      metadata,
      spec: { podSelector: {}, policyTypes: ["Ingress"] },
    });
    this.account = new ServiceAccountV1(this, "account", { metadata });
    this.identity = new PodIdentity(this, "identity", {
      cluster,
      clusterName,
      namespace,
      serviceAccount: name,
      roleName,
      statements,
    });
  }

  protected deploy({ container, usesApi, volume, tolerations, dependsOn = [] }: ServicePod): DeploymentV1 {
    const { metadata } = this;
    const labels = { "app.kubernetes.io/name": metadata.name };
    const securityContext = {
      allowPrivilegeEscalation: false,
      runAsNonRoot: true,
      capabilities: { drop: ["ALL"] },
      readOnlyRootFilesystem: true,
    };
    return new DeploymentV1(this, "deployment", {
      metadata,
      spec: {
        selector: { matchLabels: labels },
        // Never two at once.
        strategy: { type: "Recreate" },
        template: {
          metadata: { labels },
          spec: {
            serviceAccountName: this.account.metadata.name,
            automountServiceAccountToken: usesApi,
            securityContext: {
              runAsNonRoot: true,
              runAsUser: String(SPARK_UID),
              seccompProfile: { type: "RuntimeDefault" },
            },
            container: [{ ...container, name: metadata.name, securityContext }],
            volume,
            toleration: literal(tolerations),
          },
        },
      },
      // On provider 2.38, a create that times out while waiting blocks every later apply.
      waitForRollout: false,
      dependsOn: [this.identity.ready, this.isolation, ...dependsOn],
    });
  }
}
