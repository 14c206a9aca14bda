import { AutoscalingGroupTagA } from "@cdktf/provider-aws/lib/autoscaling-group-tag";
import type { EksCluster } from "@cdktf/provider-aws/lib/eks-cluster";
import { EksNodeGroup } from "@cdktf/provider-aws/lib/eks-node-group";
import { LaunchTemplate } from "@cdktf/provider-aws/lib/launch-template";
import { dependable, type ITerraformDependable, type TerraformResource, Token } from "cdktf";
import { Construct } from "constructs";
import type { DescribedTypes } from "../../model/config/nodes";
import { badProp } from "../../model/errors";
import type { Job } from "../../model/job";
import { GROUP_LABEL } from "../../model/job/resources";
import { type Architecture, catalogue, type InstanceType, instanceType } from "../../model/sizing/catalogue";
import { bothRoles, demandOf } from "../../model/sizing/demand";
import { requireFit } from "../../model/sizing/fit";
import type { Group } from "../../model/sizing/groups";
import { nodesOf } from "../../model/sizing/node";
import type { Role } from "../iam/role";
import { Account } from "../terraform/account";
import { literal } from "../terraform/literal";
import { Step } from "../terraform/steps";

const AMI_TYPES: Record<Architecture, string> = { arm64: "AL2023_ARM_64_STANDARD", amd64: "AL2023_x86_64_STANDARD" };

const TAGGED = ["instance", "volume", "network-interface"];

/** Has the node stripe its instance storage and keep the kubelet's data there. EKS merges it with its own user data. */
const NVME_USER_DATA = `MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="//"

--//
Content-Type: application/node.eks.aws

apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  instance:
    localStorage:
      strategy: RAID0

--//--
`;

/** What a node group needs of its cluster. `SparkCluster` is one. */
export interface NodeHost {
  readonly name: string;
  readonly cluster: Pick<EksCluster, "name" | "version">;
  readonly amiRelease?: string;
  readonly subnetIds: readonly string[];
  readonly nodeRole: Role;
  /** Created before any node, and destroyed after the last. */
  readonly beforeNodes: readonly ITerraformDependable[];
  /** Waits for every node group, whenever that is added. */
  readonly afterNodes?: TerraformResource;
}

export interface NodeShape {
  /**
   * The types that the group may launch, all of one architecture.
   * @default ["r6g.xlarge"]
   */
  readonly instanceTypes?: readonly string[];

  /**
   * Descriptions of instance types that Sparkyard does not know.
   * @default none
   */
  readonly describedTypes?: DescribedTypes;

  /**
   * Each node's EBS volume; shuffle spills land here unless the type has local NVMe.
   * @default 100
   */
  readonly diskGiB?: number;

  /**
   * For the instances, their volumes and their network interfaces, which a provider's default tags do not reach.
   * @default none
   */
  readonly tags?: Readonly<Record<string, string>>;
}

export interface GravitonNodesProps extends NodeShape {
  readonly cluster: NodeHost;

  /** The group's name, which jobs give as their `nodeGroup`. */
  readonly name: string;

  /** The most nodes that the group may grow to. */
  readonly maxNodes: number;

  /**
   * Keep `maxNodes` running across all zones, open to any pod. Otherwise the group is for Spark and scales from zero.
   * @default false
   */
  readonly alwaysOn?: boolean;

  /**
   * Use Spot instances.
   * @default false
   */
  readonly spot?: boolean;

  /**
   * The index of the one subnet that Spark nodes use, so that no shuffle crosses zones.
   * @default 0
   */
  readonly zone?: number;

  /**
   * The disk space that pods may request on a node. The autoscaler needs to be told this to grow the group from zero.
   * @default 80% of the disk
   */
  readonly scratchGiB?: number;
}

/**
 * A managed node group on AL2023. Its pods cannot reach the instance's role, and its disks are encrypted.
 *
 * @example
 * new GravitonNodes(this, "nodes", { cluster, name: "spark", instanceTypes: ["r7g.2xlarge"], maxNodes: 10 });
 */
export class GravitonNodes extends Construct {
  readonly template: LaunchTemplate;
  readonly group: EksNodeGroup;
  readonly clusterName: string;
  private readonly plan: Group;
  private readonly knownTypes: readonly InstanceType[];

