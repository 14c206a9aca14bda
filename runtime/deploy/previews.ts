/** Sparkyard finds previews by listing their buckets, which are created first and deleted last. */

import { type Bucket, GetBucketTaggingCommand, paginateListBuckets, type S3Client } from "@aws-sdk/client-s3";
import {
  ENVIRONMENT_TAG,
  type Environment,
  environmentWithId,
  type Naming,
  PREVIEW_PREFIX,
} from "../../model/environment";
import { PREVIEW_RECORD, type Project, previewBucketName, previewsPrefix } from "../../model/names";
import type { PreviewRecord } from "../../model/records";
import { unlessMissing } from "../clients/aws";
import { readJson } from "../clients/s3";

export interface FoundPreview {
  /** Its name is its id if the first deploy stopped before it wrote the record. */
  readonly env: Environment;
  readonly bucket: string;
  readonly createdAt: Date;
}

/** The project's previews in its region. It needs no branch, no Terraform state and no cluster. */
export async function findPreviews(s3: S3Client, project: Project & Naming): Promise<FoundPreview[]> {
  const prefix = previewsPrefix(project);
  const buckets: Bucket[] = [];
  for await (const page of paginateListBuckets({ client: s3 }, { Prefix: prefix }))
    buckets.push(...(page.Buckets ?? []));
  const identify = async ({ Name: bucket = "", CreationDate }: Bucket): Promise<FoundPreview[]> => {
    const id = bucket.startsWith(prefix) ? await bucketTag(s3, bucket, ENVIRONMENT_TAG) : undefined;
    const account = bucket.slice(bucket.lastIndexOf("-") + 1);
    if (!id?.startsWith(PREVIEW_PREFIX) || previewBucketName(project, id, account) !== bucket) return [];
    const record = await readJson<PreviewRecord>(s3, `s3://${bucket}/${PREVIEW_RECORD}`);
    return [{ env: environmentWithId(id, record?.branch ?? id, project), bucket, createdAt: CreationDate as Date }];
  };
  return (await Promise.all(buckets.map(identify))).flat();
}

export async function bucketTag(s3: S3Client, Bucket: string, tag: string): Promise<string | undefined> {
  const tags = await unlessMissing(s3.send(new GetBucketTaggingCommand({ Bucket })));
  return tags?.TagSet?.find(({ Key }) => Key === tag)?.Value;
}
