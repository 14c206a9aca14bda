import { DataAwsEksAddonVersion } from "@cdktf/provider-aws/lib/data-aws-eks-addon-version";
import { DataAwsVpc } from "@cdktf/provider-aws/lib/data-aws-vpc";
import { EksAddon } from "@cdktf/provider-aws/lib/eks-addon";
import { EksCluster } from "@cdktf/provider-aws/lib/eks-cluster";
import { SecurityGroupRule } from "@cdktf/provider-aws/lib/security-group-rule";
import { type ITerraformDependable, propertyAccess, TerraformLocal, Token } from "cdktf";
import { Construct } from "constructs";
import { type Mirror, mirrorRepositories } from "../../model/config/mirror";
import { badProp } from "../../model/errors";
import { nameFor } from "../../model/names";
import { instanceType } from "../../model/sizing/catalogue";
import { requirePlatformFit } from "../../model/sizing/platform";
import { allow } from "../iam/policy";
import { Role, serviceTrust } from "../iam/role";
import { Account } from "../terraform/account";
import { Step } from "../terraform/steps";
import { ClusterAccess } from "./cluster-access";
import { addKeyAndLogs } from "./cluster-logs";
import type { Subnets } from "./network";
import { GravitonNodes, type NodeHost, type NodeShape } from "./nodes";

export interface SparkClusterProps {
  /** The cluster's name. */
  readonly name: string;

  /** The subnets that the cluster and its nodes use, such as a `Network`. */
  readonly network: Subnets;

  /** @default "1.36" */
  readonly kubernetesVersion?: string;

  /**
   * The release of the EKS AMI that all nodes run, such as "1.36.2-20270105". A change replaces every node.
   * @default the newest at the time that a group is created, upgraded or changed
   */
  readonly amiRelease?: string;

  /**
   * The ranges outside the VPC that can reach the Kubernetes API.
   * @default none
   */
  readonly apiCidrs?: readonly string[];

  /**
   * The always-on nodes.
   * @default two m6g.large
   */
  readonly systemNodes?: NodeShape & { readonly count: number };

  /**
   * A private mirror of the images. If it is an ECR pull-through cache, the nodes are allowed to fill it.
   * @default none
   */
  readonly mirror?: Mirror;

  /**
   * Returns the name of the IAM role for each purpose.
   * @default `<name>-<purpose>`
   */
  readonly roleName?: (purpose: string) => string;
}

/**
 * An EKS cluster with its add-ons and system nodes. Add Spark nodes to it with `GravitonNodes`.
 *
 * @example
 * const network = new Network(this, "network", { name: "analytics" });
 * const cluster = new SparkCluster(this, "eks", { name: "analytics", network, apiCidrs: officeRanges });
 */
export class SparkCluster extends Construct implements NodeHost {
  readonly name: string;
  readonly cluster: EksCluster;
  readonly amiRelease?: string;
  readonly subnetIds: readonly string[];
  readonly nodeRole: Role;
  readonly access: ClusterAccess;
  readonly systemNodes: GravitonNodes;
  readonly beforeNodes: readonly ITerraformDependable[];
  /**
   * Upgrades the add-ons. Some must exist before any node, yet an upgrade takes nodes first. Terraform has one order
   * for both, so it only creates them.
   */
  readonly afterNodes?: Step<"addons">;
  /** Depend on this to use the cluster only while it can run pods, and admits its creator. */
  readonly ready: readonly ITerraformDependable[];

