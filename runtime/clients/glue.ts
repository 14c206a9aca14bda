import { gunzipSync } from "node:zlib";
import { GetTableCommand, GlueClient } from "@aws-sdk/client-glue";
import { GetObjectCommand, type S3Client } from "@aws-sdk/client-s3";
import { messageOf, UserError } from "../../model/errors";
import { parseS3 } from "../../model/s3-uri";
import { unlessMissing } from "./aws";

export interface GlueTable {
  /** The table's folder. */
  readonly location: string;
  /** The URI of Iceberg's current metadata file. Other kinds of table have none. */
  readonly metadata?: string;
}

/** Glue in the region and as the principal of an S3 client. */
export function glueBeside({ config: { region, credentials, maxAttempts, requestHandler } }: S3Client): GlueClient {
  return new GlueClient({ region, credentials, maxAttempts, requestHandler });
}

/** `database.name` in Glue, if it exists. */
export async function findTable(s3: S3Client, table: string): Promise<GlueTable | undefined> {
  const [DatabaseName, Name] = table.split(".");
  const found = await unlessMissing(glueBeside(s3).send(new GetTableCommand({ DatabaseName, Name })));
  if (!found) return undefined;
  const { Parameters = {}, StorageDescriptor } = found.Table ?? {};
  const metadata = Parameters.table_type?.toLowerCase() === "iceberg" ? Parameters.metadata_location : undefined;
  return { location: StorageDescriptor?.Location ?? metadata?.replace(/\/metadata\/[^/]*$/, "") ?? "", metadata };
}

/** The id of a table's current snapshot, or null if it has none or does not exist. */
export async function currentSnapshot(s3: S3Client, table: string): Promise<string | null> {
  const uri = (await findTable(s3, table))?.metadata;
  return uri ? snapshotIn(await readMetadata(s3, uri)) : null;
}

/** The text of a table's metadata file. */
export async function readMetadata(s3: S3Client, uri: string): Promise<string> {
  const { bucket, key } = parseS3(uri);
  const { Body } = await s3.send(new GetObjectCommand({ Bucket: bucket, Key: key })).catch((error) => {
    throw new UserError(`${uri} cannot be read: ${messageOf(error)}`, { cause: error });
  });
  const bytes = Buffer.from((await Body?.transformToByteArray()) ?? []);
  return String(/\.gz(\.metadata\.json)?$/.test(key) ? gunzipSync(bytes) : bytes);
}

/** The current snapshot in the text of a metadata file. Ids have 64 bits, which `JSON.parse` would round. */
export function snapshotIn(metadata: string): string | null {
  const id = /"current-snapshot-id"\s*:\s*(-?\d+)/.exec(metadata)?.[1];
  return id && id !== "-1" ? id : null;
}
