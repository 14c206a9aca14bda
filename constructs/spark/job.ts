import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import { badProp, messageOf } from "../../model/errors";
import type { Job } from "../../model/job";
import { checkOutputs } from "../../model/job/output";
import { inPipeline } from "../../model/job/pipeline";
import { checkQuota } from "../../model/sizing/quota";
import { checkJob } from "../../model/spark/check";
import type { OtherNodes } from "../../model/spark/nodes";
import type { Connection } from "../../runtime/clients/kube";
import { GravitonNodes } from "../eks/nodes";
import { type BucketProps, bucketOf } from "../storage/bucket";
import type { SparkImage } from "../storage/image";
import { Account } from "../terraform/account";
import { nameOf, orderAfter } from "../terraform/references";
import type { Step } from "../terraform/steps";
import type { AdoptedManifest } from "./adopted-manifest";
import { addJobSteps } from "./job-steps";
import type { SparkNamespace } from "./namespace";
import type { SparkServiceAccount } from "./service-account";

export interface SparkJobProps extends BucketProps {
  /** The result of `defineJob`. */
  readonly job: Job;

  /** A `SparkNamespace`, or the name of one that has a `spark` service account. */
  readonly namespace: SparkNamespace | string;

  /** A `SparkImage`, or the URI of an image with the S3A jars. Like the bucket's name, it must be known at plan time. */
  readonly image: SparkImage | string;

  /**
   * A cluster that runs the Spark operator, such as an `ExistingCluster`.
   * @default that of the namespace
   */
  readonly cluster?: { readonly name?: string; readonly connection: Connection };

  /**
   * The service account that is granted access to the job's inputs, outputs and secrets.
   * @default that of the namespace; none if that is given by name
   */
  readonly serviceAccount?: SparkServiceAccount;

  /**
   * The value of the environment label on the job's pods, for cost reports.
   * @default none
   */
  readonly environment?: string;

  /**
   * The labels and tolerations for a cluster whose nodes Sparkyard did not create.
   * @default those of the job's node group
   */
  readonly nodes?: OtherNodes;

  /**
   * The jobs that `job.after` names, and any others that write its inputs.
   * @default none
   */
  readonly after?: readonly SparkJob[];

  /**
   * All the jobs of the deploy. Data that one of them writes is left out of this job's fingerprint, so that it does not
   * cause a rerun on every deploy.
   * @default this job and those before it
   */
  readonly jobs?: readonly Job[];

  /**
   * What else must exist before the job is submitted.
   * @default nothing
   */
  readonly dependsOn?: readonly ITerraformDependable[];
}

/**
 * Uploads a job, submits it and waits for it during the deploy, unless it has already completed with the same
 * fingerprint. For a scheduled job, it installs the schedule.
 *
 * @example
 * const churn = defineJob({ name: "churn", program: "churn.py", inputs: { customers: "s3://acme-lake/customers/" } });
 * new SparkJob(stack, "churn", { job: churn, namespace, bucket, image });
 */
export class SparkJob extends Construct {
  readonly job: Job;
  /** The `s3://` URI that holds `latest.json` and the results. */
  readonly output: string;
  /** The digest of all that decides the result. */
  readonly fingerprint: string;
  readonly manifest: AdoptedManifest;
  /** Absent with `wait: false`. For a scheduled job, it waits until the operator accepts the schedule. */
  readonly waiter?: Step<"wait">;
  /** The cluster and the namespace, in which a job's name must be its own. */
  private readonly where: string;
  private readonly bucket: string;
  private readonly lineage: readonly Job[];

  constructor(scope: Construct, id: string, props: SparkJobProps) {
    super(scope, id);
    const { namespace, image, environment, after = [], dependsOn = [] } = props;
    const job = inPipeline(
      props.job,
      after.map((each) => each.job),
    );
    const made = typeof namespace === "string" ? undefined : namespace;
    const { cluster = made?.cluster, serviceAccount = made?.serviceAccount } = props;
    if (!cluster) throw badProp(this.node.path, "cluster", cluster, "give one here or to the SparkNamespace");
    const missing = job.after.find((name) => !after.some((upstream) => upstream.job.name === name));
    if (missing) throw badProp(this.node.path, "job.after", job.after, `pass the SparkJob of ${missing} in after`);
    checkJob(job);
    if (made?.quota) checkQuota(job, made.quota);
    if (typeof image !== "string") image.checkRuns(job);
    serviceAccount?.grantJobs([job], props);

    const bucket = bucketOf(props);
    this.lineage = [...new Set([job, ...after.flatMap(({ lineage }) => lineage)])];
    const steps = addJobSteps(this, {
      ...bucket,
      job,
      jobs: props.jobs ?? this.lineage,
      environment,
      nodes: props.nodes,
      after,
      cluster: cluster.connection,
      namespace: nameOf(namespace),
      image: typeof image === "string" ? image : image.uri,
      dependsOn: [...dependsOn, ...orderAfter(this, serviceAccount, props.bucket, image)],
    });
    this.job = job;
    this.output = steps.output;
    this.fingerprint = steps.fingerprint;
    this.manifest = steps.manifest;
    this.waiter = steps.waiter;
    this.bucket = bucket.bucket;
    this.where = [Account.of(this).region, cluster.name, nameOf(namespace)].join("/");
    this.node.addValidation({ validate: () => this.problems(cluster.name) });
  }

  /** What only the whole app can show, so it is checked at synth. */
  private problems(clusterName?: string): string[] {
    const parts = this.node.root.node.findAll();
    const jobs = parts.filter((part) => part instanceof SparkJob);
    try {
      if (jobs.some((other) => other !== this && other.where === this.where && other.job.name === this.job.name))
        throw badProp(this.node.path, "job.name", this.job.name, "another job in its namespace has it; rename one");
      for (const nodes of parts.filter((part) => part instanceof GravitonNodes))
        if (nodes.clusterName === clusterName) nodes.checkFit(this.job);
      // One job of each bucket checks for all.
      if (jobs.find(({ bucket }) => bucket === this.bucket) === this)
        checkOutputs(
          jobs.map(({ job, output }) => ({ ...job, output })),
          this.bucket,
        );
      return [];
    } catch (error) {
      return [messageOf(error)];
    }
  }
}
