/** The objects that stand for a job in the cluster, and the settings that they carry to the watcher and the commands. */
import { ENVIRONMENT_LABEL } from "../environment";
import type { Job } from "../job";
import { dayIn } from "../job/dates";
import { MANUAL } from "../job/pipeline";
import { asciiJson, merge } from "../objects";
import { API_VERSION, type JobObject, type SparkApplication, type SparkApplicationSpec } from "./application";
import { FINGERPRINT_LABEL, JOB_LABEL } from "./manifest";

export const SETTINGS_ANNOTATION = "sparkyard.dev/settings";

/** Changes each time that a deploy changes anything about a job, even what leaves its fingerprint alone. */
export const REVISION_LABEL = "sparkyard.dev/revision";

/** The watcher deletes a schedule's older runs once it has seen them. While it is down, the operator keeps this many. */
const UNSEEN_RUNS = 100;

/** What a run was submitted with. The config may have changed since. Later formats may add keys, but keep these. */
export interface RunSettings {
  readonly format: 1;
  readonly job: string;
  /** The environment's, which keeps the run's record. */
  readonly bucket: string;
  /** The `s3://` URI that holds the results. */
  readonly output: string;
  readonly deadlineMinutes: number;
  /** For a schedule, what its runs need the role to keep. */
  readonly grants?: readonly string[];
  /** For a schedule, the jobs of its pipeline that it comes after. Absent if an earlier release deployed it. */
  readonly after?: readonly string[];
  /** Whether the driver may exit with 0 and still have failed. */
  readonly hasChecks?: boolean;
  /** Present for a schedule that uses `{date}`. */
  readonly timeZone?: string;
  /** What `{date}` means, where whoever started the run chose it. */
  readonly date?: string;
  /** What a rerun submits, where a later deploy has changed the job's limits. */
  readonly nextSpec?: SparkApplicationSpec;
}

export interface Identity {
  readonly name: string;
  readonly namespace: string;
  /** The fingerprint. */
  readonly run: string;
  readonly revision?: string;
  /** The operator copies labels to the pods, where cost reports find them. */
  readonly environment?: string;
  readonly settings?: RunSettings;
}

/** The object that submits a spec: once, or on the job's schedule. */
export function applicationObject(job: Job, given: SparkApplicationSpec, identity: Identity): JobObject {
  const { name, namespace, run, revision, environment, settings } = identity;
  const labels = {
    [JOB_LABEL]: job.name,
    [FINGERPRINT_LABEL]: run,
    ...(revision && { [REVISION_LABEL]: revision }),
    ...(environment && { [ENVIRONMENT_LABEL]: environment }),
  };
  const metadata = { name, namespace, labels };
  // The operator gives a schedule's runs its labels and its spec, but not its own annotations.
  const after = job.schedule && (job.schedule.pipeline?.after ?? []);
  const annotations = settings && annotationOf({ ...settings, after, hasChecks: job.checks && true });
  const spec = merge(given, annotations && { driver: { annotations } });
  if (!job.schedule) return { apiVersion: API_VERSION, kind: "SparkApplication", metadata, spec };
  return {
    apiVersion: API_VERSION,
    kind: "ScheduledSparkApplication",
    metadata,
    spec: {
      schedule: job.schedule.cron,
      timeZone: job.schedule.timeZone,
      // The operator leaves a suspended schedule alone, which makes it a template for the watcher and `rerun`.
      ...(job.schedule.cron === MANUAL && { suspend: true }),
      concurrencyPolicy: "Forbid",
      successfulRunHistoryLimit: UNSEEN_RUNS,
      failedRunHistoryLimit: UNSEEN_RUNS,
      template: spec,
    },
  };
}

export function annotationOf(settings: RunSettings): Record<string, string> {
  return { [SETTINGS_ANNOTATION]: asciiJson(settings) };
}

/** The annotation on the object itself wins, since it can be written without editing the spec, which restarts a run. */
export function settingsOf(object: JobObject): RunSettings {
  const spec = "template" in object.spec ? object.spec.template : object.spec;
  const json = object.metadata.annotations?.[SETTINGS_ANNOTATION] ?? spec.driver.annotations?.[SETTINGS_ANNOTATION];
  return json ? JSON.parse(json) : migrate(object.metadata.labels?.[JOB_LABEL] ?? "", spec);
}

/** The settings of an object that was made before there was an annotation. */
function migrate(
  job: string,
  { arguments: args = [], mainApplicationFile, driver }: SparkApplicationSpec,
): RunSettings {
  const option = (name: string): string | undefined =>
    args.includes(name) ? decodeURIComponent(args[args.indexOf(name) + 1] ?? "") : undefined;
  return {
    format: 1,
    job,
    bucket: mainApplicationFile?.split("/")[2] ?? "",
    output: option("--output")?.replace(/^s3a:/, "s3:") ?? "",
    deadlineMinutes: (driver.template?.spec?.activeDeadlineSeconds ?? Number.MAX_SAFE_INTEGER) / 60,
    timeZone: option("--time-zone"),
    date: option("--date"),
  };
}

/** What `{date}` means in a run, if its job uses that. */
export function dateOf(app: SparkApplication): string | undefined {
  const { date, timeZone } = settingsOf(app);
  return date ?? (timeZone && dayIn(timeZone, startedAt(app)));
}

/** When the operator started a schedule's run, which ends its name. The launcher reads it there too. */
export function startedAt({ metadata: { name, creationTimestamp = new Date(0) } }: SparkApplication): Date {
  return new Date(Number(/-(\d{10})\d*$/.exec(name)?.[1]) * 1000 || creationTimestamp);
}

/** The `s3://` URI that holds a run's result, and the `latest.json` that names it. */
export function resultsOf(app: SparkApplication): string {
  return [settingsOf(app).output, dateOf(app)].filter(Boolean).join("/");
}
