import { Construct } from "constructs";
import { type Mirror, mirrored } from "../../model/config/mirror";
import { platformRequests } from "../../model/sizing/platform";
import { PodIdentity } from "../iam/pod-identity";
import { allow } from "../iam/policy";
import { Account } from "../terraform/account";
import { clusterNameOf } from "../terraform/references";
import { Chart } from "./chart";
import type { ServiceProps } from "./platform-service";

const NAME = "cluster-autoscaler";
const NAMESPACE = "kube-system";

/** AWS lets none of these be limited to particular resources. */
const DESCRIBE = [
  "autoscaling:DescribeAutoScalingGroups",
  "autoscaling:DescribeAutoScalingInstances",
  "autoscaling:DescribeLaunchConfigurations",
  "autoscaling:DescribeScalingActivities",
  "autoscaling:DescribeTags",
  "ec2:DescribeImages",
  "ec2:DescribeInstanceTypes",
  "ec2:DescribeLaunchTemplateVersions",
  "ec2:GetInstanceTypesFromInstanceRequirements",
];

/** The newest Kubernetes for which the autoscaler's image is known to exist. One appears weeks after EKS offers a version. */
const NEWEST_RELEASE = "1.36";

export interface ClusterAutoscalerProps extends ServiceProps {
  /** The cluster's minor version. The autoscaler uses the matching release, or the newest that Sparkyard knows. */
  readonly kubernetesVersion: string;

  /** @default none */
  readonly mirror?: Mirror;
}

/**
 * Cluster Autoscaler, with a role that can resize this cluster's node groups and no others.
 *
 * @example
 * new ClusterAutoscaler(this, "autoscaler", { cluster, kubernetesVersion: "1.36" });
 */
export class ClusterAutoscaler extends Construct {
  readonly identity: PodIdentity;
  readonly release: Chart;

  constructor(scope: Construct, id: string, props: ClusterAutoscalerProps) {
    super(scope, id);
    const { cluster, roleName, kubernetesVersion, mirror } = props;
    const clusterName = clusterNameOf(this, props);
    const isTooNew = kubernetesVersion.localeCompare(NEWEST_RELEASE, "en", { numeric: true }) > 0;
    const account = Account.of(this);
    this.identity = new PodIdentity(this, "identity", {
      cluster,
      clusterName,
      namespace: NAMESPACE,
      serviceAccount: NAME,
      roleName,
      statements: [
        allow(DESCRIBE, ["*"]),
        allow(["eks:DescribeNodegroup"], [account.arn("eks", `nodegroup/${clusterName}/*`)]),
        allow(
          ["autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup"],
          [account.arn("autoscaling", "autoScalingGroup:*:autoScalingGroupName/eks-*")],
          { StringEquals: { [`aws:ResourceTag/k8s.io/cluster-autoscaler/${clusterName}`]: "owned" } },
        ),
      ],
    });
    this.release = new Chart(this, "release", {
      name: NAME,
      repository: mirror?.charts ?? "https://kubernetes.github.io/autoscaler",
      version: "9.59.0",
      namespace: NAMESPACE,
      values: {
        autoDiscovery: { clusterName },
        awsRegion: account.region,
        image: {
          repository: mirrored("registry.k8s.io/autoscaling/cluster-autoscaler", mirror),
          tag: `v${isTooNew ? NEWEST_RELEASE : kubernetesVersion}.0`,
        },
        rbac: { serviceAccount: { name: NAME } },
        resources: { requests: platformRequests("autoscaler") },
        extraArgs: { "scale-down-unneeded-time": "2m", "scale-down-delay-after-add": "5m" },
      },
      dependsOn: [this.identity.ready],
    });
  }
}
