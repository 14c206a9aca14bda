/** What Sparkyard stores in buckets. Every later release must read these, so their keys never change. */
import type { DriverUse, Measurement } from "./measurement";

/** Each table's snapshot id, or null if it had none. */
type Snapshots = Readonly<Record<string, string | null>>;

/** What a result's `_run.json`, or in an older one `run.json`, holds. `latest.json` adds the result's `folder`. */
export interface ResultRecord {
  readonly format: number;
  readonly job: string;
  /** The fingerprint. */
  readonly run: string | null;
  readonly samples: readonly string[];
  /** Present for a job that uses `{date}`. */
  readonly date?: string;
  readonly startedAt: string;
  readonly finishedAt: string;
  readonly seconds: number;
  /** Names the event log. Null if the program started no Spark session. */
  readonly applicationId?: string | null;
  /** Absent from older results. */
  readonly driver?: DriverUse;
  /** The name of the run that wrote it. Absent from older results. */
  readonly application?: string;
  /** The URI of the result that it read for each job in `after`, and its input tables' snapshots when it started. */
  readonly read?: { readonly results?: Readonly<Record<string, string>>; readonly tables?: Snapshots };
  /** Its output tables' snapshots when it ended. */
  readonly wrote?: { readonly tables?: Snapshots };
}

export type LatestResult = ResultRecord & { readonly folder: string };

/** `Removed` is a pod that was deleted as it ran, as a driver does to executors that it no longer needs. */
export type Cause = "Completed" | "Removed" | "OutOfMemory" | "Evicted" | "Spot" | "Deadline" | "Error";

export interface PodEnding {
  readonly name: string;
  readonly role: string;
  readonly node: string | null;
  readonly cause: Cause;
  readonly detail: string;
}

/** What the watcher keeps of a run. */
export interface PastRun {
  readonly format: 1;
  /** Sorts by the time of submission. */
  readonly id: string;
  readonly job: string;
  /** `MISSED` never started, `DELETED` was removed before it ended, and `REFUSED` is a schedule that starts no runs. */
  readonly state: "COMPLETED" | "FAILED" | "OVERDUE" | "MISSED" | "DELETED" | "REFUSED";
  readonly cause: string;
  /** For a missed run, when it was due. */
  readonly submittedAt: string;
  readonly endedAt: string;
  readonly date: string | null;
  readonly tries: number;
  /** The result's URI. */
  readonly result: string | null;
  readonly pods: readonly PodEnding[];
  /** Absent from older records, and for a run that never started. */
  readonly measured?: Measurement;
  /** The pipeline run that it was part of, and the jobs that come after it there. */
  readonly pipeline?: { readonly run?: string; readonly date?: string; readonly next: readonly string[] };
  /** Absent where no alert was called for. */
  readonly alert?: "due" | "sent";
}

/** What a preview's bucket says about it. */
export interface PreviewRecord {
  readonly branch: string;
}
