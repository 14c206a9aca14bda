/** What the role of a workflow may do in AWS. Each grant rests on a name that only its environment, or only previews, have. */

import type { Config } from "../../model/config";
import { isPreviewData, jobsFor, jobsOnAnyDate, previewData } from "../../model/config/environment-jobs";
import { settingsFor } from "../../model/config/environments";
import { ecrAddress } from "../../model/config/image";
import { ENVIRONMENT_TAG, type Environment, environmentNamed, PROJECT_TAG } from "../../model/environment";
import { copiedDatabase } from "../../model/job/copies";
import {
  inputLocations,
  outputLocations,
  type S3Location,
  type S3Locations,
  tablesOf,
} from "../../model/job/locations";
import { databaseOf, outputUri } from "../../model/job/output";
import {
  anyPreviewBucket,
  bucketName,
  ciArn,
  ciNames,
  clusterName,
  confinement,
  iamArn,
  previewsPrefix,
  repositoryName,
  sparkRoleName,
  stateBucketName,
} from "../../model/names";
import { isS3, parseS3 } from "../../model/s3-uri";
import { stateKey } from "../../runtime/deploy/state";
import type { Account } from "../terraform/account";
import { databaseStatements, tableStatements } from "./glue-grants";
import { declaredStatements, keyStatements, locationStatements } from "./grants";
import { allow, distinct, type Statement } from "./policy";
import { s3Statements } from "./s3-grants";

/** What Terraform's resources for a bucket ask of S3, and what steps and commands do with its objects. */
const BUCKET_ACTIONS = [
  ...["CreateBucket", "DeleteBucket", "ListBucket", "ListBucketVersions", "ListBucketMultipartUploads"],
  ...["TagResource", "UntagResource", "ListTagsForResource", "DeleteBucketPolicy"],
  ...["BucketTagging", "BucketPolicy", "BucketVersioning", "BucketPublicAccessBlock"].flatMap(getAndPut),
  ...["EncryptionConfiguration", "LifecycleConfiguration"].flatMap(getAndPut),
  ...["GetBucketAcl", "GetBucketCORS", "GetBucketWebsite", "GetBucketLogging", "GetBucketLocation"],
  ...["GetBucketRequestPayment", "GetBucketObjectLockConfiguration"],
  ...["GetAccelerateConfiguration", "GetReplicationConfiguration"],
];
const OBJECT_ACTIONS = [
  ...["Object", "ObjectTagging"].flatMap(getAndPut),
  ...["GetObjectVersion", "DeleteObject", "DeleteObjectVersion", "AbortMultipartUpload", "ListMultipartUploadParts"],
];
const REPOSITORY_ACTIONS = [
  ...[
    "CreateRepository",
    "DescribeRepositories",
    "DeleteRepository",
    "TagResource",
    "UntagResource",
    "ListTagsForResource",
  ],
  ...["PutImageScanningConfiguration", "PutImageTagMutability"],
  ...["ListImages", "DescribeImages", "BatchGetImage", "GetDownloadUrlForLayer", "BatchCheckLayerAvailability"],
  ...["InitiateLayerUpload", "UploadLayerPart", "CompleteLayerUpload", "PutImage", "BatchDeleteImage"],
];

function getAndPut(thing: string): string[] {
  return [`Get${thing}`, `Put${thing}`];
}

function of(service: string, ...actions: string[]): string[] {
  return actions.map((action) => `${service}:${action}`);
}

/** For previews, a pattern. */
function ownBucket(config: Config, env: Environment, account: Account): string {
  return env.isPreview ? anyPreviewBucket(config, account.id) : bucketName(config, env, account.id);
}

