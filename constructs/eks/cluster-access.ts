import { DataAwsIamRoles } from "@cdktf/provider-aws/lib/data-aws-iam-roles";
import { DataAwsIamSessionContext } from "@cdktf/provider-aws/lib/data-aws-iam-session-context";
import { EksAccessEntry } from "@cdktf/provider-aws/lib/eks-access-entry";
import { EksAccessPolicyAssociation } from "@cdktf/provider-aws/lib/eks-access-policy-association";
import type { EksCluster } from "@cdktf/provider-aws/lib/eks-cluster";
import { conditional, Fn, type ITerraformDependable, Op, Token } from "cdktf";
import { Construct } from "constructs";
import { type Principal, SSO_PATH, ssoRolePrefix } from "../../model/config/company";
import { Account } from "../terraform/account";

/** The Kubernetes group of read-only roles. AWS's own view policy leaves out custom resources, so RBAC adds Spark's. */
export const VIEWERS_GROUP = "sparkyard:viewers";

const ADMIN_POLICY = "AmazonEKSClusterAdminPolicy";

export interface ClusterAccessProps {
  readonly cluster: EksCluster;
}

/** Makes whoever creates the cluster its administrator, and keeps it so when someone else deploys later. */
export class ClusterAccess extends Construct {
  readonly entry: EksAccessEntry;
  readonly association: EksAccessPolicyAssociation;

  constructor(scope: Construct, id: string, { cluster }: ClusterAccessProps) {
    super(scope, id);
    const caller = new DataAwsIamSessionContext(this, "caller", { arn: Account.of(this).callerArn });
    this.entry = new EksAccessEntry(this, "creator", {
      clusterName: cluster.name,
      principalArn: caller.issuerArn,
      lifecycle: { ignoreChanges: ["principal_arn"] },
    });
    this.association = this.associate("creator-admin", ADMIN_POLICY, this.entry.principalArn);
  }

  addAdministrator(id: string, principal: Principal): void {
    this.admit(id, principal, { id: `${id}-admin`, name: ADMIN_POLICY });
  }

  addViewer(id: string, principal: Principal): void {
    this.admit(id, principal, { id: `${id}-view`, name: "AmazonEKSViewPolicy" }, [VIEWERS_GROUP]);
  }

  /** Lets a role in with only the rights that RBAC gives these Kubernetes groups. */
  addToGroups(id: string, principal: Principal, kubernetesGroups: string[]): void {
    const principalArn = this.arnOf(id, principal);
    new EksAccessEntry(this, id, { clusterName: this.entry.clusterName, principalArn, kubernetesGroups });
  }

  private arnOf(id: string, principal: Principal): string {
    return typeof principal === "string" ? principal : this.ssoRole(`${id}-role`, principal.permissionSet);
  }

  /** The role may turn out to be the creator, and EKS takes one entry for each. */
  private admit(
    id: string,
    principal: Principal,
    policy: { id: string; name: string },
    kubernetesGroups?: string[],
  ): void {
    const principalArn = this.arnOf(id, principal);
    const count = Token.asNumber(conditional(Op.eq(this.entry.principalArn, principalArn), 0, 1));
    const entry = new EksAccessEntry(this, id, {
      clusterName: this.entry.clusterName,
      principalArn,
      kubernetesGroups,
      count,
    });
    this.associate(policy.id, policy.name, principalArn, { count, dependsOn: [entry] });
  }

  /** Identity Center gives the role a path and a suffix that nobody can foresee. */
  private ssoRole(id: string, permissionSet: string): string {
    const errorMessage = `This account has no role for the permission set ${permissionSet}. Assign it in IAM Identity Center.`;
    const { arns } = new DataAwsIamRoles(this, id, {
      pathPrefix: SSO_PATH,
      nameRegex: `^${ssoRolePrefix(permissionSet).replace(/[.+]/g, "[$&]")}[0-9a-f]{16}$`,
      lifecycle: { postcondition: [{ condition: "${length(self.arns) == 1}", errorMessage }] },
    });
    return Fn.one(arns);
  }

  private associate(
    id: string,
    policy: string,
    principalArn: string,
    meta: { count?: number; dependsOn?: ITerraformDependable[] } = {},
  ): EksAccessPolicyAssociation {
    return new EksAccessPolicyAssociation(this, id, {
      ...meta,
      clusterName: this.entry.clusterName,
      principalArn,
      policyArn: `arn:${Account.of(this).partition}:eks::aws:cluster-access-policy/${policy}`,
      accessScope: { type: "cluster" },
    });
  }
}
