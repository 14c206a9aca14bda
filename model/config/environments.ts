/** The settings by which environments and teams share one cluster. */
import { z } from "zod";
import { keyArn } from "../arn";
import { type Environment, type Naming, PREVIEW_PREFIX } from "../environment";
import type { Job } from "../job";
import { secretsSchema, statementsSchema } from "../job/access";
import { companySettings, principal } from "./company";

/** The role that deploys previews is granted by name, so nothing else may be named like a preview. */
const unlikePreview = (name: string): boolean => !`${name}-`.includes(`-${PREVIEW_PREFIX}`);
const LIKE_PREVIEW = `"-${PREVIEW_PREFIX}" marks the resources of previews, so choose another name`;

/** Each is part of the name of another of a project's buckets, roles, groups or namespaces. */
const TAKEN = ["main", "pv", "preview", "previews", "state", "viewers", "watcher"];

export const projectName = z
  .string()
  .regex(/^[a-z]([a-z\d-]{0,18}[a-z\d])?$/, "use at most 20 lower-case letters, digits and -, starting with a letter")
  .refine(unlikePreview, LIKE_PREVIEW);

/** With a hyphen, the environment `b-c` of the project `a` would be named like the environment `c` of `a-b`. */
const environmentName = z
  .string()
  .regex(/^[a-z][a-z\d]{0,15}$/, "use at most 16 lower-case letters and digits, starting with a letter")
  .refine((name) => !TAKEN.includes(name), `${TAKEN.join(", ")} are taken; choose another name`);

export const bucketName = z
  .string()
  .regex(/^[a-z\d][a-z\d-]{1,61}[a-z\d]$/, "use 3 to 63 lower-case letters, digits and -")
  .refine(unlikePreview, LIKE_PREVIEW);

export const bucketSettings = z.strictObject({
  /** @default "<name>-<environment>-<region>-<account>"; "spark-ml-demo-<account>-<region>" for a cluster's own main */
  name: bucketName.optional(),
  /**
   * Let `cdktf destroy` delete the bucket and all that is in it.
   * @default false
   */
  destroyData: z.boolean().default(false),
  /**
   * The ARN of the key that encrypts this bucket. Main's also encrypts those that name none.
   * @default S3's own
   */
  kmsKey: keyArn.optional(),
});

export const jobList = z.array(
  z.custom<Job>((job) => typeof Object(job).name === "string", "give the result of defineJob"),
);

const declared = z.strictObject({
  /** @default main's */
  profile: z.enum(["small", "large"]).optional(),
  /** @default main's */
  jobs: jobList.optional(),
  /**
   * By variable, the secret that a job gets here in place of the one that it names.
   * @default none, and a job goes without each secret that main uses
   */
  secrets: secretsSchema.default({}),
  /**
   * IAM statements for its jobs.
   * @default none, and a job goes without each statement that main has
   */
  policyStatements: statementsSchema.default([]),
  bucket: bucketSettings.prefault({}),
  /** @default none; main's topic does not hear of this environment */
  alerts: companySettings.alerts,
  /** Added to main's. */
  tags: companySettings.tags,
});

/** What a cluster's owner knows of one of a team's environments. The watcher uses nothing that the team itself says. */
const admitted = z.strictObject({
  /** The roles that may deploy it and run commands in it. */
  roles: z.array(principal).default([]),
  /** As in the team's config, where that names a bucket or a key. */
  bucket: bucketSettings.omit({ destroyData: true }).prefault({}),
  /** As in the team's config. */
  alerts: companySettings.alerts,
});

const team = admitted.extend({
  /** The roles that may deploy and run commands in all of the team's environments and previews. */
  roles: z.array(principal).min(1, "name a role that the team deploys with"),
  /** The roles that may do so in its previews alone. */
  previewRoles: z.array(principal).default([]),
  /** What the pods of all its environments may request at once. */
  quota: z.strictObject({ cpu: z.int().min(1), memoryGiB: z.int().min(1) }),
  /**
   * The node groups that leave room for the quota. `NAME-spot` is a group's Spot twin.
   * @default ["spark"]
   */
  nodeGroups: z.array(z.string()).min(1).default(["spark"]),
  /** Those that the team declares. */
  environments: z.record(environmentName, admitted).default({}),
});

const labels = z.record(z.string(), z.string());

const joined = z.strictObject({
  /** An EKS cluster in the config's account and region. */
  name: z.string().regex(/^[A-Za-z\d][\w-]{0,99}$/, "give the cluster's name, not its ARN"),
  /**
   * The labels of the nodes for Spark, on a cluster that Sparkyard did not build. `{}` allows any node.
   * @default Sparkyard's node groups
   */
  nodeSelector: labels.optional(),
  /**
   * More labels, for the executors of jobs with `executors.spot`.
   * @default none
   */
  spotSelector: labels.optional(),
  /**
   * For the taints of those nodes.
   * @default none
   */
  tolerations: z
    .array(
      z.strictObject({
        key: z.string().optional(),
        operator: z.enum(["Equal", "Exists"]).optional(),
        value: z.string().optional(),
        effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
      }),
    )
    .optional(),
  /**
   * Install a watcher for this project, on a cluster that Sparkyard did not build.
   * @default false
   */
  watcher: z.boolean().default(false),
});

export const environmentSettings = {
  /**
   * Environments that last, beside main, by the name that `SPARKYARD_ENV` gives.
   * @default none
   */
  environments: z.record(environmentName, declared).default({}),
  /**
   * The cluster to join.
   * @default the project builds its own
   */
  cluster: joined.optional(),
  /**
   * The projects that may join this one's cluster, by their `name`.
   * @default none
   */
  teams: z.record(projectName, team).default({}),
};

export type Team = z.output<typeof team>;

type Declared = z.output<typeof declared>;

/** Where an environment's data and alerts go. */
export interface Destinations {
  readonly bucket: Partial<Declared["bucket"]>;
  readonly alerts?: Declared["alerts"];
}

/** A project's own config, or what a cluster's owner says of a team. */
export interface Tenant extends Naming, Destinations {
  readonly environments: Readonly<Record<string, Destinations>>;
}

/** An environment's bucket and topic. Of main's settings, the others inherit only the key. */
export function settingsFor(tenant: Tenant, env: Environment): Destinations {
  if (env.isMain) return { bucket: tenant.bucket, alerts: tenant.alerts };
  const own = env.isPreview ? { bucket: { destroyData: true } } : tenant.environments[env.id];
  const { bucket, alerts }: Destinations = own ?? { bucket: {} };
  return { bucket: { ...bucket, kmsKey: bucket.kmsKey ?? tenant.bucket.kmsKey }, alerts };
}
