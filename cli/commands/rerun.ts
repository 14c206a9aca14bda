import { type Command, InvalidArgumentError, Option } from "commander";
import { UserError } from "../../model/errors";
import { daysFrom, isDated, isDay } from "../../model/job/dates";
import { inWritingOrder } from "../../model/job/output";
import { jobsAfter, pipelineOf } from "../../model/job/pipeline";
import type { ScheduledSparkApplication, SparkApplication } from "../../model/spark/application";
import { settingsOf } from "../../model/spark/object";
import { isFinal, stateOf } from "../../runtime/runs/applications";
import { zoneOf } from "../../runtime/runs/scheduled";
import { waitForRun } from "../../runtime/runs/wait";
import { onInterrupt } from "../interrupt";
import { cancelRequested, follow, startBackfill, startDownstream } from "../operate/backfill";
import { pastDay, removeRun, rerunJob } from "../operate/rerun";
import { type OpenJob, openJob, submissionOf } from "../operate/submission";
import { example } from "../options";

/** Each is an object in the cluster, which the watcher reads every few seconds. */
const MOST_DAYS = 1000;

interface Options {
  /** One day, or a range's first and last. */
  readonly date?: readonly [string, string?];
  readonly downstream?: boolean;
  readonly force?: boolean;
  readonly cancel?: boolean;
  readonly wait: boolean;
}

export function define(command: Command): void {
  const cancel = new Option("--cancel", "start no more of the backfills and reruns that begin with this job");
  command
    .argument("<job>", "runs as it was deployed; a scheduled job runs once, now")
    .option("--date <day>", "what {date} means; FIRST..LAST backfills each day; the default is today", dayOrRange)
    .option("--downstream", "then run all the jobs that come after it")
    .option("--force", "stop the job first if it has not ended; start a backfill over")
    .option("--no-wait", "return once it is submitted")
    .addOption(cancel.conflicts(["date", "downstream", "force"]))
    .addHelpText(
      "after",
      example(
        "sparkyard rerun housing",
        "sparkyard rerun nightly --date 2027-01-31",
        "sparkyard rerun nightly --date 2027-01-01..2027-01-31 --downstream",
      ),
    )
    .action(rerun);
}

function dayOrRange(text: string): Options["date"] {
  const [first = "", last, ...more] = text.split("..");
  if (!isDay(first) || !isDay(last ?? first) || more.length > 0)
    throw new InvalidArgumentError("Give a day such as 2027-01-31, or a range such as 2027-01-01..2027-01-31.");
  if (last && last < first) throw new InvalidArgumentError("Give the earlier day first.");
  if (last && Date.parse(last) - Date.parse(first) >= MOST_DAYS * 86_400_000)
    throw new InvalidArgumentError(`Give at most ${MOST_DAYS} days at a time.`);
  return [first, last];
}

async function rerun(name: string, options: Options): Promise<void> {
  const opened = await openJob(name);
  const { deployed, kube, job, schedule } = opened;
  if (options.cancel) {
    const count = await cancelRequested(kube, deployed.env.namespace, name);
    return console.log(`${name}: cancelled ${count} pipeline runs. A job that has started goes on.`);
  }
  // A deploy's job is followed by others of the deploy, never by a schedule.
  const peers = inWritingOrder(deployed.jobs, deployed.bucket)
    .filter((other) => pipelineOf(other.job) === pipelineOf(job))
    .map((other) => ({ ...other, name: other.job.name }));
  const later = jobsAfter(peers, name).map((other) => other.job);
  const isRange = Boolean(options.date?.[1]);
  if (schedule && (options.downstream || isRange)) {
    const hasDate = settingsOf(schedule).timeZone || (options.downstream && later.some(isDated));
    // An alert gives the date of any pipeline run.
    if (!hasDate && (isRange || (options.date && later.length === 0)))
      throw new UserError(`${name} is not deployed with a {date}, so it takes no --date`);
    await rerunPipeline(opened, schedule, options);
  } else {
    if (options.downstream && !options.wait && later.length > 0)
      throw new UserError(`${name} has no schedule, so this command starts the jobs after it; leave out --no-wait`);
    await rerunOne(opened, options);
    for (const next of options.downstream ? later : [])
      await rerunOne(
        { deployed, kube, job: next, ...(await submissionOf(kube, deployed.env.namespace, next.name)) },
        options,
      );
  }
  if (!options.downstream && later.length > 0)
    console.log(
      `The jobs after it were not run again: ${later.map((each) => each.name).join(", ")}. --downstream runs them too.`,
    );
}

async function rerunOne(opened: OpenJob, { date, force, wait }: Options): Promise<void> {
  const { deployed, kube, job } = opened;
  let submitting: Promise<SparkApplication> | undefined;
  // Leaving between the deletion and the creation would lose the job.
  const leave = async (): Promise<void> => {
    await submitting;
    console.error(`${job.name} goes on in the cluster; follow it with: sparkyard logs -f ${job.name}`);
  };
  await onInterrupt(leave, async () => {
    submitting = rerunJob(opened, { date: date?.[0], force });
    const { metadata } = await submitting;
    console.log(`${job.name}: submitted as ${metadata.name}`);
    if (wait) await waitForRun(kube, deployed.s3, { ...metadata, job: job.name });
  });
}

async function rerunPipeline(opened: OpenJob, schedule: ScheduledSparkApplication, options: Options): Promise<void> {
  const { kube, job, app } = opened;
  const { date: [first, last] = [], downstream = false, force, wait } = options;
  const day = pastDay(zoneOf(schedule), last ?? first);
  const goesOn = `It goes on in the cluster. See it with: sparkyard status; stop it with: sparkyard rerun ${job.name} --cancel`;
  if (force && !last && app && !isFinal(stateOf(app))) await removeRun(kube, app);
  const names =
    first && last
      ? await startBackfill(kube, schedule, { days: daysFrom(first, last), downstream, force })
      : [await startDownstream(kube, schedule, day)];
  if (!wait) return console.log(goesOn);
  await onInterrupt(
    () => console.error(goesOn),
    () => follow(kube, schedule.metadata.namespace, job.name, names),
  );
}
