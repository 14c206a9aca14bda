/** Sums a run's events up. Nothing of a task is kept once its stage has ended. */
import { sum } from "../../../model/sizing/amounts";
import { ENGINE_SETTING } from "../../../model/spark/engine";
import { eventFiles, readEvents, type SparkEvent } from "./event-log";
import { type Plan, planOf } from "./plan";
import { MIB, type Place, RunningStage, type Stage } from "./stage";

const HEAP_FULL = /OutOfMemoryError|exit(ed with)? code 52\b|Resources exhausted: |Additional allocation failed for /;
const POD_FULL = /OOMKilled|memory limits|\bMemoryError|worker exited unexpectedly \(crashed\)(?!: Fatal)/;
const RELEASED = /killed by driver|scale down/i;
const FILE_METRICS = new Map<string, [Files["verb"], "count" | "bytes"]>([
  ["number of files read", ["read", "count"]],
  ["size of files read", ["read", "bytes"]],
  ["number of written files", ["wrote", "count"]],
  ["written output", ["wrote", "bytes"]],
]);

/** What one scan read, or one command wrote. */
export interface Files {
  readonly verb: "read" | "wrote";
  readonly query: string;
  count: number;
  bytes: number;
}

export interface Peak {
  /** With Comet, which has as much again, twice the fuller of the two. */
  readonly heapMiB: number;
  /** The JVM's own memory, native libraries' and Python's. Known only on Linux. */
  readonly besideMiB?: number;
}

export interface Failure extends Place {
  readonly reason: string;
}

export type MemorySetting = "memory" | "memoryOverhead";

/** The setting whose memory ran out, if that is what a message says. */
export function fullMemory(message: string): MemorySetting | undefined {
  if (HEAP_FULL.test(message)) return "memory";
  return POD_FULL.test(message) ? "memoryOverhead" : undefined;
}

/** A program that starts Spark twice leaves two logs, which are added one after the other. */
export class Usage {
  conf: Readonly<Record<string, string>> = {};
  /** From Spark's start to its last event. */
  seconds = 0;
  /** Of those, until it had an executor. */
  startingSeconds = 0;
  /** Of those, until the driver had set itself up. It shows how slow the machine was. */
  setUpSeconds = 0;
  /** The most that executors offered at once. */
  cores = 0;
  /** The largest of any executor. Tasks that end between two samples have none. */
  peak?: Peak;
  /** The most that one executor cached. */
  cachedMiB = 0;
  readonly stages: Stage[] = [];
  readonly files: Files[] = [];
  /** Each query's last stage. */
  readonly queries = new Map<string, Place>();
  /** Each query's last plan, and the time that its tasks took. */
  readonly plans = new Map<string, Plan>();
  readonly querySeconds = new Map<string, number>();
  readonly lost: Failure[] = [];
  readonly outOfMemory: Partial<Record<MemorySetting, Failure>> = {};

  private logs = 0;
  private times = { start: 0, setUp: 0, ready: 0, last: 0 };
  private readonly executors = new Map<string, number>();
  private readonly running = new Map<number, RunningStage>();
  private readonly fileMetrics = new Map<number, [Files, "count" | "bytes"]>();