/** All of its own bucket, and outside that what its jobs name. Previews read only the listed data. */
function placesOf(config: Config, env: Environment, account: Account): Required<S3Locations> {
  const jobs = jobsOnAnyDate(config, env, account.id);
  const bucket = bucketName(config, env, account.id);
  const own = { uri: `s3://${ownBucket(config, env, account)}`, kmsKey: settingsFor(config, env).bucket.kmsKey };
  const inOwn = ({ uri }: S3Location): boolean => parseS3(uri).bucket === bucket;
  const write = [
    own,
    ...outputLocations(jobs, bucket).map((place) => (inOwn(place) ? { ...place, uri: own.uri } : place)),
  ];
  const inputs = inputLocations(jobs).filter((place) => !inOwn(place));
  if (!env.isPreview) return { read: inputs, write };
  const listed = previewData(config, account.id).filter(isS3);
  const keyed = inputs.filter(({ uri, kmsKey }) => kmsKey && isPreviewData(config, account.id, uri));
  return { read: [...listed.map((uri) => ({ uri })), ...keyed], write };
}

/** The tables that its jobs name, and any in its copies of databases. */
function tablesUsed(config: Config, env: Environment, account: Account): { read: string[]; write: string[] } {
  const { read, write } = tablesOf(jobsOnAnyDate(config, env, account.id));
  if (env.isMain) return { read, write };
  const prefix = copiedDatabase(config, env.id, "");
  return {
    read: read.filter((table) => !table.startsWith(prefix)),
    write: [`${copiedDatabase(config, env.id, "*")}.*`],
  };
}

/** The most that the role of an environment's jobs can do, whatever a workflow deploys. */
export function boundaryStatements(config: Config, env: Environment, account: Account): Statement[] {
  const jobs = jobsOnAnyDate(config, env, account.id);
  return [
    ...locationStatements(account.partition, placesOf(config, env, account)),
    ...tableStatements(account, tablesUsed(config, env, account)),
    ...declaredStatements(jobs),
  ];
}

/** What it takes to deploy an environment, to run commands in it and to destroy it. */
export function deployerStatements(config: Config, env: Environment, account: Account): Statement[] {
  return distinct([storage, tables, images, roles, podIdentity].flatMap((part) => part(config, env, account)));
}

function storage(config: Config, env: Environment, account: Account): Statement[] {
  const arn = (path: string): string => `arn:${account.partition}:s3:::${path}`;
  const state = stateBucketName(config, account.id);
  const states = arn(`${state}/${stateKey(config, env.isPreview ? env.id : `${env.id}-*`)}`);
  const own = arn(ownBucket(config, env, account));
  return [
    allow(of("s3", ...BUCKET_ACTIONS), [own]),
    allow(of("s3", ...OBJECT_ACTIONS), [`${own}/*`]),
    allow(["s3:ListBucket"], [arn(state)]),
    allow(["s3:GetObject", "s3:PutObject", "s3:DeleteObject"], [states, `${states}.tflock`]),
    ...locationStatements(account.partition, placesOf(config, env, account)),
    ...(env.isPreview ? mainsMetrics(config, account) : []),
  ];
}

/** What a preview is compared with. */
function mainsMetrics(config: Config, account: Account): Statement[] {
  const main = environmentNamed("main");
  const bucket = bucketName(config, main, account.id);
  const jobs = jobsFor(config, main, account.id);
  const elsewhere = jobs.filter(({ output }) => output && isS3(output));
  const outputs = [`s3://${bucket}/*`, ...elsewhere.map((job) => outputUri(job, bucket))];
  const metrics = outputs.flatMap((output) =>
    ["latest.json", "*/metrics.json", "*/_metrics.json"].map((file) => `${output}/${file}`),
  );
  const results = jobs.map((job) => ({ uri: outputUri(job, bucket), kmsKey: job.kmsKeys.output }));
  return [
    ...s3Statements(account.partition, { read: metrics }),
    ...keyStatements({ read: [{ uri: `s3://${bucket}`, kmsKey: config.bucket.kmsKey }, ...results] }),
  ];
}

/** Only a preview's databases are ever dropped. */
function tables(config: Config, env: Environment, account: Account): Statement[] {
  const { read, write } = tablesUsed(config, env, account);
  return [
    ...tableStatements(account, { read: [...read, ...write] }),
    ...[...new Set(write.map(databaseOf))]
      .flatMap((pattern) => databaseStatements(account, pattern))
      .map((each) => ({
        ...each,
        Action: each.Action.filter((action) => env.isPreview || !action.includes("Delete")),
      })),
  ];
}

