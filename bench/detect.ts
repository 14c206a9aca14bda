import { join, resolve } from "node:path";
import { Command } from "commander";
import { DEFAULT_MODEL } from "../jobs/detect/job";
import { reportFailure, UserError } from "../model/errors";
import { condaEnv } from "../runtime/toolchain/conda";
import { sparkTools } from "../runtime/toolchain/spark";
import { exec } from "../runtime/util/exec";
import { packagePath } from "../runtime/util/paths";
import { repeat } from "./data";
import { type Measurement, measure, sparkyard } from "./measure";
import { count, inScratch, printHeader, printRow } from "./program";

interface Options {
  readonly count: number;
  readonly param: readonly string[];
  readonly recipe: boolean;
}

const PYTORCH = ["python=3.12", "pytorch-cpu=2.10", "torchvision=0.25", "timm=1.0", "transformers=5.17"];
const AROUND_IT = ["pandas=2.3", "pyarrow", "pycocotools=2.0"];
const HEAP = ["--conf", "spark.driver.memory=2g"];

async function runRecipe(python: string, input: string, output: string): Promise<Measurement> {
  const spark = await sparkTools();
  const program = [packagePath("bench/detect_recipe.py"), input, output, DEFAULT_MODEL.hub, DEFAULT_MODEL.revision];
  return measure(spark.sparkSubmit, [...HEAP, "--conf", "spark.ui.enabled=false", ...program], {
    SPARK_LOCAL_IP: "127.0.0.1",
    ...process.env,
    ...spark.env,
    PYSPARK_PYTHON: python,
    PYSPARK_DRIVER_PYTHON: python,
    PYTHONPATH: ["jobs/detect", "jobs/lib", "runtime/launcher"].map((folder) => packagePath(folder)).join(":"),
  });
}

async function bench(photos: string, instances: string, options: Options, scratch: string): Promise<void> {
  const python = join(await condaEnv("bench-pytorch", [...PYTORCH, ...AROUND_IT]), "bin/python");
  const input = join(scratch, "photos");
  await repeat(photos, options.count, input);
  // AP rewards weak guesses too, so both sides report from the same low score.
  const params = ["threshold=0.5", ...options.param].flatMap((pair) => ["--param", pair]);
  const sides = {
    Sparkyard: (output: string) =>
      sparkyard(["run", "detect", "--input", input, "--output", output, ...HEAP, ...params]),
    ...(options.recipe && { PyTorch: (output: string) => runRecipe(python, input, output) }),
  };
  printHeader([`${options.count} photos`, "Seconds", "CPU seconds", "Peak MiB", "AP"]);
  for (const [name, run] of Object.entries(sides)) {
    const output = join(scratch, name);
    const { seconds, cpuSeconds, peakMiB } = await run(output);
    const score = JSON.parse(await exec(python, [packagePath("bench/detect_score.py"), output, resolve(instances)]));
    if (score.records !== options.count) throw new UserError(`${name} wrote ${score.records} records`);
    printRow([name, seconds.toFixed(1), cpuSeconds.toFixed(0), peakMiB.toFixed(0), score.ap.toFixed(4)]);
  }
}

new Command("bench/detect.ts")
  .description("Times the detect job against the same model in stock PyTorch. A first run also downloads both.")
  .argument("<photos>", "a folder of COCO photos, which are repeated to reach the count")
  .argument("<instances>", "their COCO annotations")
  .option("--count <n>", "of photos", count, 1000)
  .option("--param <key=value...>", "parameters for our job, such as annotate=false", [])
  .option("--no-recipe", "time our job alone")
  .action((photos: string, instances: string, options: Options) =>
    inScratch((scratch) => bench(photos, instances, options, scratch)),
  )
  .parseAsync()
  .catch(reportFailure);
