/** `sparkyard run --upstream`: runs jobs in order, each into a folder of its name, and skips those that are unchanged. */
import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import type { Config } from "../../model/config";
import { digest } from "../../model/digest";
import { UserError } from "../../model/errors";
import type { Job } from "../../model/job";
import { type Input, isRemote, isTable, type Table } from "../../model/job/input";
import { isS3 } from "../../model/s3-uri";
import { SPARK_VERSION } from "../../model/spark/versions";
import { bundleOf, programOf } from "../../runtime/deploy/sources/bundle";
import { contentDigest, listLocal, localPath } from "../../runtime/deploy/sources/local";
import { localDisk } from "../results/file-system";
import { isLocal, localSnapshot } from "./outputs";

/** For each job that has run into the folder: its fingerprint, and a digest of what it left. */
const STATE = ".sparkyard-runs.json";
type State = Record<string, { readonly fingerprint: string; readonly left: string }>;

export async function runInOrder(
  jobs: readonly Job[],
  { config, dir }: { config: Config; dir: string },
  run: (job: Job, output: string) => Promise<void>,
): Promise<void> {
  // A mistake in the last job's program should not wait for the first job's run.
  const bundles = new Map(jobs.map((job) => [job, bundleOf(programOf(job)).digest]));
  const state: State = JSON.parse((await localDisk.readText(join(dir, STATE))) ?? "{}");
  const leftBy = async ({ name, outputs }: Job): Promise<string> =>
    digest(await contentsOf([resolve(dir, name), ...Object.values(outputs)], config));
  const current = new Map<Job, string>();
  for (const job of jobs) {
    const fingerprint = digest([bundles.get(job), await decidersOf(job, config)]);
    const last = state[job.name];
    current.set(job, fingerprint);
    if (last?.fingerprint === fingerprint && last.left === (await leftBy(job))) {
      console.log(`${job.name}: unchanged`);
      continue;
    }
    console.log(`${job.name}: running`);
    await run(job, join(dir, job.name));
    // Jobs may share a table or a folder, and what one adds there is no reason to repeat those before it.
    for (const [each, fingerprint] of current) state[each.name] = { fingerprint, left: await leftBy(each) };
    await localDisk.write(join(dir, STATE), JSON.stringify(state));
  }
}

/** All but the program that decides a result. The results of earlier jobs are among the inputs. */
async function decidersOf(job: Job, config: Config): Promise<unknown> {
  const { retries, deadlineMinutes, wait, keepRuns, preview, ...settings } = job;
  const written = Object.values(job.outputs).map((output) => digest(output));
  const read = Object.values(job.inputs).filter((input) => !written.includes(digest(input)));
  const contents = await contentsOf([...read, ...(isS3(job.program) ? [job.program] : [])], config);
  return [SPARK_VERSION, config.image.pythonPackages, config.image.jars, settings, contents];
}

/** For each place, something that changes when it does. One that cannot be looked at, as in HDFS, always has. */
function contentsOf(places: readonly Input[], config: Config): Promise<unknown[]> {
  const contentOf = async (place: Input): Promise<unknown> => {
    if (isTable(place) && isLocal(place)) return localSnapshot(place);
    if (isTable(place) || (isRemote(place) && isS3(place))) return contentInAws(place, config);
    if (isRemote(place) && !place.startsWith("file:")) return randomUUID();
    return contentDigest(listLocal(await localPath(isRemote(place) ? place.replace(/^file:\/+/, "/") : place)));
  };
  const problemOf = (error: unknown): string =>
    error instanceof UserError && !error.cause ? error.message : randomUUID();
  return Promise.all(places.map((place) => contentOf(place).catch(problemOf)));
}

/** The AWS SDK is loaded only for jobs that read from there. */
async function contentInAws(place: Table | string, config: Config): Promise<unknown> {
  const { awsAccess }: typeof import("../../runtime/clients/aws") = require("../../runtime/clients/aws");
  const { s3Client }: typeof import("../../runtime/clients/s3") = require("../../runtime/clients/s3");
  const { currentSnapshot }: typeof import("../../runtime/clients/glue") = require("../../runtime/clients/glue");
  const {
    listRemote,
  }: typeof import("../../runtime/deploy/sources/remote") = require("../../runtime/deploy/sources/remote");
  const s3 = s3Client(awsAccess(config));
  return isTable(place) ? currentSnapshot(s3, place.table) : listRemote(s3, place);
}
