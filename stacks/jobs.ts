import { Annotations, TerraformOutput } from "cdktf";
import type { Construct } from "constructs";
import { ExistingCluster } from "../constructs/eks/existing-cluster";
import { ownerStatements } from "../constructs/iam/owner-statements";
import { SparkJob } from "../constructs/spark/job";
import { SparkNamespace } from "../constructs/spark/namespace";
import { SparkServiceAccount } from "../constructs/spark/service-account";
import { imageUri } from "../constructs/storage/image";
import { literal, literalJson } from "../constructs/terraform/literal";
import { Gate, Probe, Step } from "../constructs/terraform/steps";
import { jobsFor } from "../model/config/environment-jobs";
import { settingsFor } from "../model/config/environments";
import { grantsOf, ungrantedUris } from "../model/job/locations";
import { inWritingOrder } from "../model/job/output";
import { otherNodes } from "../model/joining";
import { clusterName, ownStacks } from "../model/names";
import { mapValues } from "../model/objects";
import type { Connection } from "../runtime/clients/kube";
import { SparkyardStack, type StackProps } from "./base";
import { namespaceProps, roleProps } from "./environment";

/** An environment's namespace, its service account and IAM role, and its jobs. */
export class JobsStack extends SparkyardStack {
  readonly namespace: SparkNamespace;
  readonly serviceAccount: SparkServiceAccount;
  readonly jobs: Record<string, SparkJob> = {};

  constructor(scope: Construct, props: StackProps) {
    const { config, env, fleet } = props;
    super(scope, ownStacks(env).jobs, props);
    const bucket = { bucket: this.bucketName, kmsKey: settingsFor(config, env).bucket.kmsKey };
    const jobs = jobsFor(config, env, this.account.id);
    const cluster = new ExistingCluster(this, "eks", { name: clusterName(config) });
    cluster.addKubernetesProvider();

    this.namespace = new SparkNamespace(this, "namespace", namespaceProps(props));
    const owners = ownerStatements(config, env, this.account);
    this.serviceAccount = new SparkServiceAccount(this, "spark", {
      cluster,
      namespace: this.namespace,
      ...roleProps(props, this.account),
      ...bucket,
    });
    const shared = {
      ...bucket,
      cluster,
      environment: env.id,
      namespace: this.namespace,
      serviceAccount: this.serviceAccount,
      nodes: otherNodes(config, fleet),
      image: imageUri(this, this.imageChoice),
    };
    for (const { job, after: names } of inWritingOrder(jobs, this.bucketName)) {
      const after = names.flatMap((name) => this.jobs[name] ?? []);
      for (const warning of ungrantedUris(job, jobs, this.bucketName)) Annotations.of(this).addWarning(warning);
      this.jobs[job.name] = new SparkJob(this, `job-${job.name}`, { ...shared, job, jobs, after });
    }
    // A preview has no schedules, and its bucket goes as a whole.
    if (!env.isPreview) this.addUpkeep(cluster.connection);

    new TerraformOutput(this, "results", {
      description: "For each job, the file that names its latest result",
      value: mapValues(this.jobs, ({ output }) => literal(`${output}/latest.json`)),
    });
    new TerraformOutput(this, "role_arn", { value: this.serviceAccount.identity.roleArn });
    if (Object.keys(owners.buckets).length === 0) return;
    new TerraformOutput(this, "owner_statements", {
      description: "What the owners of buckets and keys in other accounts must add to their policies",
      value: literalJson(owners),
    });
  }

  /** Spares scheduled runs that have begun, and afterwards removes the uploads that nothing needs. */
  private addUpkeep(cluster: Connection): void {
    const deployed = Object.values(this.jobs);
    const where = { cluster, namespace: this.namespace.name };
    const grants = deployed.flatMap(({ job }) => grantsOf(job, this.bucketName));
    const probe = new Probe(this, "scheduled-runs-probe", "scheduled-runs", {
      ...where,
      jobs: Object.keys(this.jobs),
      grants,
    });
    new Gate(this, "scheduled-runs", probe);
    const outputs = mapValues(this.jobs, ({ output }) => output);
    new Step(this, "tidy", {
      name: "tidy",
      request: { ...where, aws: this.account.access, bucket: this.bucketName, outputs },
      trigger: deployed.map(({ fingerprint }) => fingerprint).join(),
      dependsOn: deployed.map(({ manifest }) => manifest),
    });
  }
}
