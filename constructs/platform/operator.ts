import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { type Mirror, mirrored } from "../../model/config/mirror";
import { ENVIRONMENT_LABEL } from "../../model/environment";
import { merge } from "../../model/objects";
import { PLATFORM_PODS, platformRequests } from "../../model/sizing/platform";
import { OPERATOR_VERSION } from "../../model/spark/versions";
import { orderAfter } from "../terraform/references";
import { Chart } from "./chart";

export interface SparkOperatorProps {
  /**
   * The `SparkCluster` or `ExistingCluster` that must exist before the operator is installed.
   * @default none
   */
  readonly cluster?: { readonly name: string };

  /**
   * Helm values to merge over Sparkyard's own.
   * @default none
   */
  readonly values?: object;

  /** @default none */
  readonly mirror?: Mirror;

  /** @default none */
  readonly dependsOn?: ITerraformDependable[];
}

/**
 * Kubeflow's Spark operator, which watches every `SparkNamespace`. Put jobs in a later stack, because Terraform needs
 * the operator's CRDs to plan them.
 *
 * @example
 * new SparkOperator(this, "operator", { cluster, values: { controller: { logLevel: "debug" } } });
 */
export class SparkOperator extends Construct {
  readonly release: Chart;

  constructor(scope: Construct, id: string, { cluster, values, mirror, dependsOn = [] }: SparkOperatorProps = {}) {
    super(scope, id);
    const image = { registry: mirrored("ghcr.io", mirror) };
    const ours = {
      image,
      // Helm never upgrades CRDs by itself.
      hook: { upgradeCrd: true, image },
      controller: {
        // Each worker starts a JVM for spark-submit. With all four busy, the controller peaks near 1.1 GiB.
        workers: 4,
        resources: { requests: platformRequests("controller") },
        uiService: { enable: false },
      },
      // No run and no executor can start unless one of these answers. Both serve; the leader only publishes the CA.
      webhook: {
        enable: true,
        port: 9443,
        replicas: PLATFORM_PODS.webhook.count,
        podDisruptionBudget: { enable: true, minAvailable: 1 },
        topologySpreadConstraints: [
          { maxSkew: 1, topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "ScheduleAnyway" },
        ],
        resources: { requests: platformRequests("webhook") },
      },
      // The list must be empty for the selector to count. Each namespace brings its own service account and Role.
      spark: {
        jobNamespaces: [],
        jobNamespaceSelector: ENVIRONMENT_LABEL,
        serviceAccount: { create: false },
        rbac: { create: false },
      },
      prometheus: { podMonitor: { create: false } },
    };
    this.release = new Chart(this, "release", {
      name: "spark-operator",
      repository: mirror?.charts ?? "https://kubeflow.github.io/spark-operator",
      version: OPERATOR_VERSION,
      namespace: "sparkyard-operator",
      values: merge(ours, values),
      dependsOn: [...dependsOn, ...orderAfter(this, cluster)],
    });
  }
}