  constructor(scope: Construct, id: string, props: SparkClusterProps) {
    super(scope, id);
    const { name, network, kubernetesVersion = "1.36", amiRelease } = props;
    const { roleName = (purpose) => nameFor([name, purpose], 64) } = props;
    if (amiRelease && !amiRelease.startsWith(`${kubernetesVersion}.`))
      throw badProp(this.node.path, "amiRelease", amiRelease, `give one for Kubernetes ${kubernetesVersion}, or none`);
    this.name = name;
    this.amiRelease = amiRelease;
    this.subnetIds = network.subnetIds;
    this.cluster = this.addControlPlane({ ...props, kubernetesVersion }, roleName("cluster"));
    const vpcRule = this.admitVpc();
    this.access = new ClusterAccess(this, "access", { cluster: this.cluster });
    const account = Account.of(this);
    const caches = mirrorRepositories(account.partition, props.mirror);
    this.nodeRole = new Role(this, "node-iam", {
      name: roleName("nodes"),
      trust: serviceTrust("ec2.amazonaws.com"),
      awsPolicies: ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly"],
      statements: caches.length > 0 ? [allow(["ecr:CreateRepository", "ecr:BatchImportUpstreamImage"], caches)] : [],
    });

    // Nodes never become ready without these, and leak network interfaces if they go first.
    const early = [
      this.addAddon("vpc-cni", [], { enableNetworkPolicy: "true" }),
      this.addAddon("kube-proxy", []),
      this.addAddon("eks-pod-identity-agent", []),
    ];
    this.beforeNodes = [...early, ...this.nodeRole.attachments, ...(network.egress ?? [])];
    const { count, ...shape } = props.systemNodes ?? { count: 2, instanceTypes: ["m6g.large"], diskGiB: 20 };
    for (const type of shape.instanceTypes ?? [])
      requirePlatformFit(instanceType(type, shape.describedTypes), count, this.node.path);
    this.systemNodes = new GravitonNodes(this, "system", {
      ...shape,
      cluster: this,
      name: "system",
      alwaysOn: true,
      maxNodes: count,
    });
    const coredns = this.addAddon("coredns", [this.systemNodes.group]);
    this.ready = [coredns, this.access.association, vpcRule];

    const addons = [...early, coredns];
    const versions = Object.fromEntries(addons.map((addon) => [addon.addonNameInput, addon.addonVersionInput]));
    this.afterNodes = new Step(this, "upgrade-addons", {
      name: "addons",
      request: { aws: account.access, clusterName: this.cluster.name, versions },
      trigger: Object.values(versions).join(),
      dependsOn: [...addons, this.systemNodes.group],
    });
  }

  private addControlPlane(
    { name, network, kubernetesVersion, apiCidrs = [] }: SparkClusterProps,
    roleName: string,
  ): EksCluster {
    const { role, attachments } = new Role(this, "iam", {
      name: roleName,
      trust: serviceTrust("eks.amazonaws.com"),
      awsPolicies: ["AmazonEKSClusterPolicy"],
    });
    const { key, logs } = addKeyAndLogs(this, name);
    const isPublic = apiCidrs.length > 0;
    return new EksCluster(this, "cluster", {
      name,
      version: kubernetesVersion,
      roleArn: role.arn,
      vpcConfig: {
        subnetIds: [...network.subnetIds],
        endpointPrivateAccess: true,
        endpointPublicAccess: isPublic,
        publicAccessCidrs: isPublic ? [...apiCidrs] : undefined,
      },
      accessConfig: { authenticationMode: "API", bootstrapClusterCreatorAdminPermissions: false },
      encryptionConfig: { provider: { keyArn: key.arn }, resources: ["secrets"] },
      enabledClusterLogTypes: ["api", "audit", "authenticator", "controllerManager", "scheduler"],
      upgradePolicy: { supportType: "STANDARD" },
      bootstrapSelfManagedAddons: false,
      dependsOn: [...attachments, logs],
    });
  }

  /** Inside the VPC the API's name always leads to the private endpoint, whose security group admits only nodes. */
  private admitVpc(): SecurityGroupRule {
    const { vpcId, clusterSecurityGroupId } = this.cluster.vpcConfig;
    // With a direct reference, any change to the cluster would put off the read, and so replace the rule.
    const id = new TerraformLocal(this, "vpc-id", vpcId).asString;
    const { cidrBlockAssociations } = new DataAwsVpc(this, "vpc", { id });
    return new SecurityGroupRule(this, "api-from-vpc", {
      description: "The Kubernetes API, from inside the VPC",
      securityGroupId: clusterSecurityGroupId,
      type: "ingress",
      protocol: "tcp",
      fromPort: 443,
      toPort: 443,
      cidrBlocks: Token.asList(propertyAccess(cidrBlockAssociations, ["*", "cidr_block"])),
    });
  }

  /** An add-on at EKS's default version for the cluster's Kubernetes. */
  private addAddon(addonName: string, dependsOn: ITerraformDependable[], settings?: object): EksAddon {
    const { version } = new DataAwsEksAddonVersion(this, `${addonName}-version`, {
      addonName,
      kubernetesVersion: this.cluster.version,
    });
    return new EksAddon(this, addonName, {
      clusterName: this.cluster.name,
      addonName,
      addonVersion: version,
      configurationValues: settings && JSON.stringify(settings),
      resolveConflictsOnCreate: "OVERWRITE",
      resolveConflictsOnUpdate: "OVERWRITE",
      dependsOn,
      lifecycle: { ignoreChanges: ["addon_version"] },
    });
  }
}
