import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { Argument, Command, Option } from "commander";
import { reportFailure, UserError } from "../model/errors";
import { SPARK_VERSION } from "../model/spark/versions";
import { packagePath } from "../runtime/util/paths";
import { type Comparison, compare, type Pair, type Round, type Settings } from "./compare";
import { generated, type Shape, USUAL } from "./data";
import type { GeneratorName } from "./generators";
import { count, inScratch, median, printHeader, printRow } from "./program";
import { inS3 } from "./s3";

interface Case extends Pair {
  readonly rows: GeneratorName;
  readonly megabytes: number;
}

const CASES: Record<string, Case> = {
  housing: { job: "housing", rows: "districts", megabytes: 1000, beside: "recipe" },
  "uber-city": { job: "uber", rows: "city", megabytes: 1000, beside: "recipe" },
  "uber-towns": { job: "uber", rows: "towns", megabytes: 1000, beside: "recipe" },
  "uber-streets": { job: "uber", rows: "streets", megabytes: 1000, beside: "recipe" },
  "housing-polars": { job: "housing", rows: "districts", megabytes: 4000, beside: "polars" },
  "uber-polars": { job: "uber", rows: "city", megabytes: 4000, beside: "polars" },
  boosting: { job: "housing", rows: "districts", megabytes: 1000, beside: "xgboost", params: ["algorithm=boosted"] },
};

/** Cases that are programs of their own in this folder. Each takes `--rounds` and prints its own table. */
const PROGRAMS: readonly string[] = ["tpch", "pod-start", "synth"];

const FILES = {
  usual: USUAL,
  replicated: { fileBytes: 1.4e6, replicated: true },
  "one-file": {},
  "small-files": { fileBytes: 200e3 },
  gzip: { ...USUAL, gzip: true },
  s3a: USUAL,
} satisfies Record<string, Shape>;

interface Options extends Settings {
  readonly size?: number;
  readonly files: keyof typeof FILES;
  readonly data?: string;
  readonly prepare?: boolean;
}

const COLUMNS = ["Case", "Input", "Speed-up"].concat(
  ["Seconds", "CPU seconds", "Peak MiB", "Error"].map((what) => `${what}: ours / other`),
);

function figures({ ours, other }: Comparison): string[] {
  const both = (key: Exclude<keyof Round, "output" | "peakMiBOf">, show: (value: number) => string): string =>
    [ours, other].map((rounds) => (rounds.length > 0 ? show(median(rounds.map((run) => run[key]))) : "-")).join(" / ");
  const speedUp = median(other.map((run) => run.seconds)) / median(ours.map((run) => run.seconds));
  return [
    other.length > 0 ? `${speedUp.toFixed(speedUp < 3 ? 2 : 1)}x` : "-",
    both("seconds", (value) => value.toFixed(1)),
    both("cpuSeconds", (value) => value.toFixed(0)),
    both("peakMiB", (value) => value.toFixed(0)),
    both("error", (value) => value.toPrecision(5)),
  ];
}

async function runCase(name: string, pair: Case, options: Options): Promise<void> {
  const { data, files, size = pair.megabytes } = options;
  const folder = data ? resolve(data, pair.job) : await generated(pair.rows, size, FILES[files]);
  if (options.prepare) return;
  console.error(name);
  const comparison = await inScratch((scratch) =>
    files === "s3a"
      ? inS3(folder, scratch, (source) => compare(pair, source, scratch, options))
      : compare(pair, { uri: folder }, scratch, options),
  );
  printRow([name, data ? folder : `${size} MB${files === "usual" ? "" : `, ${files}`}`, ...figures(comparison)]);
}

async function bench(given: readonly string[], options: Options): Promise<void> {
  const isChosen = (name: string): boolean => given.length === 0 || given.includes(name);
  const cases = Object.entries(CASES).filter(([name]) => isChosen(name));
  if (options.files === "s3a" && options.other && cases.some(([, { beside }]) => beside !== "recipe")) {
    throw new UserError("Only the recipe reads s3a; choose its cases, or give --no-other");
  }
  if (cases.length > 0 && !options.prepare) {
    console.log(`Medians of ${options.rounds}; Spark ${SPARK_VERSION}, ${options.master}, ${options.memory}`);
    printHeader(COLUMNS);
  }
  for (const [name, pair] of cases) await runCase(name, pair, options);
  for (const name of options.prepare ? [] : PROGRAMS.filter(isChosen)) {
    console.log();
    const args = [...process.execArgv, packagePath("bench", `${name}.ts`), "--rounds", String(options.rounds)];
    if (spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0) throw new UserError(`${name} failed`);
  }
}

new Command("npm run bench --")
  .description("Times Sparkyard and another way to do the same work in turn, and prints Markdown tables.")
  .addArgument(new Argument("[cases...]", "all, if none is named").choices([...Object.keys(CASES), ...PROGRAMS]))
  .option("--rounds <n>", "runs of each side", count, 3)
  .optionsGroup("For the shipped jobs:")
  .option("--size <MB>", "of the generated input, in place of the case's own", count)
  .addOption(new Option("--files <shape>", "how the rows are stored").choices(Object.keys(FILES)).default("usual"))
  .option("--data <dir>", "holds housing/ and uber/, to read in place of generated rows")
  .option("--memory <size>", "Spark's heap", "4g")
  .option("--master <url>", "Spark's cores", "local[*]")
  .option("--param <key=value...>", "parameters for our job, such as algorithm=forest", [])
  .option("--no-other", "time our job alone")
  .option("--prepare", "only generate the inputs")
  .action(bench)
  .parseAsync()
  .catch(reportFailure);
