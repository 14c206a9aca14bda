import { S3Object } from "@cdktf/provider-aws/lib/s3-object";
import { TerraformOutput } from "cdktf";
import type { Construct } from "constructs";
import { DataBucket } from "../constructs/storage/bucket";
import { SparkImage } from "../constructs/storage/image";
import { jobsFor } from "../model/config/environment-jobs";
import { ciNames, ownStacks, PREVIEW_RECORD, SHARED_STACKS } from "../model/names";
import type { PreviewRecord } from "../model/records";
import { sourcesOf } from "../runtime/deploy/sources";
import { SparkyardStack, type StackProps } from "./base";

/** An environment's bucket and image. It deploys first, so it also holds the checks that spare a doomed deploy. */
export class StorageStack extends SparkyardStack {
  readonly data: DataBucket;
  readonly image: SparkImage;

  constructor(scope: Construct, props: StackProps) {
    const { config, env, refusals = [] } = props;
    const { name, kubernetesVersion } = config;
    super(scope, ownStacks(env).storage, props);
    this.addPreflight({
      jobs: jobsFor(config, env, this.account.id).map((job, _, jobs) => sourcesOf(job, this.bucketName, jobs)),
      known: refusals,
      ifNewCluster: props.newClusterRefusals,
      ciRole: env.isMain && config.github ? ciNames(config).previewRole : undefined,
      owner: env.isMain ? name : undefined,
      protects: env.isMain ? [ownStacks(env).storage, SHARED_STACKS.cluster] : [],
      cluster: env.isMain ? { name, kubernetesVersion } : undefined,
    });

    const disposable = !env.isMain || config.bucket.destroyData;
    this.data = new DataBucket(this, "data", {
      name: this.bucketName,
      destroyData: disposable,
      kmsKey: config.bucket.kmsKey,
    });
    if (!env.isMain) {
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
    }
    this.image = new SparkImage(this, "image", {
      ...this.imageChoice,
      destroyImages: disposable,
      clusterName: env.isMain ? name : undefined,
    });
    new TerraformOutput(this, "bucket", { value: this.data.bucket.id });
    new TerraformOutput(this, "image_uri", { value: this.image.uri });
  }
}
