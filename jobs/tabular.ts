import type { JobProps } from "../model/job";
import { packagePath } from "../runtime/util/paths";

/** What the jobs on tables have in common. `largeExecutors` is the number in the published setting. */
export function tabularJob(name: string, largeExecutors: number): JobProps {
  // Python's default overhead of 40% would leave room for only two such pods on an r6g.4xlarge, not three.
  const published = { cores: 5, memory: "34g", memoryOverhead: "4g" };
  const small = { cores: 1, memory: "2g", memoryOverhead: "1g" };
  return {
    name,
    program: packagePath("jobs", name, `${name}.py`),
    modules: [packagePath("jobs/lib/yard")],
    inputs: { input: { sample: packagePath("jobs", name, "sample.ts") } },
    fileParams: { model: {} },
    driver: small,
    // Beside Python, an executor holds the JVM that reads byte ranges.
    executors: { ...small, memoryOverhead: "1536m", count: 2 },
    large: {
      driver: published,
      executors: { ...published, count: largeExecutors },
      sparkConf: { "spark.memory.fraction": "0.8" },
    },
  };
}
