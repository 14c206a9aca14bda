import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import * as shipped from "../jobs";
import { reportFailure } from "../model/errors";
import { cached } from "../runtime/toolchain/cache";
import { exec } from "../runtime/util/exec";
import { packagePath } from "../runtime/util/paths";
import { type Measurement, measure, sparkyard } from "./measure";
import { count, inScratch, median, printHeader, printRow } from "./program";

const BLUEPRINTS = ["@aws-quickstart/eks-blueprints@1.19.0", "aws-cdk-lib@2.261.0"];
const SIZES = [3, 25, 100];
const SAMPLE_MS = 25;

type Trial = (outdir: string) => Promise<Measurement>;

async function blueprint(): Promise<Trial> {
  const home = await cached("bench-blueprints", BLUEPRINTS, async (dir) => {
    await mkdir(dir);
    await exec("npm", ["install", "--prefix", dir, "--ignore-scripts", "--no-audit", ...BLUEPRINTS]);
  });
  const env = { PATH: process.env.PATH, NODE_PATH: join(home, "node_modules"), AWS_EC2_METADATA_DISABLED: "true" };
  return (outdir) => measure(process.execPath, [packagePath("bench/blueprint.cjs"), outdir], env, SAMPLE_MS);
}

/** Synth and plan for a config that repeats the shipped jobs. */
async function ours(size: number, scratch: string): Promise<[string, Trial][]> {
  const kinds = Object.values(shipped);
  const jobs = Array.from({ length: size }, (_, i) => ({ ...kinds[i % kinds.length], name: `j${i}`, output: `o${i}` }));
  const config = join(scratch, `config-${size}.json`);
  await writeFile(config, JSON.stringify({ apiAccess: ["203.0.113.7/32"], jobs }));
  const env = { ...process.env, SPARKYARD_CONFIG: config };
  const app = ["--require", packagePath("bin/register.cjs"), packagePath("main.ts")];
  return [
    [`synth, ${size} jobs`, (CDKTF_OUTDIR) => measure(process.execPath, app, { ...env, CDKTF_OUTDIR }, SAMPLE_MS)],
    [`plan, ${size} jobs`, () => sparkyard(["plan"], env, SAMPLE_MS)],
  ];
}

async function bench(rounds: number, scratch: string): Promise<void> {
  const sized = await Promise.all(SIZES.map((size) => ours(size, scratch)));
  const trials = [["eks-blueprints", await blueprint()] as const, ...sized.flat()];
  const results = trials.map(([name, trial]) => ({ name, trial, runs: [] as Measurement[] }));
  for (let round = 0; round <= rounds; round++) {
    for (const { trial, runs } of results) {
      const run = await inScratch(trial);
      if (round > 0) runs.push(run);
    }
  }
  printHeader([`Median of ${rounds}`, "Seconds", "Peak MiB"]);
  for (const { name, runs } of results) {
    const middle = (key: "seconds" | "peakMiB"): number => median(runs.map((run) => run[key]));
    printRow([name, middle("seconds").toFixed(2), middle("peakMiB").toFixed(0)]);
  }
}

new Command("bench/synth.ts")
  .description("Times synth against eks-blueprints, and synth and plan as jobs are added. It calls nothing in AWS.")
  .option("--rounds <n>", "timed runs of each, after one that fills the caches", count, 5)
  .action(({ rounds }: { rounds: number }) => inScratch((scratch) => bench(rounds, scratch)))
  .parseAsync()
  .catch(reportFailure);