  constructor(scope: Construct, id: string, props: GravitonNodesProps) {
    super(scope, id);
    const {
      cluster: host,
      name,
      maxNodes,
      alwaysOn = false,
      zone = 0,
      instanceTypes = ["r6g.xlarge"],
      diskGiB = 100,
    } = props;
    const [first, ...others] = instanceTypes.map((type) => instanceType(type, props.describedTypes));
    if (!first || others.some((type) => type.architecture !== first.architecture))
      throw badProp(this.node.path, "instanceTypes", instanceTypes, "give types of one architecture");
    const subnet = host.subnetIds[zone];
    if (!subnet)
      throw badProp(this.node.path, "zone", zone, `there are ${host.subnetIds.length} subnets, counted from 0`);

    const { architecture } = first;
    const settings = { diskGiB, zone };
    this.plan = { name, key: name, spot: props.spot ?? false, settings, ...nodesOf(first, diskGiB, others) };
    this.knownTypes = catalogue(props.describedTypes);
    this.clusterName = host.name;

    // With no security group of its own, a node gets the cluster's, which lets the control plane call webhooks.
    this.template = new LaunchTemplate(this, "template", {
      namePrefix: `${host.cluster.name}-${name}-`,
      metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
      blockDeviceMappings: [
        {
          deviceName: "/dev/xvda",
          ebs: { volumeSize: diskGiB, volumeType: "gp3", encrypted: "true", deleteOnTermination: "true" },
        },
      ],
      tagSpecifications: props.tags && TAGGED.map((resourceType) => ({ resourceType, tags: literal(props.tags) })),
      userData: this.plan.localNvme ? Buffer.from(NVME_USER_DATA).toString("base64") : undefined,
    });
    const minSize = alwaysOn ? maxNodes : 0;
    this.group = new EksNodeGroup(this, "group", {
      clusterName: host.cluster.name,
      nodeGroupNamePrefix: `${name}-`,
      version: host.cluster.version,
      releaseVersion: host.amiRelease,
      nodeRoleArn: host.nodeRole.role.arn,
      subnetIds: alwaysOn ? [...host.subnetIds] : [subnet],
      amiType: AMI_TYPES[architecture],
      instanceTypes: [...instanceTypes],
      capacityType: props.spot ? "SPOT" : "ON_DEMAND",
      launchTemplate: { id: this.template.id, version: Token.asString(this.template.latestVersion) },
      scalingConfig: { minSize, desiredSize: minSize, maxSize: maxNodes },
      updateConfig: { maxUnavailable: 1 },
      labels: { [GROUP_LABEL]: name },
      taint: alwaysOn ? undefined : [{ key: GROUP_LABEL, value: name, effect: "NO_SCHEDULE" }],
      dependsOn: [...host.beforeNodes],
      // With any change of size, the provider sends the number of nodes that its plan saw, which the autoscaler may
      // have changed since. There is no `createBeforeDestroy`: it would spread to the cluster, whose name is fixed.
      lifecycle: alwaysOn ? undefined : { ignoreChanges: ["scaling_config"] },
    });
    if (host.afterNodes) host.afterNodes.dependsOn = [...(host.afterNodes.dependsOn ?? []), dependable(this.group)];
    if (alwaysOn) return;
    this.describeToAutoscaler(name, architecture, props.scratchGiB ?? diskGiB * 0.8);
    const { clusterName, nodeGroupName: nodegroupName } = this.group;
    new Step(this, "max-nodes", {
      name: "max-nodes",
      request: { aws: Account.of(this).access, clusterName, nodegroupName, maxNodes },
      trigger: `${nodegroupName}: ${maxNodes}`,
    });
  }

  /** Throws if a pod of the job selects this group and fits none of its nodes. */
  checkFit(job: Job): void {
    const demand = demandOf(job);
    for (const pods of bothRoles(demand))
      if (pods.group === this.plan.name) requireFit(demand, pods, this.plan, this.knownTypes, "small");
  }

  /** The autoscaler reads these from the Auto Scaling group, to which a node group's own tags are not copied. */
  private describeToAutoscaler(name: string, architecture: Architecture, scratchGiB: number): void {
    const tags = {
      label: [`label/${GROUP_LABEL}`, name],
      taint: [`taint/${GROUP_LABEL}`, `${name}:NoSchedule`],
      architecture: ["label/kubernetes.io/arch", architecture],
      storage: ["resources/ephemeral-storage", `${Math.floor(scratchGiB * 1024)}Mi`],
    } as const;
    for (const [id, [key, value]] of Object.entries(tags)) {
      new AutoscalingGroupTagA(this, `${id}-tag`, {
        autoscalingGroupName: this.group.resources.get(0).autoscalingGroups.get(0).name,
        tag: { key: `k8s.io/cluster-autoscaler/node-template/${key}`, value, propagateAtLaunch: false },
      });
    }
  }
}
