import { isOpen } from "../../../model/pipeline-run";
import type { SparkApplication } from "../../../model/spark/application";
import { JOB_LABEL } from "../../../model/spark/manifest";
import { settingsOf } from "../../../model/spark/object";
import { type Connection, connect, paths } from "../../clients/kube";
import { isFinal, isOfSchedule, stateOf } from "../../runs/applications";
import { pipelineRuns } from "../../runs/pipeline-runs";

export interface Request {
  readonly cluster: Connection;
  readonly namespace: string;
  /** The names of the config's jobs. */
  readonly jobs: readonly string[];
  /** What the role will be granted on their behalf. */
  readonly grants: readonly string[];
}

/** Refuses a deploy that would take away a job, or a grant, that a schedule's run or a half-done pipeline run needs. */
export async function probe({ cluster, namespace, jobs, grants }: Request): Promise<{ problem: string }> {
  const kube = connect(cluster);
  const apps = await kube.list<SparkApplication>(paths.applications(namespace), { labels: JOB_LABEL });
  const going = apps.filter((run) => isOfSchedule(run) && !isFinal(stateOf(run)) && !run.metadata.deletionTimestamp);
  const ofRuns = going.flatMap((run) => {
    const { name } = run.metadata;
    const { job, grants: needed = [] } = settingsOf(run);
    const lost = needed.find((grant) => !grants.includes(grant));
    if (jobs.includes(job) && !lost) return [];
    const harm = jobs.includes(job) ? `take ${lost} away from` : "remove the job and stop";
    return `job ${job}: this deploy would ${harm} the run ${name}. Deploy when that has ended, or stop it: kubectl delete sparkapplication -n ${namespace} ${name}`;
  });
  const isReadable = (uri: string): boolean => grants.some((grant) => `${uri}/`.startsWith(`${grant}/`));
  const open = (await pipelineRuns(kube, namespace)).filter(({ state }) => state === "RUNNING");
  const ofPipelines = open.flatMap(({ job: first, date, dueAt, steps }) =>
    steps.filter(isOpen).flatMap(({ name: job, state, after }) => {
      const lost = steps.find(({ name, run }) => after.includes(name) && run && !isReadable(run.results));
      const isRemoved = !jobs.includes(job);
      if (isRemoved ? state !== "WAITING" : !lost) return [];
      const harm = isRemoved ? "remove the job" : `take the result of ${lost?.name} away from it`;
      const stop = dueAt ? "" : `, or cancel it: sparkyard rerun ${first} --cancel`;
      return `job ${job}: this deploy would ${harm} before it has run for ${date}. Deploy when that has ended${stop}`;
    }),
  );
  // A backfill would say the same of each date.
  const isFirst = (line: string, i: number): boolean =>
    ofPipelines.findIndex((other) => other.split(":")[0] === line.split(":")[0]) === i;
  return { problem: [...ofRuns, ...ofPipelines.filter(isFirst)].join("\n") };
}