  /** Whether one JVM was both driver and executor. */
  get isLocal(): boolean {
    return /^local(\[|$)/.test(this.conf["spark.master"] ?? "");
  }

  get isComet(): boolean {
    return this.conf[ENGINE_SETTING] === "comet";
  }

  add(event: SparkEvent): void {
    const { times } = this;
    const info = event["Stage Info"];
    const stamp = event.Timestamp ?? info?.["Completion Time"] ?? info?.["Submission Time"];
    const time = (stamp ?? event["Task Info"]?.["Finish Time"] ?? 0) / 1000;
    times.last = Math.max(times.last, time);
    switch (event.Event.replace(/.*SparkListener/, "")) {
      case "LogStart":
        this.end();
        break;
      case "EnvironmentUpdate":
        this.conf = event["Spark Properties"];
        break;
      case "ApplicationStart":
        times.start = time;
        break;
      case "BlockManagerAdded":
        if (event["Block Manager ID"]["Executor ID"] === "driver") times.setUp = time;
        break;
      case "ExecutorAdded":
        times.ready ||= time;
        this.executors.set(event["Executor ID"], event["Executor Info"]["Total Cores"]);
        this.cores = Math.max(this.cores, sum([...this.executors.values()]));
        break;
      case "ExecutorRemoved":
        this.removeExecutor(event["Executor ID"], event["Removed Reason"] ?? "");
        break;
      case "StageSubmitted": {
        const query = `${this.logs}/${event.Properties?.["spark.sql.execution.id"]}`;
        const stage = new RunningStage(event, time || times.last, query);
        this.running.set(info["Stage ID"], stage);
        this.queries.set(query, stage.place);
        break;
      }
      case "StageCompleted":
        this.finishStage(info["Stage ID"], time);
        break;
      case "TaskEnd":
        this.addTask(event);
        break;
      case "SQLExecutionStart":
      case "SQLAdaptiveExecutionUpdate":
        this.findFileMetrics(event.sparkPlanInfo, `${this.logs}/${event.executionId}`);
        this.plans.set(`${this.logs}/${event.executionId}`, planOf(event));
        break;
      case "DriverAccumUpdates":
        for (const [id, value] of event.accumUpdates) {
          const [files, field] = this.fileMetrics.get(id) ?? [];
          if (files && field) files[field] = value;
        }
    }
  }

  /** Closes a log, which need not have reached the application's end. */
  end(): this {
    const { start, setUp, ready, last } = this.times;
    for (const id of this.running.keys()) this.finishStage(id, last);
    if (start) {
      this.seconds += last - start;
      this.startingSeconds += (ready || last) - start;
      this.setUpSeconds += Math.max(0, setUp - start);
    }
    this.logs += 1;
    this.times = { start: 0, setUp: 0, ready: 0, last: 0 };
    this.executors.clear();
    this.fileMetrics.clear();
    return this;
  }

  private finishStage(id: number, time: number): void {
    const stage = this.running.get(id);
    if (!stage) return;
    const finished = stage.finish(time);
    this.stages.push(finished);
    this.querySeconds.set(stage.query, (this.querySeconds.get(stage.query) ?? 0) + finished.taskSeconds.total);
    this.running.delete(id);
  }

  private removeExecutor(id: string, reason: string): void {
    if (!this.executors.delete(id) || RELEASED.test(reason)) return;
    const failure = { ...[...this.running.values()].at(-1)?.place, reason: `executor ${id}: ${firstLine(reason)}` };
    const full = fullMemory(reason);
    if (full) this.outOfMemory[full] ??= failure;
    else this.lost.push(failure);
  }

  private addTask(event: SparkEvent): void {
    const stage = this.running.get(event["Stage ID"]);
    const { Reason, "Class Name": error, Description, "Loss Reason": loss } = event["Task End Reason"];
    if (Reason === "Success") stage?.addTask(event);
    const said = error ? `${error}: ${Description}` : (loss ?? "");
    const full = fullMemory(said);
    if (full) this.outOfMemory[full] ??= { ...stage?.place, reason: firstLine(said, fullMemory) };

    const used = (name: string): number => (event["Task Executor Metrics"]?.[name] ?? 0) / MIB;
    const [heap, jvm] = [used("JVMHeapMemory"), used("ProcessTreeJVMRSSMemory")];
    if (!heap) return;
    const comet = this.isComet ? used("OffHeapUnifiedMemory") : 0;
    const native = Math.max(jvm - heap - comet, used("JVMOffHeapMemory") + used("DirectPoolMemory"));
    const beside = jvm && native + used("ProcessTreePythonRSSMemory") + used("ProcessTreeOtherRSSMemory");
    const halves = this.isComet ? 2 : 1;
    this.cachedMiB = Math.max(this.cachedMiB, halves * used("OnHeapStorageMemory"));
    this.peak = {
      heapMiB: Math.ceil(Math.max(halves * heap, halves * comet, this.peak?.heapMiB ?? 0)),
      besideMiB: Math.ceil(Math.max(beside, this.peak?.besideMiB ?? 0)) || undefined,
    };
  }

  /** Photos and the like are small files by nature. */
  private findFileMetrics({ nodeName, metrics, children }: SparkEvent, query: string): void {
    let files: Files | undefined;
    for (const { name, accumulatorId } of /binaryFile/i.test(nodeName) ? [] : metrics) {
      const [verb, field] = FILE_METRICS.get(name) ?? [];
      if (!verb || !field || this.fileMetrics.has(accumulatorId)) continue;
      files ??= { verb, query, count: 0, bytes: 0 };
      this.fileMetrics.set(accumulatorId, [files, field]);
    }
    if (files) this.files.push(files);
    for (const child of children) this.findFileMetrics(child, query);
  }
}

function firstLine(text: string, wanted: (line: string) => unknown = Boolean): string {
  return (text.split("\n").find(wanted) ?? "").trim().slice(0, 200);
}

/** Sums up the event logs among these files, if there are any. */
export async function readUsage(
  paths: readonly string[],
  open: (path: string) => Promise<AsyncIterable<Uint8Array>>,
): Promise<Usage | undefined> {
  const usage = new Usage();
  for (const path of eventFiles(paths)) await readEvents(path, await open(path), (event) => usage.add(event));
  return usage.end().seconds > 0 ? usage : undefined;
}
