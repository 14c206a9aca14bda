import { EksPodIdentityAssociation } from "@cdktf/provider-aws/lib/eks-pod-identity-association";
import { dependable, Token } from "cdktf";
import { Construct } from "constructs";
import { badProp } from "../../model/errors";
import type { S3Location } from "../../model/job/locations";
import { nameFor } from "../../model/names";
import { Account } from "../terraform/account";
import { type ClusterProps, clusterNameOf, nameOf, orderAfter } from "../terraform/references";
import { Step } from "../terraform/steps";
import { locationStatements } from "./grants";
import type { Statement } from "./policy";
import { distinct } from "./policy";
import { type Boundary, Role, serviceTrust } from "./role";

/** Permissions to add to a role. */
export interface Grant {
  readonly read?: readonly S3Location[];
  readonly write?: readonly S3Location[];
  readonly statements?: readonly Statement[];
}

/** What can be given permissions: a `PodIdentity` or a `SparkServiceAccount`. */
export interface Grantee {
  grant(grant: Grant): void;
}

export interface PodIdentityProps extends ClusterProps {
  readonly namespace: string | { readonly name: string };
  readonly serviceAccount: string;

  /** @default `<cluster>-<namespace>-<serviceAccount>-<region>`, shortened to fit */
  readonly roleName?: string;

  /**
   * The role's permissions.
   * @default none, until something is granted
   */
  readonly statements?: readonly Statement[];

  /**
   * The role's permissions boundary.
   * @default the account's
   */
  readonly boundary?: Boundary;

  /**
   * An existing role to use instead of creating one. Statements and grants do not change it.
   * @default none
   */
  readonly existingRoleArn?: string;
}

/** Lets one service account's pods assume a role. The namespace may be a pattern. */
export function podTrust(
  scope: Construct,
  { clusterName, namespace, serviceAccount }: Record<"clusterName" | "namespace" | "serviceAccount", string>,
): Statement {
  return serviceTrust("pods.eks.amazonaws.com", {
    [namespace.includes("*") ? "StringLike" : "StringEquals"]: {
      "aws:RequestTag/eks-cluster-arn": Account.of(scope).arn("eks", `cluster/${clusterName}`),
      "aws:RequestTag/kubernetes-namespace": namespace,
      "aws:RequestTag/kubernetes-service-account": serviceAccount,
    },
  });
}

/** Leaves room for the region, and for the number that ends the name of a policy. */
const ROLE_NAME_CHARACTERS = 47;

/**
 * An IAM role that only the pods of one service account can use, through EKS Pod Identity.
 *
 * @example
 * const exporter = new PodIdentity(stack, "exporter", { cluster, namespace: "tools", serviceAccount: "exporter" });
 * bucket.grantRead(exporter, "reports");
 */
export class PodIdentity extends Construct implements Grantee {
  /** Absent where an existing one is used. */
  readonly role?: Role;
  readonly roleArn: string;
  readonly association: EksPodIdentityAssociation;
  /** Depend on this to start pods only once they would get credentials. */
  readonly ready: Step<"settle">;
  private readonly given: readonly Statement[];
  private readonly grants: Grant[] = [];

  constructor(scope: Construct, id: string, props: PodIdentityProps) {
    super(scope, id);
    const { serviceAccount, statements = [], boundary, existingRoleArn } = props;
    const pods = { clusterName: clusterNameOf(this, props), namespace: nameOf(props.namespace), serviceAccount };
    this.given = statements;
    if (existingRoleArn) this.roleArn = existingRoleArn;
    else {
      const name = props.roleName ?? this.roleNameFrom(Object.values(pods));
      this.role = new Role(this, "iam", { name, trust: podTrust(this, pods), statements, boundary });
      this.roleArn = this.role.role.arn;
    }
    const dependsOn = orderAfter(this, props.cluster);
    this.association = new EksPodIdentityAssociation(this, "association", {
      ...pods,
      roleArn: this.roleArn,
      dependsOn: dependsOn.length > 0 ? dependsOn : undefined,
    });
    this.ready = new Step(this, "settle", {
      name: "settle",
      // Over 20, so that Terraform saves the role to remote state before any job can be interrupted.
      request: { seconds: 21 },
      trigger: this.association.associationId,
      dependsOn: this.role?.attachments,
    });
  }

  grant(grant: Grant): void {
    if (!this.role) return;
    const { grants } = this;
    grants.push(grant);
    const [read, write] = [grants.flatMap(({ read = [] }) => read), grants.flatMap(({ write = [] }) => write)];
    this.role.setStatements([
      ...this.given,
      ...locationStatements(Account.of(this).partition, { read, write }),
      ...distinct(grants.flatMap(({ statements = [] }) => statements)),
    ]);
    this.ready.dependsOn = this.role.attachments.map(dependable);
  }

  /** IAM is global, so the region is part of the name. */
  private roleNameFrom(parts: readonly string[]): string {
    if (parts.some(Token.isUnresolved))
      throw badProp(
        this.node.path,
        "roleName",
        undefined,
        "give one, since the cluster's or the namespace's name is not known at synth",
      );
    return `${nameFor(parts, ROLE_NAME_CHARACTERS)}-${Account.of(this).region}`;
  }
}
