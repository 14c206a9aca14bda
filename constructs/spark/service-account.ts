import { RoleBindingV1 } from "@cdktf/provider-kubernetes/lib/role-binding-v1";
import { RoleV1 } from "@cdktf/provider-kubernetes/lib/role-v1";
import { ServiceAccountV1 } from "@cdktf/provider-kubernetes/lib/service-account-v1";
import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { badProp } from "../../model/errors";
import type { Job } from "../../model/job";
import { locationsOf, tablesOf } from "../../model/job/locations";
import { SERVICE_ACCOUNT } from "../../model/spark/manifest";
import { tableStatements } from "../iam/glue-grants";
import { declaredStatements } from "../iam/grants";
import type { Grant, Grantee } from "../iam/pod-identity";
import { PodIdentity, type PodIdentityProps } from "../iam/pod-identity";
import { type BucketProps, bucketOf } from "../storage/bucket";
import { Account } from "../terraform/account";
import type { SparkNamespace } from "./namespace";

export const RBAC = "rbac.authorization.k8s.io";

/** What a driver does to start its executors and clean up after them. */
export const DRIVER_RULE = {
  apiGroups: [""],
  resources: ["pods", "configmaps", "services", "persistentvolumeclaims"],
  verbs: ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"],
};

/** How a driver hands a job's secrets to its executors. */
export const SECRETS_RULE = { apiGroups: [""], resources: ["secrets"], verbs: ["create", "delete"] };

export interface SparkServiceAccountProps extends Partial<BucketProps>, Omit<PodIdentityProps, "serviceAccount"> {
  readonly namespace: SparkNamespace;

  /**
   * Jobs whose inputs and outputs to grant, which also requires `bucket`. A `SparkJob` that uses this account adds its
   * own grants.
   * @default none
   */
  readonly jobs?: readonly Job[];
}

/**
 * The `spark` service account, with its Kubernetes Role and its IAM role. A `SparkNamespace` that has a `cluster`
 * creates one for you; create it yourself to choose the IAM role.
 *
 * @example
 * const shared = new SparkNamespace(stack, "shared", { name: "shared" });
 * const serviceAccount = new SparkServiceAccount(stack, "spark", { cluster, namespace: shared, roleName: "spark" });
 * new SparkJob(stack, "churn", { job, cluster, namespace: shared, serviceAccount, bucket, image });
 */
export class SparkServiceAccount extends Construct implements Grantee {
  readonly account: ServiceAccountV1;
  readonly identity: PodIdentity;
  /** Depend on these to submit jobs only once they can run. */
  readonly ready: readonly ITerraformDependable[];
  private readonly role: RoleV1;

  constructor(scope: Construct, id: string, props: SparkServiceAccountProps) {
    super(scope, id);
    const { namespace, jobs = [], bucket, kmsKey } = props;
    const metadata = { name: SERVICE_ACCOUNT, namespace: namespace.namespace.metadata.name };
    this.account = new ServiceAccountV1(this, "account", { metadata });
    this.role = new RoleV1(this, "role", { metadata, rule: [DRIVER_RULE], dependsOn: [...namespace.ready] });
    const binding = new RoleBindingV1(this, "binding", {
      metadata,
      roleRef: { apiGroup: RBAC, kind: "Role", name: this.role.metadata.name },
      subject: [{ kind: "ServiceAccount", name: this.account.metadata.name, namespace: metadata.namespace }],
    });
    this.identity = new PodIdentity(this, "identity", { ...props, serviceAccount: SERVICE_ACCOUNT });
    this.ready = [binding, this.identity.ready, ...namespace.ready];
    if (bucket) this.grantJobs(jobs, { bucket, kmsKey });
    else if (jobs.length > 0) throw badProp(this.node.path, "bucket", bucket, "give the bucket that the jobs use");
  }

  grant(grant: Grant): void {
    this.identity.grant(grant);
  }

  /** Grants what these jobs declare: their inputs, outputs, tables, keys, secrets and statements. */
  grantJobs(jobs: readonly Job[], bucket: BucketProps): void {
    this.grant({
      ...locationsOf(jobs, bucketOf(bucket)),
      statements: [...declaredStatements(jobs), ...tableStatements(Account.of(this), tablesOf(jobs))],
    });
    if (jobs.some(({ secrets }) => Object.keys(secrets).length > 0)) this.role.putRule([DRIVER_RULE, SECRETS_RULE]);
  }
}
