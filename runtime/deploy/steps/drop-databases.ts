import type { AwsAccess } from "../../clients/aws";
import { s3Client } from "../../clients/s3";
import { dropDatabases } from "../sources/tables";

/** Removes a preview's copies of tables from Glue. Their files go with its bucket. */
export function step({ aws, prefix }: { readonly aws: AwsAccess; readonly prefix: string }): Promise<void> {
  return dropDatabases(s3Client(aws), prefix);
}
