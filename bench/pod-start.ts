/**
 * Times a trivial job as pods, from its driver's start to its first task, in this tree and in an earlier commit. Each
 * deploys into a sandbox of its own making, so this needs Linux and root.
 */
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { reportFailure, UserError } from "../model/errors";
import { exec } from "../runtime/util/exec";
import { packagePath } from "../runtime/util/paths";
import { count, inScratch, median, printHeader, printRow } from "./program";

interface Options {
  readonly against: string;
  readonly rounds: number;
}

const PROGRAM = `import sys
from pyspark.sql import SparkSession
now = SparkSession.builder.getOrCreate().range(1).selectExpr("java_method('java.lang.System', 'currentTimeMillis')")
print("first task:", now.collect()[0][0], flush=True)
now.toDF("at").write.csv(sys.argv[-1])
`;

/** The sandbox has its pods' JVMs start quickly, which a cluster does not. */
const AS_ON_A_CLUSTER = "-XX:TieredStopAtLevel=4 -XX:-NeverActAsServerClassMachine";

/** The deploy's own run shares the machine with Terraform, so only the later ones count. */
const ROUNDS = `cdktf deploy '*' --auto-approve >&2
for _ in $(seq "$0"); do
  node bin/sparkyard.cjs rerun trivial >&2
  driver=$(kubectl get pods -n spark-main -l spark-role=driver --sort-by .metadata.creationTimestamp -o name | tail -n 1)
  kubectl logs -n spark-main --timestamps "$driver"
done`;

async function secondsIn(cwd: string, scratch: string, rounds: number): Promise<number[]> {
  const [program, SPARKYARD_CONFIG] = [join(scratch, "trivial.py"), join(scratch, "config.json")];
  const job = { name: "trivial", program, executors: { count: 1 }, env: { JAVA_TOOL_OPTIONS: AS_ON_A_CLUSTER } };
  writeFileSync(program, PROGRAM);
  writeFileSync(SPARKYARD_CONFIG, JSON.stringify({ jobs: [job] }));
  const args = ["bin/sparkyard.cjs", "sandbox", "--pods", "--", "sh", "-ec", ROUNDS, String(rounds)];
  const logs = await exec(process.execPath, args, { cwd, env: { ...process.env, SPARKYARD_CONFIG } });
  // A JVM's first words come a few milliseconds after its container's start.
  const found = [...logs.matchAll(/^(\S+) Picked up JAVA_TOOL_OPTIONS.*?first task: (\d+)/gms)];
  if (found.length !== rounds) throw new UserError(`Not every driver's log names its first task:\n${logs}`);
  return found.map(([, start = "", task]) => (Number(task) - Date.parse(start)) / 1000);
}

async function bench({ against, rounds }: Options, scratch: string): Promise<void> {
  const earlier = join(scratch, "earlier");
  mkdirSync(earlier);
  await exec("git", ["archive", "--output", `${earlier}.tar`, against], { cwd: packagePath() });
  await exec("tar", ["-xf", `${earlier}.tar`, "-C", earlier]);
  symlinkSync(packagePath("node_modules"), join(earlier, "node_modules"));
  const [before, now] = [await secondsIn(earlier, scratch, rounds), await secondsIn(packagePath(), scratch, rounds)];
  printHeader(["Commit", "Speed-up", `Seconds to the first task, median of ${rounds}`, "Range"]);
  for (const [name, seconds] of [[against, before] as const, ["This tree", now] as const]) {
    const range = [Math.min(...seconds), Math.max(...seconds)].map((each) => each.toFixed(1)).join(" to ");
    printRow([name, `${(median(before) / median(seconds)).toFixed(2)}x`, median(seconds).toFixed(1), range]);
  }
}

new Command("bench/pod-start.ts")
  .option("--against <commit>", "the earlier commit", "61ab691")
  .option("--rounds <n>", "runs of each side", count, 3)
  .action((options: Options) => inScratch((scratch) => bench(options, scratch)))
  .parseAsync()
  .catch(reportFailure);
