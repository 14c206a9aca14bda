/** Times TPC-H on Comet, on the JVM with our defaults, and under stock spark-submit with the same memory in all. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Command } from "commander";
import { reportFailure, UserError } from "../model/errors";
import { cached } from "../runtime/toolchain/cache";
import { pythonEnv } from "../runtime/toolchain/python";
import { sparkTools } from "../runtime/toolchain/spark";
import { exec } from "../runtime/util/exec";
import { packagePath } from "../runtime/util/paths";
import { type Measurement, measure, sparkyard } from "./measure";
import { count, inScratch, median, printHeader, printRow } from "./program";

interface Options {
  readonly scale: number;
  readonly rounds: number;
}

const PROGRAM = packagePath("bench/tpch.py");
const QUERIES = 22;
/** What a job of the default size has: a driver and two executors, of 2g each. */
const MEMORY = "6g";
const SIDES = { stock: "Stock spark-submit", jvm: 'engine: "jvm"', comet: 'engine: "comet"' };

type Side = keyof typeof SIDES;

async function tables(scale: number): Promise<string> {
  const bin = join(await pythonEnv("tpch", ["tpch"]), "bin");
  return cached("bench-tpch", [bin, scale], async (dir) => {
    await exec(join(bin, "tpchgen-cli"), ["parquet", `--scale-factor=${scale}`, `--output-dir=${dir}`]);
    await exec(join(bin, "python"), [packagePath("bench/tpch_queries.py"), join(dir, "queries")]);
  });
}

async function run(side: Side, data: string, output: string): Promise<Measurement> {
  if (side === "stock") {
    const { sparkSubmit, env } = await sparkTools();
    const args = ["--driver-memory", MEMORY, PROGRAM, "--data", data, "--output", output];
    return measure(sparkSubmit, args, { SPARK_LOCAL_IP: "127.0.0.1", ...process.env, ...env });
  }
  const SPARKYARD_CONFIG = `${output}.json`;
  const job = { name: "tpch", program: PROGRAM, engine: side, inputs: { data } };
  writeFileSync(SPARKYARD_CONFIG, JSON.stringify({ jobs: [job] }));
  return sparkyard(["run", "tpch", "--output", output], { ...process.env, SPARKYARD_CONFIG });
}

async function bench({ scale, rounds }: Options, scratch: string): Promise<void> {
  const data = await tables(scale);
  const runs: Record<Side, Measurement[]> = { stock: [], jvm: [], comet: [] };
  const answersIn = (folder: string): Record<string, unknown> =>
    JSON.parse(readFileSync(join(scratch, folder, "answers.json"), "utf8"));
  const sides = Object.keys(SIDES) as Side[];
  for (let round = 1; round <= rounds; round++) {
    for (const side of sides) {
      console.error(`  ${side}, round ${round} of ${rounds}`);
      runs[side].push(await run(side, data, join(scratch, `${side}-${round}`)));
      const [right, given] = [answersIn("stock-1"), answersIn(`${side}-${round}`)];
      const same = Object.keys(right).filter((query) => isDeepStrictEqual(right[query], given[query]));
      if (same.length !== QUERIES) throw new UserError(`${side} gave stock Spark's answer only for ${same.join(", ")}`);
    }
  }
  console.log(`TPC-H at scale ${scale} with ${MEMORY}, medians of ${rounds}. All ${QUERIES} answers are the same.`);
  printHeader(["Spark", "Speed-up", "Seconds", "CPU seconds", "Peak MiB"]);
  const of = (side: Side, key: "seconds" | "cpuSeconds" | "peakMiB"): number =>
    median(runs[side].map((each) => each[key]));
  for (const side of sides) {
    const figures = [of(side, "seconds").toFixed(1), of(side, "cpuSeconds").toFixed(0), of(side, "peakMiB").toFixed(0)];
    printRow([SIDES[side], `${(of("stock", "seconds") / of(side, "seconds")).toFixed(2)}x`, ...figures]);
  }
}

new Command("bench/tpch.ts")
  .option("--scale <factor>", "1 is 360 MB of Parquet", Number, 2)
  .option("--rounds <n>", "runs of each side", count, 3)
  .action((options: Options) => inScratch((scratch) => bench(options, scratch)))
  .parseAsync()
  .catch(reportFailure);
