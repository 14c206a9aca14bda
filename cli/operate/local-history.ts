/** Spark's history server on this machine, for an environment whose event logs the cluster's server may not read. */
import { createWriteStream } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { GetObjectCommand, paginateListObjectsV2 } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { UserError } from "../../model/errors";
import { EVENT_LOGS_PREFIX } from "../../model/names";
import { sparkTools } from "../../runtime/toolchain/spark";
import type { Deployed } from "../deployed";
import { foreground } from "../foreground";
import { onInterrupt } from "../interrupt";

/** How many tries are copied when none is named. */
const NEWEST = 20;

/** Serves one try, or the newest, on loopback until Ctrl-C. Port 0 takes a free one. */
export async function serveHistory(
  deployed: Deployed,
  { port, applicationId = "" }: { readonly port: number; readonly applicationId?: string },
  onReady: (url: string) => void,
): Promise<void> {
  const files = await newestLogs(deployed, applicationId);
  if (files.length === 0)
    throw new UserError(
      `${deployed.env.name} has no event log${applicationId && " of that run"}; a job writes one once it starts a Spark session.`,
    );
  const { sparkHome, env } = await sparkTools();
  const dir = await mkdtemp(join(tmpdir(), "sparkyard-history-"));
  const remove = (): Promise<void> => rm(dir, { recursive: true, force: true });
  const limit = pLimit(8);
  try {
    await onInterrupt(remove, () =>
      Promise.all(files.map((file) => limit(copy, deployed, file, join(dir, "logs", file)))),
    );
    const settings = join(dir, "history.conf");
    await writeFile(
      settings,
      `spark.history.fs.logDirectory ${pathToFileURL(join(dir, "logs"))}\nspark.history.ui.port ${port}\n`,
    );
    const output: string[] = [];
    let url: string | undefined;
    const hear = (line: string): void => {
      if (url) return;
      output.push(line);
      const bound = /started at http:\/\/\S+:(\d+)/.exec(line)?.[1];
      url = bound && `http://127.0.0.1:${bound}`;
      if (url) onReady(url);
    };
    const args = ["org.apache.spark.deploy.history.HistoryServer", "--properties-file", settings];
    // Spark's pages have no login, so nobody but this machine may reach them.
    const variables = { ...process.env, ...env, SPARK_CONF_DIR: dir, SPARK_LOCAL_IP: "127.0.0.1" };
    await foreground(join(sparkHome, "bin/spark-class"), args, variables, hear);
    if (!url) throw new UserError(`The history server did not start:\n${output.slice(-20).join("\n")}`);
  } finally {
    await remove();
  }
}

/** A try's log is one file or one folder, whose name holds its application's id. */
async function newestLogs({ s3, bucket }: Deployed, applicationId: string): Promise<string[]> {
  const Prefix = `${EVENT_LOGS_PREFIX}/`;
  const files: { file: string; log: string; time: number }[] = [];
  for await (const { Contents = [] } of paginateListObjectsV2({ client: s3 }, { Bucket: bucket, Prefix })) {
    for (const { Key = "", LastModified } of Contents) {
      const file = Key.slice(Prefix.length);
      const [log = "", ...rest] = file.split("/");
      const isFile = [log, ...rest].every((part) => !["", ".", ".."].includes(part));
      if (isFile && log.includes(applicationId)) files.push({ file, log, time: Number(LastModified) });
    }
  }
  const newest = [...new Set(files.toSorted((a, b) => b.time - a.time).map(({ log }) => log))].slice(0, NEWEST);
  return files.filter(({ log }) => newest.includes(log)).map(({ file }) => file);
}

async function copy({ s3, bucket }: Deployed, file: string, path: string): Promise<void> {
  const { Body } = await s3.send(new GetObjectCommand({ Bucket: bucket, Key: `${EVENT_LOGS_PREFIX}/${file}` }));
  await mkdir(dirname(path), { recursive: true });
  await pipeline(Body as Readable, createWriteStream(path));
}
