import { z } from "zod";
import type { SparkApplicationOverrides } from "../spark/application";
import { envSchema, kmsKeysSchema, secretsSchema, statementsSchema } from "./access";
import { checksSchema } from "./checks";
import { isRemote } from "./input";
import { inputSchema, outputSchema } from "./input-schema";
import type { PipelinePlace } from "./pipeline";
import { mebibytes } from "./resources";

const flagName = z.string().regex(/^[A-Za-z][\w-]*$/, "use letters, digits, - and _, starting with a letter");
const memory = z.string().refine(mebibytes, 'give a size with its unit, such as "512m", "4g" or "4Gi"');
/** Text, or a number or boolean that stands for its text. */
const text = z.union([z.string(), z.number().transform(String), z.boolean().transform(String)], "give a string");
const localPath = z
  .string()
  .min(1)
  .refine((path) => !isRemote(path), "give a local path; what lies in S3 is an input");
const inputs = z.record(flagName, inputSchema);
const params = z.record(flagName, z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]));

const pod = z.strictObject({
  /**
   * CPU cores for each pod. With a fraction such as 0.5 or "500m", the pod requests that much and Spark rounds up.
   * @default 1
   */
  cores: z
    .union([z.number(), z.string().transform((given) => Number(given.replace(/m$/, "e-3")))])
    .refine((cores) => cores >= 0.001 && Number.isFinite(cores), 'give a number of cores, such as 2, 0.5 or "500m"')
    .optional(),
  /**
   * The JVM's heap, such as "512m" or "8g".
   * @default "2g"
   */
  memory: memory.optional(),
  /**
   * Memory outside the JVM's heap, for Python workers and native libraries. The pod requests the sum of both.
   * @default 40% of the heap for Python or SQL and 10% for a jar, and at least 384m
   */
  memoryOverhead: memory.optional(),
  /**
   * Disk space for each pod's shuffles and spills.
   * @default 10
   */
  scratchGiB: z.int().min(1).optional(),
});

const executors = pod.extend({
  /**
   * How many executors to run.
   * @default 2
   */
  count: z.int().min(1).optional(),
  /**
   * Start with one executor and grow to `count` while there is work.
   * @default false
   */
  dynamic: z.boolean().optional(),
  /**
   * Run executors on Spot nodes. The driver stays on demand.
   * @default false
   */
  spot: z.boolean().optional(),
});

const sizing = z.strictObject({
  /** The size of the driver's pod. */
  driver: pod.optional(),
  /** The number and size of the executors. */
  executors: executors.optional(),
  /** Other Spark settings. Set sizes in `driver` and `executors` instead. */
  sparkConf: z.record(z.string(), text).optional(),
});

const schedule = z.strictObject({
  /** A cron expression with five fields, such as `"30 4 * * *"`, or `"manual"`. */
  cron: z.string(),
  /**
   * The time zone of the cron and of `{date}`, such as "Europe/Madrid".
   * @default "UTC"
   */
  timeZone: z.string().default("UTC"),
  /** @internal */
  pipeline: z.custom<PipelinePlace>().optional(),
});

