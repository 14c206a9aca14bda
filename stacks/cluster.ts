import { TerraformOutput } from "cdktf";
import type { Construct } from "constructs";
import { SparkCluster } from "../constructs/eks/cluster";
import { Network } from "../constructs/eks/network";
import { GravitonNodes } from "../constructs/eks/nodes";
import type { Config } from "../model/config";
import { digest } from "../model/digest";
import { JOB_TAG, scopesOf } from "../model/environment";
import { spotTwin } from "../model/job/resources";
import { deployersGroup, deployRoleArn, roleName, SHARED_STACKS, scopeOf } from "../model/names";
import { teamRoles } from "../model/tenants";
import { SparkyardStack, type StackProps } from "./base";

/** The network, EKS and the node groups, which all environments share. */
export class ClusterStack extends SparkyardStack {
  readonly cluster: SparkCluster;
  readonly nodes: readonly GravitonNodes[];

  constructor(scope: Construct, props: StackProps) {
    super(scope, SHARED_STACKS.cluster, props);
    const { config, fleet } = props;
    const { name, network, apiAccess, instanceTypes: describedTypes } = config;
    const { instanceType, ...system } = fleet.system;
    const cluster = new SparkCluster(this, "eks", {
      name,
      network: "cidr" in network ? new Network(this, "network", { name, cidr: network.cidr }) : network,
      kubernetesVersion: config.kubernetesVersion,
      amiRelease: config.amiRelease,
      mirror: config.mirror,
      apiCidrs: Array.isArray(apiAccess) ? apiAccess : [],
      systemNodes: { ...system, instanceTypes: [instanceType], describedTypes, tags: this.tags },
      roleName: (purpose) => roleName(config, purpose),
    });
    this.cluster = cluster;
    this.nodes = fleet.groups.map((group) => {
      const job = soleJob(config, group.name);
      const tags = { ...this.tags, ...(job && { [JOB_TAG]: job }) };
      return new GravitonNodes(this, `nodes-${group.name}`, { ...group, cluster, describedTypes, tags });
    });
    for (const role of config.admins) cluster.access.addAdministrator(`admin-${digest(role, 8)}`, role);
    for (const role of config.viewers) cluster.access.addViewer(`viewer-${digest(role, 8)}`, role);
    for (const env of config.github ? scopesOf(config) : []) {
      const [id, role] = [`ci-${scopeOf(env)}`, deployRoleArn(config, env, this.account)];
      if (env.isMain) cluster.access.addAdministrator(id, role);
      else cluster.access.addToGroups(id, role, [deployersGroup(config, env)]);
    }
    for (const { role, groups } of Object.entries(config.teams).flatMap((team) => teamRoles(...team)))
      cluster.access.addToGroups(`team-${digest(role, 8)}`, role, groups);
    this.keepForOthers(config);
    const role = config.assumeRole ? ` --assume-role-arn ${config.assumeRole} --role-arn ${config.assumeRole}` : "";
    new TerraformOutput(this, "kubectl", {
      value: `aws eks update-kubeconfig --name ${name} --region ${config.region}${role}`,
    });
  }
}

/** The job that has a node group to itself. The default group is for all, since a change of its tags replaces its nodes. */
function soleJob({ jobs, teams }: Config, group: string): string | undefined {
  if (Object.values(teams).some(({ nodeGroups }) => nodeGroups.includes(group))) return undefined;
  const [job, another] = jobs.filter(({ nodeGroup }) => [nodeGroup, spotTwin(nodeGroup)].includes(group));
  return another || job?.nodeGroup === "spark" ? undefined : job?.name;
}
