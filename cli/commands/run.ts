import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { badProp, UserError } from "../../model/errors";
import type { Job } from "../../model/job";
import { isRemote } from "../../model/job/input";
import { day, example, pair } from "../options";
import { chooseJob, type JobChoices } from "../run/job";
import { runLocally } from "../run/local";
import { outputLines } from "../run/outputs";
import { Interrupted } from "../run/submit";
import { runInOrder } from "../run/upstream";
import { runOnYarn } from "../run/yarn";

interface Options extends Omit<JobChoices, "upstream"> {
  readonly upstream?: true;
  readonly output: string;
  readonly verbose: boolean;
}

export function define(command: Command): void {
  command
    .argument("<job>", "a job of the project, or housing, uber or detect")
    .option("--input <path>", "a file, folder, glob or URI for the first input; NAME=PATH for another", collect)
    .requiredOption("--output <dir>", "gets the result; an earlier one there is replaced on success", fullUri)
    .option("--upstream", "first run the jobs that it comes after, each into DIR/JOB; skip those that are unchanged")
    .option("--write <name=place>", "a folder or URI for a named output, in place of .sparkyard/local", pair)
    .option("--param <key=value>", "set one of the job's parameters", pair)
    .option("--conf <key=value>", "set a Spark setting", pair)
    .option("--date <day>", "what {date} means for a scheduled job; the default is today", day)
    .option("--master <url>", "local[N] or yarn", "local[*]")
    .option("--verbose", "show Spark's own log, a failure's whole trace, and what executors print", false)
    .addHelpText(
      "after",
      example(
        "sparkyard run uber --input 'data/*.csv' --output out/uber --param k=8",
        "sparkyard run score --upstream --output out --date 2027-01-31",
        "sparkyard run detect --master yarn --input hdfs:///photos --output hdfs:///user/me/detections",
      ),
    )
    .action(run);
}

function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, fullUri(value)];
}

/** Hadoop also writes `hdfs:/path`, which would otherwise pass for a relative path. */
function fullUri(value: string): string {
  return value.replace(/^((?:[\w.-]+=)?(?:hdfs|file)):\/(?!\/)/, "$1:///");
}

async function run(name: string, options: Options): Promise<void> {
  const { master, output, verbose } = options;
  if (!/^(yarn|local(\[(\*|[1-9]\d*)(, *\d+)?\])?)$/.test(master))
    throw badProp("run", "--master", master, "give local[N] or yarn");
  if (!output) throw badProp("run", "--output", output, "give a folder");
  if (options.upstream && (master === "yarn" || isRemote(output)))
    throw new UserError("--upstream runs jobs on this machine, into a folder on it; give neither yarn nor a URI");
  const { job, earlier, config } = chooseJob(name, { ...options, upstream: options.upstream && output });
  const jobs = [...earlier, job];
  const runOne = async (job: Job, output: string): Promise<void> => {
    const scratch = await mkdtemp(join(tmpdir(), "sparkyard-run-"));
    try {
      await (master === "yarn" ? runOnYarn : runLocally)({ job, config, master, output, scratch, verbose });
    } finally {
      // If the JVM has died, the launcher may still be writing its last message there.
      await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
    }
  };
  try {
    if (options.upstream) await runInOrder(jobs, { config, dir: output }, runOne);
    else await runOne(job, output);
    console.log(`Results are in ${output}`);
    for (const line of new Set(jobs.flatMap(outputLines))) console.log(line);
  } catch (error) {
    if (!(error instanceof Interrupted)) throw error;
    console.error(error.message);
    process.exitCode = error.code;
  }
}
