import type { S3Client } from "@aws-sdk/client-s3";
import { messageOf, UserError } from "../../../model/errors";
import { selection } from "../../../model/job/glob";
import { parseS3 } from "../../../model/s3-uri";
import { listObjects, type S3Object } from "../../clients/s3";

/** The objects that an S3 file, folder or glob names, less those in `written`. It is an error for there to be none. */
export async function listRemote(client: S3Client, uri: string, written: readonly string[] = []): Promise<S3Object[]> {
  const { bucket, key } = parseS3(uri);
  const { prefix, includes } = selection(key);
  const listed = await listObjects(client, bucket, prefix).catch((error) => {
    const remedy = error.name === "AccessDenied" ? "\nIf another account owns it, see: sparkyard access" : "";
    throw new UserError(`${uri} cannot be listed: ${messageOf(error)}${remedy}`, { cause: error });
  });
  const objects = listed.filter((object) => includes(object.key));
  if (objects.length === 0 && written.length === 0) throw new UserError(`${uri} matches no object`);
  const folders = written.map((folder) => selection(parseS3(folder).key));
  return objects.filter((object) => !folders.some((folder) => folder.includes(object.key)));
}
