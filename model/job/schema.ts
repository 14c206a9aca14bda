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
   * A fraction such as 0.5, or "500m", is what the pod requests; Spark counts the next whole number.
   * @default 1
   */
  cores: z
    .union([z.number(), z.string().transform((given) => Number(given.replace(/m$/, "e-3")))])
    .refine((cores) => cores >= 0.001 && Number.isFinite(cores), 'give a number of cores, such as 2, 0.5 or "500m"')
    .optional(),
  /**
   * The JVM's heap.
   * @default "2g"
   */
  memory: memory.optional(),
  /**
   * Memory beside the heap; Python workers live here.
   * @default 40% of the heap for a Python program and 10% for a jar, and at least 384m
   */
  memoryOverhead: memory.optional(),
  /**
   * Disk for shuffles and spills.
   * @default 10
   */
  scratchGiB: z.int().min(1).optional(),
});

const executors = pod.extend({
  /** @default 2 */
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
  driver: pod.optional(),
  executors: executors.optional(),
  /** Extra Spark settings. */
  sparkConf: z.record(z.string(), text).optional(),
});

const schedule = z.strictObject({
  /** Five fields, such as `"30 2 * * *"`, or `"manual"`. */
  cron: z.string(),
  /** @default "UTC" */
  timeZone: z.string().default("UTC"),
  /** @internal */
  pipeline: z.custom<PipelinePlace>().optional(),
});

export const jobSchema = sizing.extend({
  /** Names the job in commands, in Kubernetes and in the flags of jobs that come `after` it. */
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
   * The program's whole command line. `{NAME}` stands for an input, a parameter or the result of a job in `after`,
   * `{output}` for this run's result folder, and `{{` for a brace. A job that writes nothing leaves out `{output}`.
   * @default a flag for each input, parameter and job in `after`, and `--output`
   */
  args: z.array(text).optional(),
  /** Files and folders of the project that the program opens. They travel with it, at the same relative place. */
  files: z.array(localPath).default([]),
  /**
   * What executes SQL and DataFrames. Comet does so in native code, with half of `executors.memory`.
   * @default "comet" for a .sql program whose executors have 1g, and 512m for each core; otherwise "jvm"
   */
  engine: z.enum(["comet", "jvm"], 'give "comet" or "jvm"').optional(),
  /** The class to run, for a jar. */
  mainClass: z.string().optional(),
  /**
   * Python files, package folders and zips from elsewhere, which the program imports by their own names. What it
   * imports from its own folder is found without this.
   */
  modules: z.array(localPath).default([]),
  /** Each reaches the program as a flag of the same name. */
  inputs: inputs.default({}),
  /**
   * Folders and tables that the program writes in place. Each reaches it as a flag of the same name. Every other
   * environment writes a copy of its own.
   */
  outputs: z.record(flagName, outputSchema).default({}),
  /**
   * Parameters whose value, when given, is a file or folder and so becomes an input. With `hubFile`, a value of the
   * form `hf://owner/name` names that file in a Hugging Face repository.
   */
  fileParams: z.record(flagName, z.strictObject({ hubFile: z.string().optional() })).default({}),
  /**
   * A prefix in the environment's bucket, or an `s3://` URI. The results and `latest.json` go under it.
   * @default the job's name
   */
  output: z
    .string()
    .regex(/^(s3a?:\/\/[a-z\d.-]+\/)?[^/*?:][^*?:]*$/, "give a prefix, or an s3:// URI with one, without * ? or :")
    .optional(),
  /** Each reaches the program as a flag of the same name; lists are joined with commas. */
  params: params.default({}),
  /** Variables of the driver and the executors. Their values are in the manifest and in Terraform's state. */
  env: envSchema.default({}),
  /** Variables of the driver and the executors, each read from Secrets Manager when a run starts. */
  secrets: secretsSchema.default({}),
  /** The ARNs of the keys that encrypt inputs and outputs in S3, by their names, or as `output` or `program`. */
  kmsKeys: kmsKeysSchema.default({}),
  /** IAM statements for whatever else the program uses. The environment's jobs share one role, so all get them. */
  policyStatements: statementsSchema.default([]),
  /**
   * A key of the config's `nodeGroups`.
   * @default "spark"
   */
  nodeGroup: z.string().default("spark"),
  /** Settings that replace the ones above under the `large` profile. */
  large: sizing.optional(),
  /** Settings that replace the ones above in previews. A preview has no secret or statement but those given here. */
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
  /** Jobs that must complete first. The program gets each one's result as a flag of that job's name. */
  after: z.array(z.string()).default([]),
  /**
   * Run on a schedule instead of once per change, or with `"manual"` only when asked. The jobs that come after this one
   * follow each of its runs. In all of them, inputs, parameters and `args` may hold `{date}` or `{date-1}`.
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
   * Bounds on the job's metrics, by name. A run that fails one publishes no result, and is not retried.
   * @default none
   */
  checks: checksSchema.optional(),
  /**
   * How often the operator starts a failed driver again.
   * @default 1
   */
  retries: z.int().min(0).default(1),
  /**
   * A run that takes longer fails.
   * @default 180
   */
  deadlineMinutes: z.number().positive().default(180),
  /**
   * Whether the deploy waits for the job and fails with it.
   * @default true
   */
  wait: z.boolean().default(true),
  /**
   * How many results to keep under the output, or for a job that uses `{date}`, of each date.
   * @default 10
   */
  keepRuns: z.int().min(1).default(10),
  /** Merged into the SparkApplication's spec last: objects by key, containers by name, and all else replaced. */
  overrides: z.custom<SparkApplicationOverrides>((value) => typeof value === "object").optional(),
});

/** A job as a user writes it. */
export type JobProps = z.input<typeof jobSchema>;

/** A checked job: plain data, with its defaults filled in. */
export type Job = z.output<typeof jobSchema>;

export type Params = Job["params"];
