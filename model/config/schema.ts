import { z } from "zod";
import { companySettings } from "./company";
import { bucketName, bucketSettings, environmentSettings, jobList, projectName } from "./environments";
import { imageSchema } from "./image";
import { nodeSettings } from "./nodes";

const cidr = z.cidrv4('give an IPv4 range such as "203.0.113.7/32"');

const github = z.strictObject({
  /** `owner/name`, capitalised as on GitHub. `owner@id/name@id` also shuts out a later owner of the name. */
  repository: z.string().regex(/^[\w-]+\/[\w.-]+$|^[\w-]+@\d+\/[\w.-]+@\d+$/, 'give "owner/name"'),
  /**
   * The branch whose workflows may deploy main.
   * @default "main"
   */
  branch: z
    .string()
    .regex(/^[\w./-]+$/, "give one branch, in letters, digits and . / _ -")
    .default("main"),
  /**
   * The files, folders and globs outside their own buckets that previews may read, as `s3://` or `bucket:` URIs.
   * @default the S3 inputs that the jobs name in `preview.inputs`
   */
  previewData: z
    .array(z.string().regex(/^(bucket:|s3a?:\/\/[a-z\d.-]+(\/|$))/, "give an s3:// or bucket: URI"))
    .optional(),
});

export const configSchema = z.strictObject({
  /**
   * The AWS region to deploy to.
   * @default "us-east-1"
   */
  region: z
    .string()
    .regex(/^[a-z]{2}(-[a-z]+)+-\d$/, 'give an AWS region such as "eu-west-1"')
    .default("us-east-1"),
  /**
   * The project's name. It names the cluster, unless the project joins one, and prefixes every role and repository.
   * Changing it starts a separate deployment.
   * @default "sparkyard"
   */
  name: projectName.default("sparkyard"),
  /**
   * `large` applies each job's `large` settings, on larger nodes.
   * @default "small"
   */
  profile: z.enum(["small", "large"]).default("small"),
  /** The jobs to deploy, each made with `defineJob` or `changeJob`. */
  jobs: jobList,
  /**
   * Who can reach the Kubernetes API: these public IPv4 ranges and the VPC, or with `"private"` only the VPC. A deploy
   * to AWS requires it.
   */
  apiAccess: z
    .union([z.literal("private"), z.array(cidr).min(1)], 'give "private" or IPv4 ranges such as ["203.0.113.7/32"]')
    .optional(),
  /**
   * The cluster's Kubernetes version. Raise it by one minor version at a time.
   * @default "1.36"
   */
  kubernetesVersion: z
    .string()
    .regex(/^1\.\d\d$/, 'give a minor version such as "1.36"')
    .default("1.36"),
  /**
   * The address range of a new VPC, or the private subnets of your own VPC in at least two zones.
   * @default { cidr: "10.42.0.0/16" }
   */
  network: z
    .union(
      [
        z.strictObject({ cidr: cidr.regex(/\/(1[6-9]|20)$/, "give a range between /16 and /20") }),
        z.strictObject({ subnetIds: z.array(z.string().startsWith("subnet-")).min(2) }),
      ],
      "give { cidr } with a range between /16 and /20, or { subnetIds } with two or more private subnets",
    )
    .default({ cidr: "10.42.0.0/16" }),
  ...nodeSettings,
  ...companySettings,
  ...environmentSettings,
  /** The main environment's bucket. */
  bucket: bucketSettings.prefault({}),
  /**
   * The bucket for Terraform's state, which the first deploy creates. With `false`, state is in `.sparkyard/state`.
   * @default "<name>-state-<region>-<account>"
   */
  stateBucket: bucketName.or(z.literal(false)).optional(),
  /**
   * The GitHub repository whose workflows deploy. `sparkyard bootstrap` creates their IAM roles.
   * @default none
   */
  github: github.optional(),
  /** Python packages and jars to add to the image that all jobs run from, or an image of your own. */
  image: imageSchema.prefault({}),
});

/** The config as a user writes it. */
export type ConfigProps = z.input<typeof configSchema>;

/** A checked config, with its defaults filled in. */
export type Config = z.output<typeof configSchema>;
