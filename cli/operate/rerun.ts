import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../../model/errors";
import { dayIn } from "../../model/job/dates";
import type { SparkApplication } from "../../model/spark/application";
import { JOB_LABEL } from "../../model/spark/manifest";
import { SETTINGS_ANNOTATION, settingsOf } from "../../model/spark/object";
import { type Kube, paths } from "../../runtime/clients/kube";
import { podsOf } from "../../runtime/runs/applications";
import { outcome } from "../../runtime/runs/outcome";
import { requestedRun } from "../../runtime/runs/scheduled";
import { stopRun } from "../../runtime/runs/stop";
import { noRun, type OpenJob } from "./submission";

/** Twice a pod's default time to shut down. One that outlasts it is on a node that no longer answers. */
const PATIENCE_MS = 60_000;

export interface RerunOptions {
  readonly date?: string;
  readonly force?: boolean;
}

/** Submits a job as it was deployed. Nothing is deleted until the cluster has shown that it would take the new run. */
export async function rerunJob(opened: OpenJob, { date, force }: RerunOptions = {}): Promise<SparkApplication> {
  const { kube, job, app, schedule } = opened;
  const day = dayOf(opened, date);
  const earlier = app && (await outcome(kube, app));
  if (earlier?.hasEnded === false && !force)
    throw new UserError(`${job.name} is still ${earlier.state}; wait for it, or stop it and start again with --force`);
  const schedules =
    schedule &&
    (await kube.list<typeof schedule>(paths.scheduledApplications(schedule.metadata.namespace), { labels: JOB_LABEL }));
  const next = schedule ? requestedRun(schedule, { date: day, schedules }) : app && successor(app);
  if (!next) throw await noRun(opened);

  const { name, namespace } = next.metadata;
  const runs = paths.applications(namespace);
  await kube.rehearse(runs, next).catch((error) => {
    throw new UserError(`${job.name} cannot be submitted now, so nothing was changed. ${messageOf(error)}`);
  });
  if (!app || (schedule && earlier?.hasEnded)) return kube.create(runs, next);
  await removeRun(kube, app);
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(1000)) {
    try {
      return await kube.create(runs, next);
    } catch (error) {
      if (Date.now() > end)
        throw new UserError(`${app.metadata.name} was deleted, but ${name} was not created. ${messageOf(error)}`);
    }
  }
}

function dayOf({ job, schedule }: OpenJob, date: string | undefined): string | undefined {
  const zone = schedule && settingsOf(schedule).timeZone;
  if (!zone && date)
    throw new UserError(`${job.name} is not deployed with a schedule and a {date}, so it takes no --date`);
  return zone && pastDay(zone, date);
}

/** The day, which by default is today. The result of one that has not come would stay the latest until it did. */
export function pastDay(zone: string, date?: string): string {
  const today = dayIn(zone, new Date());
  if (date && date > today) throw new UserError(`${date} has not come yet; it is ${today} in ${zone}`);
  return date ?? today;
}

/** It has the same name, so that Terraform's state still describes it. */
function successor(app: SparkApplication): SparkApplication {
  const { apiVersion, kind, spec } = app;
  const { name, namespace, labels, annotations: { [SETTINGS_ANNOTATION]: _, ...annotations } = {} } = app.metadata;
  const metadata = { name, namespace, labels, annotations };
  return { apiVersion, kind, metadata, spec: settingsOf(app).nextSpec ?? spec };
}

/** Deletes a run, and waits until its pods' names are free. */
export async function removeRun(kube: Kube, app: SparkApplication): Promise<void> {
  await stopRun(kube, app, { reason: "Replaced", message: "A rerun replaced it before it ended." });
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(250)) {
    if ((await podsOf(kube, app)).length === 0) return;
  }
  for (const { metadata } of await podsOf(kube, app))
    await kube.delete(paths.pods(app.metadata.namespace, metadata?.name), { gracePeriodSeconds: 0 });
}
