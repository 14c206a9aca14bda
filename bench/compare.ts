import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isS3 } from "../model/s3-uri";
import { hostSpark } from "../runtime/toolchain/host-spark";
import { pythonEnv } from "../runtime/toolchain/python";
import { packagePath } from "../runtime/util/paths";
import type { JobName } from "./data";
import { type Measurement, measure, sparkyard } from "./measure";
import { confFlags, JOB_MODULES } from "./program";

export interface Source {
  readonly uri: string;
  /** What Spark needs to reach it. */
  readonly conf?: Readonly<Record<string, string>>;
}

export interface Pair {
  readonly job: JobName;
  /** The published recipe, one process with Polars, or xgboost.spark. */
  readonly beside: "recipe" | "polars" | "xgboost";
  readonly params?: readonly string[];
}

export interface Settings {
  readonly rounds: number;
  readonly memory: string;
  readonly master: string;
  /** Whether to run the other side too. */
  readonly other: boolean;
  /** `key=value` parameters for our job. The other side follows `algorithm`. */
  readonly param: readonly string[];
}

/** One run, with its RMSE or mean squared distance on held-out rows. */
export interface Round extends Measurement {
  readonly error: number;
}

export interface Comparison {
  readonly ours: readonly Round[];
  readonly other: readonly Round[];
}

/** Runs our job and the other side in turn. That side gets another seed each round. */
export async function compare(pair: Pair, source: Source, scratch: string, settings: Settings): Promise<Comparison> {
  const { job, beside } = pair;
  const params = [...(pair.params ?? []), ...settings.param];
  const spark = await hostSpark({ pythonPackages: [], jars: [] }, isS3(source.uri));
  const shared = [
    "--master",
    settings.master,
    ...confFlags({ ...source.conf, "spark.driver.memory": settings.memory }),
  ];
  const submit = (program: string, args: readonly string[], env = {}): Promise<Measurement> =>
    measure(
      spark.sparkSubmit,
      [...shared, ...confFlags({ ...spark.conf, "spark.ui.enabled": "false" }), packagePath("bench", program), ...args],
      { SPARK_LOCAL_IP: "127.0.0.1", ...process.env, ...spark.env, ...env },
    );

  const runOurs = async (output: string): Promise<Round> => {
    const flags = params.flatMap((each) => ["--param", each]);
    const run = await sparkyard(["run", job, "--input", source.uri, "--output", output, ...shared, ...flags]);
    const metrics = JSON.parse(readFileSync(join(output, "metrics.json"), "utf8"));
    return { ...run, error: job === "housing" ? metrics.rmse : metrics.meanSquaredDistance };
  };

  const runOther = async (output: string, round: number): Promise<Measurement> => {
    const args = [job, source.uri, output, String(round), ...params];
    if (beside === "recipe") {
      const run = await submit("recipe.py", args);
      return { ...run, seconds: run.seconds - printed<number>(run, "untimed") };
    }
    const python = join(await pythonEnv("bench", ["jobs", "spark", "bench"]), "bin/python");
    return beside === "polars"
      ? measure(python, [packagePath("bench/one_process.py"), ...args], process.env)
      : submit("xgboost_spark.py", args, { PYSPARK_PYTHON: python, PYSPARK_DRIVER_PYTHON: python });
  };

  const ours: Round[] = [];
  const other: Measurement[] = [];
  for (let round = 1; round <= settings.rounds; round++) {
    console.error(`  round ${round} of ${settings.rounds}`);
    ours.push(await runOurs(join(scratch, `ours-${round}`)));
    if (settings.other) other.push(await runOther(join(scratch, `other-${round}`), round));
  }
  // The recipe's models are scored on the rows that our job holds out. The others report on their own.
  const models = other.map((_, index) => `file:${join(scratch, `other-${index + 1}`, "model")}`);
  const errors =
    beside === "recipe" && settings.other
      ? printed<number[]>(await submit("score.py", [job, source.uri, ...models], { PYTHONPATH: JOB_MODULES }), "scores")
      : other.map((run) => printed<number>(run, "error"));
  return { ours, other: other.map((run, index) => ({ ...run, error: errors[index] ?? Number.NaN })) };
}

function printed<T>({ output }: Measurement, name: string): T {
  return JSON.parse(new RegExp(`${name}: ([[\\d].*)`).exec(output)?.[1] ?? "");
}