function images(config: Config, env: Environment, account: Account): Statement[] {
  const own = account.arn("ecr", `repository/${repositoryName(config, env)}`);
  const ecr = ecrAddress(config.image.uri ?? config.image.base);
  const source = ecr && `arn:${account.partition}:ecr:${ecr.region}:${ecr.account}:repository/${ecr.repository}`;
  return [
    allow(["ecr:GetAuthorizationToken"], ["*"]),
    allow(of("ecr", ...REPOSITORY_ACTIONS), [own]),
    ...(source ? [allow(["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"], [source])] : []),
  ];
}

/**
 * An environment that an administrator deployed from an older config has a role with no boundary. Its policy or its pods
 * would give the deployer anything, so all but looking is confined to the path of bounded roles.
 */
function roles(config: Config, env: Environment, account: Account): Statement[] {
  const prefix = env.isPreview ? previewsPrefix(config) : sparkRoleName(config, env);
  const named = (kind: "role" | "policy", path = ciNames(config, env).boundedPath): string =>
    iamArn(kind, account, path, `${prefix}*`);
  const iam = (...actions: string[]): string[] => of("iam", ...actions);
  const toPods = { StringEquals: { "iam:PassedToService": "pods.eks.amazonaws.com" } };
  const looking = [
    allow(iam("ListPolicies"), ["*"]),
    // IAM judges a request about a missing role as if it had no path.
    allow(iam("GetRole", "ListRolePolicies", "ListAttachedRolePolicies", "ListInstanceProfilesForRole"), [
      named("role"),
      named("role", "/"),
    ]),
  ];
  if (confinement(config, env) === "fixed role") {
    const fixed = ciArn(config, env, account, "fixedSparkRole");
    return [...looking, allow(iam("GetRole"), [fixed]), allow(iam("PassRole"), [fixed], toPods)];
  }
  return [
    ...looking,
    allow(iam("CreateRole", "AttachRolePolicy", "DetachRolePolicy"), [named("role")], {
      StringEquals: { "iam:PermissionsBoundary": ciArn(config, env, account, "boundary") },
    }),
    allow(iam("TagRole", "UntagRole", "UpdateAssumeRolePolicy", "DeleteRole"), [named("role")]),
    allow(iam("PassRole"), [named("role")], toPods),
    allow(
      [
        ...iam("CreatePolicy", "GetPolicy", "TagPolicy", "UntagPolicy", "DeletePolicy"),
        ...iam("CreatePolicyVersion", "GetPolicyVersion", "ListPolicyVersions", "DeletePolicyVersion"),
      ],
      [named("policy")],
    ),
  ];
}

/** An association's ARN does not say whose it is, so its tags do, and another's cannot be tagged as its own. */
function podIdentity(config: Config, env: Environment, account: Account): Statement[] {
  const name = clusterName(config);
  const cluster = account.arn("eks", `cluster/${name}`);
  const associations = account.arn("eks", `podidentityassociation/${name}/*`);
  const own = (tag: string): Record<string, string> => ({
    [`aws:${tag}/${PROJECT_TAG}`]: config.name,
    [`aws:${tag}/${ENVIRONMENT_TAG}`]: env.id,
  });
  const [requested, present] = [own("RequestTag"), own("ResourceTag")];
  return [
    allow(["eks:ListClusters"], ["*"]),
    allow(["eks:DescribeCluster", "eks:ListPodIdentityAssociations"], [cluster]),
    allow(["eks:DescribePodIdentityAssociation"], [associations]),
    allow(["eks:CreatePodIdentityAssociation"], [cluster], { StringLike: requested }),
    allow(["eks:TagResource"], [associations], { StringLike: requested, StringLikeIfExists: present }),
    allow(["eks:TagResource"], [associations], { StringLike: present, StringLikeIfExists: requested }),
    allow(
      ["eks:UntagResource", "eks:UpdatePodIdentityAssociation", "eks:DeletePodIdentityAssociation"],
      [associations],
      {
        StringLike: present,
      },
    ),
  ];
}
