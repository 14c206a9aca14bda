import type { V1ContainerStateTerminated, V1Pod } from "@kubernetes/client-node";
import {
  CONTAINERS,
  driverPodName,
  type JobObject,
  OPERATOR_LABELS,
  type ScheduledSparkApplication,
  type SparkApplication,
} from "../../model/spark/application";
import { JOB_LABEL } from "../../model/spark/manifest";
import { type Kube, paths } from "../clients/kube";

export function pathOf({ kind, metadata }: JobObject): string {
  const path = kind === "ScheduledSparkApplication" ? paths.scheduledApplications : paths.applications;
  return path(metadata.namespace, metadata.name);
}

/** A job's objects of one kind, newest first. */
export async function listOfJob<T extends JobObject>(kube: Kube, path: string, job: string): Promise<T[]> {
  return (await kube.list<T>(path, { labels: `${JOB_LABEL}=${job}` }))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort(newestFirst);
}

export function newestFirst(a: JobObject, b: JobObject): number {
  return createdAt(b) - createdAt(a) || b.metadata.name.localeCompare(a.metadata.name);
}

/** A schedule's runs are among the runs. */
export async function objectsOf(
  kube: Kube,
  namespace: string,
  job: string,
): Promise<{ runs: SparkApplication[]; schedules: ScheduledSparkApplication[] }> {
  const [runs, schedules] = await Promise.all([
    listOfJob<SparkApplication>(kube, paths.applications(namespace), job),
    listOfJob<ScheduledSparkApplication>(kube, paths.scheduledApplications(namespace), job),
  ]);
  return { runs, schedules };
}

export function createdAt({ metadata }: Pick<V1Pod, "metadata">): number {
  return new Date(metadata?.creationTimestamp ?? 0).getTime();
}

export function isOfSchedule({ metadata }: JobObject): boolean {
  return Boolean(metadata.labels?.[OPERATOR_LABELS.scheduledApplication]);
}

/** The operator's state, corrected by what the driver shows. Only COMPLETED and FAILED are final. */
export function stateOf(app: Pick<SparkApplication, "status">, driver?: V1Pod): string {
  const state = app.status?.applicationState?.state || "NEW";
  if (!driver) return state;
  if (state === "FAILED" && reportedResult(driver)) return "COMPLETED";
  if (!hasLostDriver(app)) return state;
  const ended = sparkEnding(driver);
  if (!ended && driver.status?.phase !== "Failed") return driver.status?.phase === "Running" ? "RUNNING" : "SUBMITTED";
  return state === "FAILED" && ended?.exitCode === 0 ? "COMPLETED" : state;
}

export function isFinal(state: string): state is "COMPLETED" | "FAILED" {
  return state === "COMPLETED" || state === "FAILED";
}

/** An operator that restarts while it submits a run does so again, and takes the driver that it finds for a failure. */
export function hasLostDriver({ status }: Pick<SparkApplication, "status">): boolean {
  return Boolean(status?.applicationState?.errorMessage?.includes("driver pod already exist"));
}

export function runningExecutors(app: SparkApplication): number {
  return Object.values(app.status?.executorState ?? {}).filter((state) => state === "RUNNING").length;
}

export function podsOf(kube: Kube, { metadata }: SparkApplication): Promise<V1Pod[]> {
  return kube.list(paths.pods(metadata.namespace), { labels: `${OPERATOR_LABELS.application}=${metadata.name}` });
}

/** Never the driver of an earlier run that had the same name. */
export async function driverOf(kube: Kube, app: SparkApplication): Promise<V1Pod | undefined> {
  const pod = await kube.get<V1Pod>(paths.pods(app.metadata.namespace, driverPodName(app)));
  const owner = pod?.metadata?.ownerReferences?.find(({ kind }) => kind === "SparkApplication");
  return owner && owner.uid !== app.metadata.uid ? undefined : pod;
}

/** How the container that runs Spark ended, if it has. */
export function sparkEnding({ status }: V1Pod): V1ContainerStateTerminated | undefined {
  const names: string[] = Object.values(CONTAINERS);
  return status?.containerStatuses?.find(({ name }) => names.includes(name))?.state?.terminated;
}

/** What the launcher said as it ended, less its metrics. */
export function lastWords(driver: V1Pod): string | undefined {
  return (
    sparkEnding(driver)
      ?.message?.replace(/^metrics: .*/m, "")
      .trim() || undefined
  );
}

/** The result that a driver says it has completed. */
export function reportedResult(driver: V1Pod): string | undefined {
  return /^result: (.*)/.exec(lastWords(driver) ?? "")?.[1]?.replace(/^s3a:/, "s3:");
}
