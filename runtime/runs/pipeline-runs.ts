/** Pipeline runs, as the cluster keeps them. */
import type { V1ConfigMap } from "@kubernetes/client-node";
import {
  BACKFILL_LABEL,
  fromConfigMap,
  PIPELINE_RUN_LABEL,
  type PipelineRun,
  progressOf,
} from "../../model/pipeline-run";
import type { ScheduledSparkApplication } from "../../model/spark/application";
import { settingsOf } from "../../model/spark/object";
import { type Kube, paths } from "../clients/kube";
import { ownerOf } from "./scheduled";

export type Wanted = { readonly name: string } & Pick<PipelineRun, "date" | "downstream" | "dueAt" | "backfill">;

/** One that someone has edited beyond reading is left out, so that it cannot hold up the others. */
export async function pipelineRuns(kube: Kube, namespace: string, labels = PIPELINE_RUN_LABEL): Promise<PipelineRun[]> {
  return (await kube.list<V1ConfigMap>(paths.configMaps(namespace), { labels })).flatMap((found) => {
    try {
      return fromConfigMap(found);
    } catch {
      return [];
    }
  });
}

/** Asks for a pipeline run that starts with a schedule's job. */
export async function createPipelineRun(
  kube: Kube,
  schedule: ScheduledSparkApplication,
  { name, date, downstream, dueAt, backfill }: Wanted,
): Promise<PipelineRun> {
  const { namespace } = schedule.metadata;
  const labels = { [PIPELINE_RUN_LABEL]: settingsOf(schedule).job, ...(backfill && { [BACKFILL_LABEL]: backfill }) };
  const configMap: V1ConfigMap = {
    metadata: { name, labels, ownerReferences: ownerOf(schedule) },
    data: { downstream: String(downstream), ...(date && { date }), ...(dueAt && { dueAt }) },
  };
  return fromConfigMap(await kube.create(paths.configMaps(namespace), configMap));
}

/** Fails if anyone else has written since it was read. */
export async function savePipelineRun(kube: Kube, run: PipelineRun): Promise<void> {
  const { namespace, name, resourceVersion } = run.metadata;
  const patch = { metadata: { resourceVersion }, data: progressOf(run) };
  await kube.patch(paths.configMaps(namespace, name), patch);
}

/** Its runs that are going carry on, but no more start. */
export function deletePipelineRun(kube: Kube, { metadata: { namespace, name, uid } }: PipelineRun): Promise<void> {
  return kube.delete(paths.configMaps(namespace, name), { preconditions: { uid } });
}