export const jobSchema = sizing.extend({
  /** The job's name in commands, in Kubernetes and in other jobs' `after`. */
  name: z
    .string()
    .regex(/^[a-z]([a-z\d-]*[a-z\d])?$/, "use lower-case letters, digits and -, starting with a letter")
    .max(32, "use at most 32 characters, since Kubernetes names derive from it"),
  /** A Python file, a SQL script, or a jar with `mainClass`: a path from the project's folder, or an `s3://` URI. */
  program: z
    .string()
    .regex(/\.(py|sql|jar)$/, "give a .py file, a .sql file or a .jar")
    .refine((program) => !isRemote(program) || /^s3a?:[^*?]*$/.test(program), "give a path, or one file's s3:// URI"),
  /**
   * The program's whole command line. `{NAME}` stands for an input, a parameter, a named output or the result of a job
   * in `after`. `{output}` is this run's result folder; leave it out if the job writes nothing there. `{{` is a literal
   * brace.
   * @default a flag for each input, parameter and job in `after`, and `--output`
   */
  args: z.array(text).optional(),
  /**
   * Project files and folders that the program opens. They keep their relative paths on the driver and the executors.
   */
  files: z.array(localPath).default([]),
  /**
   * What runs SQL and DataFrame operations. Comet runs them in native code, and takes half of `executors.memory`.
   * @default "comet" for a .sql program whose executors have 1g, and 512m for each core; otherwise "jvm"
   */
  engine: z.enum(["comet", "jvm"], 'give "comet" or "jvm"').optional(),
  /** The class to run, for a jar. */
  mainClass: z.string().optional(),
  /**
   * Python files, packages and zips that the program imports from other folders. Imports from the program's own folder
   * are found automatically.
   */
  modules: z.array(localPath).default([]),
  /**
   * The data that the program reads: S3 URIs, local paths, globs or `{ table }`. The job is granted access to each, and
   * gets it as a flag of the same name.
   */
  inputs: inputs.default({}),
  /**
   * Tables and folders that the program writes in place. It gets each as a flag of the same name. Only main writes to
   * these places; other environments and local runs write their own copies.
   */
  outputs: z.record(flagName, outputSchema).default({}),
  /**
   * Parameters whose value is a file or folder, and is therefore treated as an input. With `hubFile`, a value of the
   * form `hf://owner/name` means that file in a Hugging Face repository.
   */
  fileParams: z.record(flagName, z.strictObject({ hubFile: z.string().optional() })).default({}),
  /**
   * Where the job's result folders and `latest.json` go: a prefix in the environment's bucket, or an `s3://` URI.
   * @default the job's name
   */
  output: z
    .string()
    .regex(/^(s3a?:\/\/[a-z\d.-]+\/)?[^/*?:][^*?:]*$/, "give a prefix, or an s3:// URI with one, without * ? or :")
    .optional(),
  /** Other values for the program. It gets each as a flag of the same name, with lists joined by commas. */
  params: params.default({}),
  /**
   * Environment variables for the driver and the executors. The values are visible in Kubernetes and in Terraform's
   * state.
   */
  env: envSchema.default({}),
  /** Environment variables whose values come from Secrets Manager when a run starts. Give each secret's ARN. */
  secrets: secretsSchema.default({}),
  /**
   * KMS key ARNs for encrypted data, by the name of the input or named output. Use `output` for the results, and
   * `program` for a program in S3.
   */
  kmsKeys: kmsKeysSchema.default({}),
  /** IAM statements for any other AWS access. All jobs of an environment share one role, so all of them get these. */
  policyStatements: statementsSchema.default([]),
  /**
   * The node group to run on: a key of the config's `nodeGroups`.
   * @default "spark"
   */
  nodeGroup: z.string().default("spark"),
  /** Sizes and Spark settings to use instead when the config's `profile` is "large". */
  large: sizing.optional(),
  /**
   * Settings to use instead in previews. A preview gets only the S3 inputs, secrets and IAM statements named for it.
   */
  preview: z
    .strictObject({
      inputs: inputs.optional(),
      params: params.optional(),
      env: envSchema.optional(),
      secrets: secretsSchema.optional(),
      kmsKeys: kmsKeysSchema.optional(),
      policyStatements: statementsSchema.optional(),
      /**
       * What `{date}` means in a scheduled job's preview.
       * @default the day of the synth
       */
      date: z.iso.date('give a day such as "2027-01-31"').optional(),
    })
    .optional(),
  /**
   * Jobs that must complete first. The program gets each one's result as a flag of that job's name. If one of them is
   * scheduled, this job joins its pipeline and runs after each of its runs.
   */
  after: z.array(z.string()).default([]),
  /**
   * Run on a cron instead of in the deploy, or with `"manual"` only when asked. This job and those after it form a
   * pipeline, and can use `{date}` or `{date-1}` in their inputs, outputs, parameters and `args`.
   */
  schedule: z
    .union(
      [z.literal("manual").transform((cron): z.output<typeof schedule> => ({ cron, timeZone: "UTC" })), schedule],
      {
        error: 'give "manual", or a cron as in { cron: "30 2 * * *", timeZone: "UTC" }',
      },
    )
    .optional(),
  /**
   * Bounds on the job's metrics, by metric name. A run that breaks one fails without a retry, and publishes no result.
   * @default none
   */
  checks: checksSchema.optional(),
  /**
   * How many times a failed driver is started again.
   * @default 1
   */
  retries: z.int().min(0).default(1),
  /**
   * How long a run may take, from its submission through all its tries, before it is stopped and fails.
   * @default 180
   */
  deadlineMinutes: z.number().positive().default(180),
  /**
   * Whether the deploy waits for the job, and fails if the job does.
   * @default true
   */
  wait: z.boolean().default(true),
  /**
   * How many results to keep. A job that uses `{date}` keeps this many for each date.
   * @default 10
   */
  keepRuns: z.int().min(1).default(10),
  /**
   * Fields to merge into the SparkApplication's spec: objects by key, containers by name, and other values replaced. It
   * cannot set `arguments`, `mainApplicationFile`, `mainClass` or `type`.
   */
  overrides: z.custom<SparkApplicationOverrides>((value) => typeof value === "object").optional(),
});

/** A job as a user writes it. */
export type JobProps = z.input<typeof jobSchema>;

/** A checked job: plain data, with its defaults filled in. */
export type Job = z.output<typeof jobSchema>;

export type Params = Job["params"];
