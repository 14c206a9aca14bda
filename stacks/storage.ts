import { S3Object } from "@cdktf/provider-aws/lib/s3-object";
import { TerraformOutput } from "cdktf";
import type { Construct } from "constructs";
import { DataBucket } from "../constructs/storage/bucket";
import { SparkImage } from "../constructs/storage/image";
import { DestroyGuard } from "../constructs/terraform/steps";
import { jobsFor } from "../model/config/environment-jobs";
import { settingsFor } from "../model/config/environments";
import { scopesOf } from "../model/environment";
import { copiedDatabase } from "../model/job/copies";
import { joinerOf } from "../model/joining";
import { ciNames, clusterName, ownStacks, PREVIEW_RECORD, SHARED_STACKS, sharedStacksOf } from "../model/names";
import type { PreviewRecord } from "../model/records";
import { deployScopes } from "../model/tenants";
import { awsAccess } from "../runtime/clients/aws";
import { sharerOf } from "../runtime/deploy/dependents";
import { sourcesOf } from "../runtime/deploy/sources/declared";
import { SparkyardStack, type StackProps } from "./base";

/** An environment's bucket and image. It deploys first, so it also runs the checks that can stop a deploy early. */
export class StorageStack extends SparkyardStack {
  readonly data: DataBucket;
  readonly image: SparkImage;

  constructor(scope: Construct, props: StackProps) {
    const { config, env, fleet, refusals = [] } = props;
    const { name, kubernetesVersion } = config;
    super(scope, ownStacks(env).storage, props);
    const shared = sharedStacksOf(config, env);
    const ownsCluster = shared.includes(SHARED_STACKS.cluster);
    const ciRoles = ownsCluster && config.github ? scopesOf(config).slice(1) : [];
    this.addPreflight({
      jobs: jobsFor(config, env, this.account.id).map((job, _, jobs) => sourcesOf(job, this.bucketName, jobs)),
      known: refusals,
      ifNewCluster: props.newClusterRefusals,
      ciRoles: ciRoles.map((each) => ciNames(config, each).deployRole),
      owner: env.isPreview ? undefined : name,
      protects: env.isPreview ? [] : [ownStacks(env).storage, ...(ownsCluster ? [SHARED_STACKS.cluster] : [])],
      cluster: ownsCluster ? { name, kubernetesVersion } : undefined,
      joins: joinerOf(config, env, fleet, this.account.id),
      keeps: env.isMain
        ? { ...sharerOf(config), namespaces: deployScopes(config).map(({ namespace }) => namespace) }
        : undefined,
    });

    const { destroyData = false, kmsKey } = settingsFor(config, env).bucket;
    this.data = new DataBucket(this, "data", { name: this.bucketName, destroyData, kmsKey });
    if (env.isPreview) {
      const record: PreviewRecord = { branch: env.name };
      // In base64, since Terraform would normalise the name's Unicode.
      const contentBase64 = Buffer.from(JSON.stringify(record)).toString("base64");
      new S3Object(this, "record", {
        bucket: this.data.versioning.bucket,
        key: PREVIEW_RECORD,
        contentBase64,
        // An object takes only ten tags.
        overrideProvider: { defaultTags: { tags: {} } },
      });
      // Whether or not it has tables today, since an earlier commit may have had.
      new DestroyGuard(this, "tables", "drop-databases", {
        aws: awsAccess(config),
        prefix: copiedDatabase(config, env.id, ""),
      });
    }
    this.image = new SparkImage(this, "image", {
      ...this.imageChoice,
      destroyImages: destroyData,
      clusterName: env.isPreview ? undefined : clusterName(config),
      namespace: ownsCluster ? undefined : env.namespace,
    });
    new TerraformOutput(this, "bucket", { value: this.data.bucket.id });
    new TerraformOutput(this, "image_uri", { value: this.image.uri });
  }
}
