import {
  type ApplicationState,
  isFinished,
  type ScheduledSparkApplication,
  type SparkApplication,
} from "../../model/spark/application";
import { nextDue } from "../../model/spark/cron";
import { type Kube, paths } from "../../runtime/clients/kube";
import { runsOf, scheduledRun } from "../../runtime/runs/scheduled";
import { refusal } from "./fields";
import { timestamp } from "./objects";

/** Starts the runs of ScheduledSparkApplications, one at a time. Like the real operator, it prunes only then. */
export class Schedules {
  /** For each schedule whose run was skipped, when to try again. Its `nextRun` stays in the past until then. */
  private readonly postponed = new Map<string | undefined, Date>();

  constructor(private readonly kube: Kube) {}

  async advance(schedule: ScheduledSparkApplication, allRuns: readonly SparkApplication[]): Promise<void> {
    const { spec, status = {}, metadata } = schedule;
    const { namespace, name, uid } = metadata;
    const write = (patch: ScheduledSparkApplication["status"]): Promise<void> =>
      this.kube.patchStatus(paths.scheduledApplications(namespace, name), { ...patch });
    if (spec.suspend || status.scheduleState === "FailedValidation") return;
    const reason = refusal(spec.template, spec.concurrencyPolicy);
    if (reason) return write({ scheduleState: "FailedValidation", reason });
    const now = new Date();
    if (!status.scheduleState || !status.nextRun) {
      this.postponed.delete(uid);
      const [nextRun] = [status.nextRun, timestamp(nextDue(spec, now))].filter(Boolean).sort();
      return write({ scheduleState: "Scheduled", nextRun });
    }
    if (now < (this.postponed.get(uid) ?? new Date(status.nextRun))) return;

    const runs = runsOf(schedule, allRuns);
    if (runs[0] && !isFinished(runs[0])) return void this.postponed.set(uid, nextDue(spec, now));
    this.postponed.delete(uid);
    const run = await this.kube.create(paths.applications(namespace), scheduledRun(schedule, now));
    await write({
      lastRun: timestamp(now),
      lastRunName: run.metadata.name,
      nextRun: timestamp(nextDue(spec, now)),
      pastSuccessfulRunNames: await this.prune(runs, "COMPLETED", spec.successfulRunHistoryLimit),
      pastFailedRunNames: await this.prune(runs, "FAILED", spec.failedRunHistoryLimit),
    });
  }

  /** Deletes all but the newest runs in a state, and names those that stay. */
  private async prune(runs: SparkApplication[], state: ApplicationState, limit = 1): Promise<string[]> {
    const matching = runs.filter(({ status }) => status?.applicationState?.state === state).map((run) => run.metadata);
    for (const { namespace, name } of matching.slice(limit))
      await this.kube.delete(paths.applications(namespace, name));
    return matching.slice(0, limit).map(({ name }) => name);
  }
}
