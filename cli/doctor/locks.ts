/** Terraform locks a stack's state in S3 with an object beside it, which stays if Terraform is killed. */
import { posix } from "node:path";
import { DeleteObjectCommand, type S3Client } from "@aws-sdk/client-s3";
import type { Config } from "../../model/config";
import { currentEnvironment } from "../../model/environment";
import { UserError } from "../../model/errors";
import { stacksOf } from "../../model/names";
import { awsAccess, clientSettings, identity, unlessMissing } from "../../runtime/clients/aws";
import { listObjects, readJson } from "../../runtime/clients/s3";
import { stateKey, statePlace } from "../../runtime/deploy/state";
import { LOCK_SUFFIX, type LockInfo } from "../../runtime/deploy/state-store";
import { type Finding, fail, finding, ok, type Verdict, warn } from "./finding";

const SUFFIX = `.tfstate${LOCK_SUFFIX}`;

interface Lock extends LockInfo {
  readonly stack: string;
  readonly bucket: string;
  readonly key: string;
}

/** None for local state, whose lock ends with its process. */
export function lockFindings(s3: S3Client, config: Config): Promise<Finding>[] {
  if (config.stateBucket === false) return [];
  return [finding("State locks", async () => verdict(config, await locks(s3, config)))];
}

/** Does what `terraform force-unlock` does, with no need for the stack's folder or its branch. Returns the stack. */
export async function unlock(s3: S3Client, config: Config, id: string): Promise<string> {
  const lock = (await locks(s3, config)).find(({ ID }) => ID === id);
  if (!lock) throw new UserError(`No state has the lock ${id}; see those that are held with: sparkyard doctor`);
  await s3.send(new DeleteObjectCommand({ Bucket: lock.bucket, Key: lock.key }));
  return lock.stack;
}

async function locks(s3: S3Client, config: Config): Promise<Lock[]> {
  const { bucket } = statePlace(config, (await identity(clientSettings(awsAccess(config)))).id);
  if (!bucket) return [];
  const objects = (await unlessMissing(listObjects(s3, bucket, `${posix.dirname(stateKey(config, "any"))}/`))) ?? [];
  const read = async (key: string): Promise<Lock[]> => {
    const info = await readJson<LockInfo>(s3, `s3://${bucket}/${key}`);
    return info ? [{ ...info, bucket, key, stack: posix.basename(key, SUFFIX) }] : [];
  };
  return (await Promise.all(objects.map(({ key }) => (key.endsWith(SUFFIX) ? read(key) : [])))).flat();
}

/** Another environment's lock does not stop this one's deploy. */
function verdict(config: Config, held: readonly Lock[]): Verdict {
  if (held.length === 0) return ok("None is held.");
  const needed = stacksOf(config, currentEnvironment(config));
  const lines = held.flatMap(({ stack, ID, Who, Created }) => [
    `${stack} was locked by ${Who} at ${Created.slice(0, 16).replace("T", " ")} UTC. If that deploy has ended, run:`,
    `npx sparkyard doctor --unlock ${ID}`,
  ]);
  return (held.some(({ stack }) => needed.includes(stack)) ? fail : warn)(lines.join("\n"));
}
