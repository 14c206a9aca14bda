import type { S3Client } from "@aws-sdk/client-s3";
import { messageOf } from "../../model/errors";
import type { LatestResult, ResultRecord } from "../../model/records";
import { readJson } from "../../runtime/clients/s3";

/** The jobs and tables that a result has read, and that have changed since. Of a job, only the same date counts. */
export async function changedInputs(s3: S3Client, { job, read, wrote }: ResultRecord): Promise<string[]> {
  const results = Object.entries(read?.results ?? {}).map(async ([name, uri]) => {
    const [, output, folder] = /^s3a?(:.*)\/([^/]+)\/?$/.exec(uri) ?? [];
    const latest = output && (await readJson<LatestResult>(s3, `s3${output}/latest.json`));
    return latest && latest.folder !== folder ? [name] : [];
  });
  const tables = Object.entries(read?.tables ?? {}).map(async ([name, snapshot]) => {
    // Glue's client is slow to load.
    const { currentSnapshot }: typeof import("../../runtime/clients/glue") = require("../../runtime/clients/glue");
    // What a job writes to its own input is no news to it.
    return (await currentSnapshot(s3, name)) === (wrote?.tables?.[name] ?? snapshot) ? [] : [name];
  });
  const unknown = (error: unknown): string[] => {
    console.error(`${job}: cannot tell whether an input has changed: ${messageOf(error)}`);
    return [];
  };
  return (await Promise.all([...results, ...tables].map((each) => each.catch(unknown)))).flat();
}
