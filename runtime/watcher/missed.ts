/** The runs that a schedule owes and has not started. The operator moves `nextRun` only when it starts one. */
import { digest } from "../../model/digest";
import { dayIn } from "../../model/job/dates";
import { jobsAfter } from "../../model/job/pipeline";
import type { PastRun } from "../../model/records";
import type { ScheduledSparkApplication } from "../../model/spark/application";
import { nextDue } from "../../model/spark/cron";
import { settingsOf } from "../../model/spark/object";
import type { Kube } from "../clients/kube";
import { createdAt, isFinal, objectsOf, stateOf } from "../runs/applications";
import { CHECK_OPERATOR, UNNOTICED_MS } from "../runs/diagnosis";
import { pastRunId } from "../runs/past-runs";
import { refusalOf, zoneOf } from "../runs/scheduled";
import type { EndedRun } from "./reporter";

/** The last run that a schedule has missed, or its refusal. Each has the same id however often it is found. */
export function missedRun(
  kube: Kube,
  schedule: ScheduledSparkApplication,
  others: readonly ScheduledSparkApplication[],
): EndedRun | undefined {
  const { metadata, spec, status } = schedule;
  if (spec.suspend) return undefined;
  const refusal = refusalOf(schedule);
  const due = refusal ? new Date(status?.lastRun ?? createdAt(schedule)) : lastMissed(schedule, Date.now());
  if (!due) return undefined;
  const { job, bucket, timeZone } = settingsOf(schedule);
  const id = pastRunId(due, refusal ? digest([metadata.uid, metadata.generation]) : metadata.uid);
  const whyMissed = async (): Promise<string> => {
    const [last] = (await objectsOf(kube, metadata.namespace, job)).runs;
    const endedAt = last && isFinal(stateOf(last)) ? Date.parse(last.status?.terminationTime ?? "") : Date.now();
    return last && createdAt(last) < due.getTime() + UNNOTICED_MS && endedAt > due.getTime()
      ? `The run before it, ${last.metadata.name}, had not ended.`
      : `The Spark operator did not start it; ${CHECK_OPERATOR}`;
  };
  const describe = async (): Promise<{ run: PastRun }> => {
    const [state, cause] = refusal ? (["REFUSED", refusal] as const) : (["MISSED", await whyMissed()] as const);
    return { run: neverRan({ job, id, state, cause, date: timeZone && !refusal ? dayIn(timeZone, due) : null }, due) };
  };
  const deployed = others.map(settingsOf).map(({ job, after = [] }) => ({ name: job, after }));
  const next = jobsAfter(deployed, job).map(({ name }) => name);
  const pipeline = next.length > 0 ? { date: refusal ? undefined : dayIn(zoneOf(schedule), due), next } : undefined;
  return { namespace: metadata.namespace, job, bucket, id, mayBeKnown: true, pipeline, describe };
}

/** The record of a run of which nothing was seen. */
export function neverRan(known: Pick<PastRun, "job" | "id" | "state" | "cause" | "date">, due: Date): PastRun {
  const times = { submittedAt: due.toISOString(), endedAt: new Date().toISOString() };
  return { format: 1, ...known, ...times, tries: 0, result: null, pods: [] };
}

/** When the latest run that is missed by `now` was due. */
export function lastMissed(schedule: ScheduledSparkApplication, now: number): Date | undefined {
  const { spec, status } = schedule;
  const owed = status?.nextRun ? new Date(status.nextRun) : nextDue(spec, new Date(createdAt(schedule)));
  const limit = now - UNNOTICED_MS;
  if (owed.getTime() > limit) return undefined;
  // Looks back ever further, since counting on from `owed` would take longer with each run that is missed.
  for (let backMs = 60_000; ; backMs *= 4) {
    const from = Math.max(limit - backMs, owed.getTime());
    let missed = from === owed.getTime() ? owed : undefined;
    for (let due = nextDue(spec, new Date(from)); due.getTime() <= limit; due = nextDue(spec, due)) missed = due;
    if (missed) return missed;
  }
}
