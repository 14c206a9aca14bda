import { BatchDeleteImageCommand, ECRClient, type ImageDetail, paginateDescribeImages } from "@aws-sdk/client-ecr";
import { type AwsAccess, clientSettings } from "../clients/aws";
import { eksConnection } from "../clients/eks";
import { connect, paths, resourcePath } from "../clients/kube";
import { findCluster } from "./cluster-changes";

/** Long enough for another deploy that has pushed an image to start its jobs, and for a change to be taken back. */
const GRACE_MS = 7 * 86_400_000;
/** An image's tag, or that of the push that put it there. */
const OUR_TAG = /^[\d.]+-(arm64|amd64)-[\da-f]{16}(\.[\da-f]{8})?$/;
const USERS = [paths.applications, paths.scheduledApplications, paths.pods];
const DEPLOYMENTS = resourcePath("/apis/apps/v1", "deployments")();

export interface Cleanup {
  readonly aws: AwsAccess;
  readonly repository: string;
  readonly clusterName: string;
  /** The only one to look in, for a role that may see no other. */
  readonly namespace?: string;
  /** References that are needed although the cluster may not name them yet. */
  readonly keep: readonly string[];
}

/** Removes the old images that Sparkyard pushed and that nothing in the cluster names. Returns their tags. */
export async function removeUnusedImages(
  { aws, repository: repositoryName, clusterName, namespace, keep }: Cleanup,
  now = Date.now(),
): Promise<string[]> {
  const client = new ECRClient(clientSettings(aws));
  const old: ImageDetail[] = [];
  for await (const { imageDetails = [] } of paginateDescribeImages({ client }, { repositoryName })) {
    const isOurs = ({ imageTags = [] }: ImageDetail): boolean =>
      imageTags.length > 0 && imageTags.every((tag) => OUR_TAG.test(tag));
    old.push(...imageDetails.filter((image) => isOurs(image) && Number(image.imagePushedAt) < now - GRACE_MS));
  }
  const cluster = old.length > 0 && (await findCluster(aws, clusterName));
  if (!cluster) return [];
  const kube = connect(
    eksConnection(clusterName, cluster.endpoint ?? "", cluster.certificateAuthority?.data ?? "", aws),
  );
  // In every namespace and any field, since another environment or a job's overrides may name the image too.
  const users = [...USERS.map((path) => path(namespace)), ...(namespace ? [] : [DEPLOYMENTS])];
  const named = JSON.stringify([keep, await Promise.all(users.map((path) => kube.list(path)))]);
  const unused = old.filter(
    ({ imageTags = [], imageDigest = "" }) => ![...imageTags, imageDigest].some((name) => named.includes(name)),
  );
  for (const { imageDigest } of unused) {
    const { failures } = await client.send(
      new BatchDeleteImageCommand({ repositoryName, imageIds: [{ imageDigest }] }),
    );
    if (failures?.[0]) throw new Error(failures[0].failureReason);
  }
  return unused.map(({ imageTags = [] }) => imageTags.toSorted()[0] as string);
}
