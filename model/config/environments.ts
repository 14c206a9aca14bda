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
  /**
   * The bucket's name.
   * @default "<name>-<environment>-<region>-<account>"; "spark-ml-demo-<account>-<region>" for a cluster's own main
   */
  name: bucketName.optional(),
  /**
   * Lets a destroy delete the bucket and everything in it.
   * @default false
   */
  destroyData: z.boolean().default(false),
  /**
   * The ARN of the KMS key that encrypts the bucket. Main's key is also used by environments that name none.
   * @default S3's own
   */
  kmsKey: keyArn.optional(),
});

export const jobList = z.array(
  z.custom<Job>((job) => typeof Object(job).name === "string", "give the result of defineJob"),
);

const declared = z.strictObject({
  /**
   * Which sizes its jobs run with.
   * @default main's
   */
  profile: z.enum(["small", "large"]).optional(),
  /**
   * Its whole list of jobs. Use `changeJob` to vary one of main's.
   * @default main's
   */
  jobs: jobList.optional(),
  /**
   * For each environment variable, the secret that its jobs get in place of main's.
   * @default none; its jobs never get main's secrets
   */
  secrets: secretsSchema.default({}),
  /**
   * IAM statements for its jobs.
   * @default none; its jobs never get main's statements
   */
  policyStatements: statementsSchema.default([]),
  bucket: bucketSettings.prefault({}),
  /**
   * The SNS topic for this environment's alerts.
   * @default none; its alerts never go to main's topic
   */
  alerts: companySettings.alerts,
  /** Tags to add to main's. */
  tags: companySettings.tags,
});

/** What a cluster's owner knows of one of a team's environments. The watcher uses nothing that the team itself says. */
const admitted = z.strictObject({
  /** The IAM roles that may deploy this environment and run commands in it. */
  roles: z.array(principal).default([]),
  /** The team's bucket name and key, if its config sets them. The watcher saves the team's run records there. */
  bucket: bucketSettings.omit({ destroyData: true }).prefault({}),
  /** The same topic as in the team's config. The watcher sends the team's alerts there. */
  alerts: companySettings.alerts,
});

const team = admitted.extend({
  /** The roles that may deploy and run commands in all of the team's environments and previews. */
  roles: z.array(principal).min(1, "name a role that the team deploys with"),
  /** The roles that may deploy and run commands only in the team's previews. */
  previewRoles: z.array(principal).default([]),
  /** The most CPU and memory that all the team's environments and previews may request at once. */
  quota: z.strictObject({ cpu: z.int().min(1), memoryGiB: z.int().min(1) }),
  /**
   * The node groups that the team's jobs run on. For Spot executors, add the group's name followed by `-spot`.
   * @default ["spark"]
   */
  nodeGroups: z.array(z.string()).min(1).default(["spark"]),
  /** Each environment that the team's config declares, such as staging. */
  environments: z.record(environmentName, admitted).default({}),
});

const labels = z.record(z.string(), z.string());

const joined = z.strictObject({
  /** The name of an EKS cluster in the config's account and region. */
  name: z.string().regex(/^[A-Za-z\d][\w-]{0,99}$/, "give the cluster's name, not its ARN"),
  /**
   * The labels of the nodes for Spark, on a cluster that Sparkyard did not build. `{}` allows any node.
   * @default Sparkyard's node groups
   */
  nodeSelector: labels.optional(),
  /**
   * Additional node labels for the executors of jobs that set `executors.spot`.
   * @default none
   */
  spotSelector: labels.optional(),
  /**
   * Tolerations for those nodes' taints.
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
   * Installs the watcher on a cluster that Sparkyard did not build. Alerts and pipelines need it.
   * @default false
   */
  watcher: z.boolean().default(false),
});

export const environmentSettings = {
  /**
   * Long-lived environments besides main, such as staging. Select one with `SPARKYARD_ENV`.
   * @default none
   */
  environments: z.record(environmentName, declared).default({}),
  /**
   * An existing cluster to deploy to, in place of building one.
   * @default the project builds its own
   */
  cluster: joined.optional(),
  /**
   * Other projects that may deploy to this project's cluster, by the `name` in their config.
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
