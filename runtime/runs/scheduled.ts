/** A job keeps one ScheduledSparkApplication for life, since deleting it would take its runs and its timetable along. */
import { setTimeout as sleep } from "node:timers/promises";
import type { V1OwnerReference } from "@kubernetes/client-node";
import { MANUAL } from "../../model/job/pipeline";
import { toS3a } from "../../model/s3-uri";
import {
  API_VERSION,
  OPERATOR_LABELS,
  type ScheduledSparkApplication,
  type SparkApplication,
} from "../../model/spark/application";
import { nextDue } from "../../model/spark/cron";
import { encodeArgument } from "../../model/spark/manifest";
import { annotationOf, REVISION_LABEL, SETTINGS_ANNOTATION, settingsOf } from "../../model/spark/object";
import type { Kube } from "../clients/kube";
import { newestFirst, pathOf } from "./applications";

/** How long the operator may take to start a run that is due, and to note that it has. */
export const STARTING_MS = 3000;

/** A schedule's run as the operator makes it, so that the operator counts it as its own, and starts none beside it. */
export function scheduledRun(schedule: ScheduledSparkApplication, time: Date): SparkApplication {
  const { name, namespace, labels } = schedule.metadata;
  return {
    apiVersion: API_VERSION,
    kind: "SparkApplication",
    metadata: {
      name: `${name}-${BigInt(time.getTime()) * 1_000_000n}`,
      namespace,
      labels: { [OPERATOR_LABELS.scheduledApplication]: name, ...labels },
      ownerReferences: ownerOf(schedule),
    },
    spec: schedule.spec.template,
  };
}

export interface RunRequest {
  /** @default as the operator would name it now */
  readonly name?: string;
  /** Ignored by a job that has no use for it. */
  readonly date?: string;
  /** Those of the namespace, among which are the jobs before it. */
  readonly schedules?: readonly ScheduledSparkApplication[];
  /** The runs whose results it must read, by job. Of any other job before it, it reads the latest for its date. */
  readonly pinned?: Readonly<Record<string, { readonly name: string; readonly results: string }>>;
}

/** A schedule's run that the watcher or `rerun` starts. Of an option that it gets twice, the launcher takes the last. */
export function requestedRun(schedule: ScheduledSparkApplication, request: RunRequest): SparkApplication {
  const { metadata, spec, ...run } = scheduledRun(schedule, new Date());
  const { name = metadata.name, schedules = [], pinned = {} } = request;
  const settings = settingsOf(schedule);
  const date = settings.timeZone && request.date;
  const option = (flag: string, job: string, value: string): string[] => [flag, encodeArgument(`${job}=${value}`)];
  const upstream = (settings.after ?? []).flatMap((job) => {
    const pin = pinned[job];
    if (pin) return [...option("--after", job, toS3a(pin.results)), ...option("--after-run", job, pin.name)];
    const { output, timeZone } = schedules.map(settingsOf).find((each) => each.job === job) ?? {};
    return timeZone && date ? option("--after", job, toS3a(`${output}/${date}`)) : [];
  });
  return {
    ...run,
    metadata: { ...metadata, name, annotations: annotationOf({ ...settings, date }) },
    spec: { ...spec, arguments: [...(spec.arguments ?? []), ...upstream, ...(date ? ["--date", date] : [])] },
  };
}

/** Whether a schedule's run came from `requestedRun`. The operator's own have no annotations. */
export function isRequested({ metadata }: SparkApplication): boolean {
  return Boolean(metadata.annotations?.[SETTINGS_ANNOTATION]);
}

/** Makes an object go when the schedule does. */
export function ownerOf({ kind, metadata: { name, uid } }: ScheduledSparkApplication): V1OwnerReference[] | undefined {
  return uid ? [{ apiVersion: API_VERSION, kind, name, uid }] : undefined;
}

/** Newest first. */
export function runsOf(schedule: ScheduledSparkApplication, apps: readonly SparkApplication[]): SparkApplication[] {
  const { name, namespace } = schedule.metadata;
  return apps
    .filter(({ metadata }) => metadata.labels?.[OPERATOR_LABELS.scheduledApplication] === name)
    .filter(({ metadata }) => metadata.namespace === namespace)
    .sort(newestFirst);
}

/** Whether no clock starts it: it is a manual job, or follows others. */
export function isManual({ spec }: ScheduledSparkApplication): boolean {
  return spec.schedule === MANUAL;
}

export function zoneOf({ spec }: ScheduledSparkApplication): string {
  return spec.timeZone ?? "UTC";
}

/** The milliseconds until the operator next starts a run, or NaN if it will not. */
export function dueIn({ spec, status }: ScheduledSparkApplication): number {
  return spec.suspend ? Number.NaN : Date.parse(status?.nextRun ?? "") - Date.now();
}

/** Why the operator will start none of a schedule's runs, if it has said so. */
export function refusalOf({ status }: ScheduledSparkApplication): string | undefined {
  if (status?.scheduleState !== "FailedValidation") return undefined;
  return `The operator refused the schedule: ${status.reason}`;
}

/** Changes what a schedule starts from now on. A run that is going carries on, and one that is due still starts. */
export async function editSchedule(
  kube: Kube,
  current: ScheduledSparkApplication,
  { metadata, spec }: ScheduledSparkApplication,
): Promise<void> {
  const path = pathOf(current);
  // An edit while the operator starts a run would stop it from noting that it has.
  if (Math.abs(dueIn(current)) < STARTING_MS) await sleep(dueIn(current) + STARTING_MS);
  const { [REVISION_LABEL]: revision, ...labels } = { ...current.metadata.labels, ...metadata.labels };
  const edited = await kube.patch<ScheduledSparkApplication>(path, [
    { op: "add", path: "/spec", value: spec },
    { op: "add", path: "/metadata/labels", value: labels },
  ]);
  // With no state the operator judges the schedule afresh. Left alone, it would keep the old cron's next time.
  const afresh = dueIn(edited) > 0 ? nextDue(spec, new Date()).toISOString().replace(".000Z", "Z") : undefined;
  const nextRun = isManual(edited) ? null : afresh;
  await kube.patchStatus(path, { scheduleState: null, reason: null, nextRun });
  // Last, so that the deploy after a killed one does it all again.
  await kube.patch(path, { metadata: { labels: { [REVISION_LABEL]: revision } } });
}
