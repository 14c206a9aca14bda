/** Which nodes a job's pods may run on. */
import type { V1PodSpec, V1Toleration } from "@kubernetes/client-node";
import type { Job } from "../job";
import { GROUP_LABEL, groupOf, type Role } from "../job/resources";

export const ARCHITECTURE_LABEL = "kubernetes.io/arch";

/** The nodes of a cluster that Sparkyard did not build. */
export interface OtherNodes {
  readonly nodeSelector: Readonly<Record<string, string>>;
  /** More labels, for the executors of a job with `executors.spot`. */
  readonly spotSelector?: Readonly<Record<string, string>>;
  readonly tolerations?: readonly V1Toleration[];
}

/** The fields of a pod that choose its node: by default, one of the job's node group. */
export function nodeChoice(job: Job, role: Role, other?: OtherNodes): Pick<V1PodSpec, "nodeSelector" | "tolerations"> {
  if (!other) {
    return {
      nodeSelector: { [GROUP_LABEL]: groupOf(job, role) },
      tolerations: [{ key: GROUP_LABEL, operator: "Exists", effect: "NoSchedule" }],
    };
  }
  const onSpot = role === "executor" && job.executors?.spot;
  return {
    nodeSelector: { ...other.nodeSelector, ...(onSpot && other.spotSelector) },
    // The operator's webhook would drop an empty list, which Terraform takes for a change.
    ...(other.tolerations?.length && { tolerations: [...other.tolerations] }),
  };
}

/** Asks what scales the cluster to leave a pod's node alone while it runs. */
export function keepNode(other?: OtherNodes): Record<string, string> {
  return {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    ...(other && { "karpenter.sh/do-not-disrupt": "true" }),
  };
}
