import { Readable } from "node:stream";
import fc from "fast-check";
import { inspection } from "../../cli/inspect";
import { adviceFor } from "../../cli/inspect/advice";
import { inspectionText } from "../../cli/inspect/text";
import { defineConfig } from "../../model/config";
import { COMET_JAR } from "../../model/config/image";
import { defineJob } from "../../model/job";
import { engineOf, executorCount, podResources } from "../../model/job/resources";
import { demandOf } from "../../model/sizing/demand";
import { ENGINE_SETTING } from "../../model/spark/engine";
import { applicationSpec } from "../../model/spark/manifest";
import { readUsage } from "../../runtime/runs/measurements/usage";
import { Application, tasks } from "../support/events";

const jobWith = (props = {}) => defineJob({ name: "job", program: "job.py", ...props });
const specOf = (job) => applicationSpec(job, { launcher: "", bundle: "", inputs: {}, output: "" });
const config = defineConfig({ jobs: [] });

describe("the engine", () => {
  test("never changes what a pod requests", () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 8 }), fc.integer({ min: 4096, max: 60_000 }), (cores, MiB) => {
        const executors = { cores, memory: `${MiB}m` };
        const [jvm, comet] = ["jvm", "comet"].map((engine) => demandOf(jobWith({ engine, executors })));
        expect([comet.driver.request, comet.executor.request]).toEqual([jvm.driver.request, jvm.executor.request]);
        expect(comet.executor.memoryParts["off-heap"]).toBe(Math.floor(MiB / 2));
      }),
      { seed: 20, numRuns: 30 },
    );
  });

  test.each([
    [{ executors: { memory: "512m" } }, /^job job: executors.memory is "512m"; .* at least "1024m"/],
    [{ large: { executors: { cores: 8 } } }, /^job job: large.executors.memory is "2048m"; .* at least "4096m"/],
  ])("refuses executors that are too small for Comet (%#)", (props, message) => {
    expect(() => jobWith({ engine: "comet", ...props })).toThrow(message);
  });

  test("is Comet for SQL that has the memory, and only then brings its jar", () => {
    const props = [
      { program: "a.sql" },
      { program: "a.sql", executors: { cores: 8 } },
      { program: "a.sql", engine: "jvm" },
      {},
    ];
    const jobs = props.map(jobWith);
    expect(jobs.map(engineOf)).toEqual(["comet", "jvm", "jvm", "jvm"]);
    expect(jobs.map((job) => defineConfig({ jobs: [job] }).image.jars)).toEqual([[COMET_JAR], [], [], []]);
  });

  test("yields to a job's sparkConf, whose plugins load too", () => {
    const own = { "spark.shuffle.sort.bypassMergeThreshold": "200", "spark.memory.offHeap.size": "3g" };
    const { sparkConf } = specOf(jobWith({ engine: "comet", sparkConf: { ...own, "spark.plugins": "acme.Audit" } }));
    expect(sparkConf).toMatchObject({ ...own, "spark.plugins": "org.apache.spark.CometPlugin,acme.Audit" });
  });
});

describe("inspect", () => {
  const COMET = { conf: { [ENGINE_SETTING]: "comet" } };

  /** Gives the next stage's query a plan, from its last operator to its scan. */
  function planned(app: Application, nodes: string[], reasons?: string[]) {
    const [sparkPlanInfo] = nodes.reduceRight((children, nodeName) => [{ nodeName, metrics: [], children }], []);
    const physicalPlanDescription = reasons
      ? `plan\n== Extended Information (Comet) ==\n${reasons.join("\n")}\n`
      : "plan";
    const executionId = app.events.filter((event) => /StageSubmitted/.test(event.Event)).length;
    app.events.push({ Event: "SparkListenerSQLExecutionStart", executionId, sparkPlanInfo, physicalPlanDescription });
    return app;
  }

  async function runOf(app: Application, job, offHeapMiB = 0) {
    const metric = `"OffHeapUnifiedMemory":${offHeapMiB * 2 ** 20},"JVMHeapMemory"`;
    const log = app.end().replaceAll('"JVMHeapMemory"', metric);
    const usage = await readUsage(["spark-1"], async () => Readable.from([Buffer.from(log)]));
    return {
      ...{ id: "run", state: "COMPLETED", cause: "", pods: [], waitingSeconds: 0, usd: 1, usage },
      ...{ seconds: usage.seconds, workingSeconds: usage.seconds, driver: podResources(job, "driver") },
      executors: { ...podResources(job, "executor"), count: executorCount(job) },
    } as const;
  }
  const reportOf = async (app, job) => inspection(config, job, await runOf(app, job), []);

  test("lists what fell back, the costliest first, but not the writes", async () => {
    const app = new Application(COMET);
    planned(app, ["Scan csv"], ["Unsupported file format CSV"]).stage(tasks(2));
    planned(app, ["Window"], ["stddev(x#41) is not supported", "Set spark.comet.write.parquet.enabled=true"]).stage(
      tasks(4),
    );
    planned(app, ["Window"], ["stddev(x#97L) is not supported"]).stage(tasks(6));
    const report = await reportOf(app, jobWith({ engine: "comet" }));
    expect(report.fallbacks).toEqual([
      { reason: "stddev(x) is not supported", stage: 2, line: "job.py:12", taskSeconds: 10 },
      { reason: "Unsupported file format CSV", stage: 0, line: "job.py:10", taskSeconds: 2 },
    ]);
    expect(inspectionText(report)).toContain(
      "stddev(x) is not supported\n    In queries whose tasks took 10 s (stage 2",
    );
  });

  test.each([
    [["HashAggregate", "Scan parquet "], 100, true],
    [["HashAggregate", "Scan parquet "], 10, false],
    [["HashAggregate", "ArrowEvalPython", "Scan parquet "], 100, false],
    [["HashAggregate", "Scan csv "], 100, false],
  ])("suggests Comet for %j with %d s of tasks: %s", async (nodes, seconds, isSuggested) => {
    const { notes } = await reportOf(planned(new Application(), nodes).stage(tasks(seconds)), jobWith());
    expect(notes.join().includes('engine: "comet"')).toBe(isSuggested);
  });

  test.each([
    ["the heap", { memory: "16g" }, { heapMiB: 1000 }, 100, "2816m"],
    ["Comet's half", { memory: "16g" }, { heapMiB: 300 }, 3000, "7936m"],
    ["each core", { memory: "16g", cores: 4, count: 1 }, { heapMiB: 100 }, 10, "2g"],
    ["Comet that ran out", { memory: "4g" }, { error: "CometNativeException: Resources exhausted: a join" }, 0, "8g"],
  ])("advises memory that is enough for %s", async (_, executors, task, offHeapMiB, memory) => {
    const job = jobWith({ engine: "comet", executors });
    const app = new Application({ ...COMET, cores: 4 }).stage(tasks(80, { seconds: 5, ...task }));
    expect(adviceFor(config, job, [await runOf(app, job, offHeapMiB)]).suggested.executors.memory).toBe(memory);
  });

  test("advises a Comet pod that fills a node, and no more", async () => {
    const advised = async (engine) => {
      const job = jobWith({ engine, executors: { memory: "20g" } });
      const app = new Application(engine === "comet" ? COMET : {}).stage([{ error: "OutOfMemoryError: heap" }]);
      return adviceFor(config, job, [await runOf(app, job)]);
    };
    const [jvm, comet] = [await advised("jvm"), await advised("comet")];
    expect([comet.isCapped, comet.suggested]).toEqual([true, jvm.suggested]);
  });
});
