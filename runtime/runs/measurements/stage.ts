import { sum } from "../../../model/sizing/amounts";
import type { SparkEvent } from "./event-log";

export const MIB = 2 ** 20;

/** Where in a run something happened. */
export interface Place {
  readonly stage?: number;
  /** Of the program, such as `etl/trips.py:12`. */
  readonly line?: string;
}

/** A figure over a stage's tasks. */
export interface Spread {
  readonly total: number;
  readonly most: number;
  /** The median of the other tasks that have any. */
  readonly usual: number;
}

export interface Stage extends Place {
  /** In seconds since 1970. */
  readonly start: number;
  readonly end: number;
  /** Those that succeeded. */
  readonly tasks: number;
  readonly taskSeconds: Spread;
  /** Read from files or from a shuffle. */
  readonly rows: Spread;
  /** The JVM's, without Python's. */
  readonly cpuSeconds: number;
  readonly gcSeconds: number;
  readonly spilledMiB: number;
  readonly shuffledMiB: number;
}

export class RunningStage {
  readonly place: Place;
  private readonly seconds: number[] = [];
  private readonly rows: number[] = [];
  private readonly totals = { cpuSeconds: 0, gcSeconds: 0, spilledMiB: 0, shuffledMiB: 0 };

  constructor(
    { "Stage Info": info, Properties: properties }: SparkEvent,
    private readonly start: number,
    /** The query that it is part of. */
    readonly query: string,
  ) {
    // The launcher notes the line for Python. For a jar, Spark knows it, unless a thread of its own started the stage.
    const named = / at (.+\.(?:py|scala|java):[1-9]\d*)$/.exec(info["Stage Name"])?.[1];
    const line = properties?.["sparkyard.line"] ?? (/^(Completable)?Future/.test(named ?? "") ? undefined : named);
    this.place = { stage: info["Stage ID"], line };
  }

  addTask({ "Task Info": info, "Task Metrics": metrics }: SparkEvent): void {
    this.seconds.push((info["Finish Time"] - info["Launch Time"]) / 1000);
    this.rows.push(metrics["Input Metrics"]["Records Read"] + metrics["Shuffle Read Metrics"]["Total Records Read"]);
    this.totals.cpuSeconds += metrics["Executor CPU Time"] / 1e9;
    this.totals.gcSeconds += metrics["JVM GC Time"] / 1000;
    this.totals.spilledMiB += metrics["Disk Bytes Spilled"] / MIB;
    this.totals.shuffledMiB += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"] / MIB;
  }

  finish(end: number): Stage {
    const { place, start, totals, seconds, rows } = this;
    return { ...place, ...totals, start, end, tasks: rows.length, taskSeconds: spread(seconds), rows: spread(rows) };
  }
}

function spread(values: readonly number[]): Spread {
  const sorted = values.filter(Boolean).sort((a, b) => a - b);
  const most = sorted.pop() ?? 0;
  return { total: sum(values), most, usual: sorted[sorted.length >> 1] ?? 0 };
}
