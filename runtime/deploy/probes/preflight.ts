import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { S3Client } from "@aws-sdk/client-s3";
import { PROJECT_TAG } from "../../../model/environment";
import { isRemote } from "../../../model/job/input";
import type { Joiner } from "../../../model/joining";
import { parseS3 } from "../../../model/s3-uri";
import { type AwsAccess, clientSettings, unlessMissing } from "../../clients/aws";
import { hasBucket, s3Client } from "../../clients/s3";
import { NO_AWS_CLI, onPath } from "../../util/programs";
import { changeProblems, findCluster, type WantedCluster } from "../cluster-changes";
import { type Sharer, strandedProblems } from "../dependents";
import { joinProblems } from "../joining";
import { bucketTag } from "../previews";
import { checkReplacements, type StackJson, type StackToCheck, TRIAL } from "../replacements";
import { asProblem, findSources } from "../sources";
import type { Sources } from "../sources/declared";
import { bucketProblems, recorded, stateProblems } from "../state";
import { readState } from "../state-store";

export interface Request {
  readonly aws: AwsAccess;
  /** The bucket that this deploy may be about to create. */
  readonly bucket: string;
  readonly jobs: readonly Sources[];
  /** Mistakes in the config that must stop a deploy but not a synth or a destroy. */
  readonly known: readonly string[];
  /** More of them, which count only while the cluster does not exist. */
  readonly ifNewCluster?: readonly string[];
  /** The project that the bucket must belong to, if it exists. */
  readonly owner?: string;
  /** The stacks in which nothing lasting may be replaced, this one first. */
  readonly protects: readonly string[];
  /** Roles that `bootstrap` must have created. */
  readonly ciRoles?: readonly string[];
  /** Present where this deploy needs what another has set up in the cluster. */
  readonly joins?: Joiner;
  /** Present in main: the namespaces that the config still provides for. */
  readonly keeps?: Sharer & { readonly namespaces: readonly string[] };
  /** Present where this deploy owns the cluster. */
  readonly cluster?: WantedCluster;
}

/** Everything that would stop the deploy later and can be seen before anything is created. */
export async function probe(request: Request): Promise<{ problem: string; passed: string }> {
  if (process.env[TRIAL]) return { problem: "", passed: "" };
  const { aws, bucket, jobs, known, owner, protects, ciRoles = [], joins, keeps, cluster } = request;
  const s3 = s3Client(aws);
  const problems = [...known, ...stateProblems({ bucket: synthesized(".").terraform.backend?.s3?.bucket })];
  for (const role of ciRoles) {
    if (await hasRole(aws, role)) continue;
    problems.push(`The config names a GitHub repository, but there is no role ${role}. Run: sparkyard bootstrap`);
  }
  if (joins) problems.push(...(await joinProblems(aws, joins).catch((error) => [asProblem(error)])));
  if (keeps) problems.push(...(await strandedProblems(keeps, keeps.namespaces)));
  const existing = cluster && (await findCluster(aws, cluster.name));
  if (existing) problems.push(...changeProblems(existing, cluster));
  else problems.push(...(request.ifNewCluster ?? []));
  if (!onPath("aws")) problems.push(NO_AWS_CLI);
  // Whatever keeps the bucket from answering is for Terraform to report.
  const created = await hasBucket(s3, bucket).catch(() => false);
  for (const job of jobs) {
    const inputs = Object.entries(job.inputs).filter(
      ([, input]) => created || !isRemote(input) || parseS3(input).bucket !== bucket,
    );
    await findSources(s3, { ...job, inputs: Object.fromEntries(inputs) }).catch((error) =>
      problems.push(asProblem(error)),
    );
  }

  const stacks = await Promise.all(protects.map((name) => openStack(s3, name)));
  const [own] = stacks;
  const isImported = own?.json.import?.some(({ to }) => to.startsWith("aws_s3_bucket."));
  if (owner && own && created && !isImported)
    problems.push(...bucketProblems(bucket, await bucketTag(s3, bucket, PROJECT_TAG), owner, own.state));
  const passedBefore = recorded(own?.state ?? "", "terraform_data", "input");
  const replacements = await checkReplacements(stacks, JSON.stringify(passedBefore));
  return { problem: [...problems, ...replacements.problems].join("\n"), passed: replacements.passed };
}

function synthesized(dir: string): StackJson {
  return JSON.parse(readFileSync(resolve(dir, "cdk.tf.json"), "utf8"));
}

/** Terraform runs a probe in its stack's folder, beside those of the other stacks. */
async function openStack(s3: S3Client, name: string): Promise<StackToCheck> {
  const dir = resolve("..", name);
  const json = synthesized(dir);
  return { name, dir, json, state: await readState(s3, json.terraform.backend ?? {}) };
}

async function hasRole(aws: AwsAccess, RoleName: string): Promise<boolean> {
  const { GetRoleCommand, IAMClient }: typeof import("@aws-sdk/client-iam") = require("@aws-sdk/client-iam");
  return Boolean(await unlessMissing(new IAMClient(clientSettings(aws)).send(new GetRoleCommand({ RoleName }))));
}
