import { S3Bucket } from "@cdktf/provider-aws/lib/s3-bucket";
import { S3BucketLifecycleConfiguration } from "@cdktf/provider-aws/lib/s3-bucket-lifecycle-configuration";
import { S3BucketPolicy } from "@cdktf/provider-aws/lib/s3-bucket-policy";
import { S3BucketPublicAccessBlock } from "@cdktf/provider-aws/lib/s3-bucket-public-access-block";
import { S3BucketServerSideEncryptionConfigurationA } from "@cdktf/provider-aws/lib/s3-bucket-server-side-encryption-configuration";
import { S3BucketVersioningA } from "@cdktf/provider-aws/lib/s3-bucket-versioning";
import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Bucket, S3Location } from "../../model/job/locations";
import type { Grantee } from "../iam/pod-identity";
import { policyJson } from "../iam/policy";
import { nameOf } from "../terraform/references";

export interface DataBucketProps {
  readonly name: string;

  /**
   * Lets a destroy delete the bucket and everything in it. Otherwise Terraform refuses.
   * @default false
   */
  readonly destroyData?: boolean;

  /**
   * The ARN of the KMS key that encrypts new objects.
   * @default S3's own
   */
  readonly kmsKey?: string;
}

export interface BucketProps {
  /** The bucket for programs, uploaded inputs, event logs and results: a `DataBucket`, or a bucket's name. */
  readonly bucket: DataBucket | string;

  /**
   * The ARN of the bucket's key.
   * @default that of the `DataBucket`, if any
   */
  readonly kmsKey?: string;
}

export function bucketOf({
  bucket,
  kmsKey = typeof bucket === "string" ? undefined : bucket.kmsKey,
}: BucketProps): Bucket {
  return { bucket: nameOf(bucket), kmsKey };
}

/**
 * A private, encrypted, versioned bucket that accepts only TLS. Its lifecycle rules never delete a current object.
 *
 * @example
 * const lake = new DataBucket(stack, "lake", { name: "acme-lake" });
 * lake.grantRead(namespace.serviceAccount, "lookups");
 */
export class DataBucket extends Construct {
  readonly name: string;
  readonly kmsKey?: string;
  readonly bucket: S3Bucket;
  readonly versioning: S3BucketVersioningA;
  /** Depend on these to write only once objects are private, encrypted and versioned. */
  readonly ready: readonly ITerraformDependable[];

  constructor(scope: Construct, id: string, { name, destroyData = false, kmsKey }: DataBucketProps) {
    super(scope, id);
    this.name = name;
    this.kmsKey = kmsKey;
    this.bucket = new S3Bucket(this, "bucket", {
      bucket: name,
      forceDestroy: destroyData,
      lifecycle: { preventDestroy: !destroyData },
    });
    const bucket = this.bucket.id;
    const block = new S3BucketPublicAccessBlock(this, "private", {
      bucket,
      blockPublicAcls: true,
      blockPublicPolicy: true,
      ignorePublicAcls: true,
      restrictPublicBuckets: true,
    });
    const encryption = new S3BucketServerSideEncryptionConfigurationA(this, "encryption", {
      bucket,
      rule: [
        kmsKey
          ? {
              applyServerSideEncryptionByDefault: { sseAlgorithm: "aws:kms", kmsMasterKeyId: kmsKey },
              bucketKeyEnabled: true,
            }
          : { applyServerSideEncryptionByDefault: { sseAlgorithm: "AES256" } },
      ],
    });
    this.versioning = new S3BucketVersioningA(this, "versioning", {
      bucket,
      versioningConfiguration: { status: "Enabled" },
    });
    new S3BucketPolicy(this, "tls-only", {
      bucket,
      policy: policyJson([
        {
          Effect: "Deny",
          Principal: "*",
          Action: ["s3:*"],
          Resource: [this.bucket.arn, `${this.bucket.arn}/*`],
          Condition: { Bool: { "aws:SecureTransport": "false" } },
        },
      ]),
      dependsOn: [block],
    });
    new S3BucketLifecycleConfiguration(this, "tidy", {
      bucket,
      rule: [
        {
          id: "tidy",
          status: "Enabled",
          filter: [{}],
          abortIncompleteMultipartUpload: [{ daysAfterInitiation: 7 }],
          noncurrentVersionExpiration: [{ noncurrentDays: 30 }],
          expiration: [{ expiredObjectDeleteMarker: true }],
        },
      ],
      dependsOn: [this.versioning],
    });
    this.ready = [block, encryption, this.versioning];
  }

  /** Lets it read a file, folder or glob, and list the whole bucket. The bucket's key is granted too. */
  grantRead(grantee: Grantee, keys = ""): void {
    grantee.grant({ read: [this.location(keys)] });
  }

  /** As `grantRead`, and lets it write and delete there too, as Spark must to commit its files. */
  grantWrite(grantee: Grantee, keys = ""): void {
    grantee.grant({ write: [this.location(keys)] });
  }

  private location(keys: string): S3Location {
    return { uri: `s3://${this.name}/${keys}`, kmsKey: this.kmsKey };
  }
}
