import type { V1Namespace } from "@kubernetes/client-node";
import { PROJECT_TAG } from "../../model/environment";
import { type Joiner, joiningProblems, SERVED_ANNOTATION } from "../../model/joining";
import type { AwsAccess } from "../clients/aws";
import { eksConnection } from "../clients/eks";
import { connect, KubeError, paths } from "../clients/kube";
import { findCluster } from "./cluster-changes";

/** Why the cluster, as it is, cannot take this environment. */
export async function joinProblems(aws: AwsAccess, joiner: Joiner): Promise<string[]> {
  const { cluster: name, kind, watcher } = joiner;
  const cluster = await findCluster(aws, name);
  if (!cluster) {
    const remedy = kind === "own" ? "Deploy main first, with SPARKYARD_ENV unset." : "Check cluster.name and region.";
    return [`There is no EKS cluster named ${name} in ${aws.region}. ${remedy}`];
  }
  const isSparkyards = cluster.tags?.[PROJECT_TAG] === name;
  const kube = connect(eksConnection(name, cluster.endpoint ?? "", cluster.certificateAuthority?.data ?? "", aws));
  try {
    const home = watcher ? await kube.get<V1Namespace>(`${paths.namespaces}/${watcher}`) : undefined;
    const served = home?.metadata?.annotations?.[SERVED_ANNOTATION];
    return joiningProblems(joiner, isSparkyards, served && JSON.parse(served));
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    // A role that is refused outright is one that the cluster's owner has yet to admit.
    return [error.message, ...(error.status ? joiningProblems(joiner, isSparkyards) : [])];
  }
}
