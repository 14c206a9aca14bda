/** Removes a preview by its names, so it needs neither the branch nor Terraform's state. Any part may be gone already. */
import { setTimeout as sleep } from "node:timers/promises";
import { DeleteRepositoryCommand, ECRClient } from "@aws-sdk/client-ecr";
import {
  DeletePodIdentityAssociationCommand,
  EKSClient,
  ListPodIdentityAssociationsCommand,
} from "@aws-sdk/client-eks";
import {
  DeleteBucketCommand,
  DeleteObjectsCommand,
  ListObjectVersionsCommand,
  type S3Client,
} from "@aws-sdk/client-s3";
import { variableFor } from "../../model/environment";
import { UserError } from "../../model/errors";
import { copiedDatabase } from "../../model/job/copies";
import { clusterName as clusterNameOf, ownStacks, repositoryName, sparkRoleName } from "../../model/names";
import { clientSettings, unlessMissing } from "../../runtime/clients/aws";
import { dropDatabases } from "../../runtime/deploy/sources/tables";
import { adoptUnkeyedState, managedResources, statePlace } from "../../runtime/deploy/state";
import { StateStore } from "../../runtime/deploy/state-store";
import { type Deployed, openCluster } from "../deployed";
import { isPolicyOf, removeRole } from "./remove-role";

const NAMESPACE_MINUTES = 10;

export async function removePreview(preview: Deployed): Promise<void> {
  const place = statePlace(preview.config, preview.account);
  adoptUnkeyedState(place);
  const store = new StateStore(preview.s3, place);
  const stacks = Object.values(ownStacks(preview.env));
  await store.whileLocked(stacks, () => removeParts(preview, store, stacks));
}

async function removeParts(preview: Deployed, store: StateStore, stacks: readonly string[]): Promise<void> {
  const { config, env, aws, s3, bucket } = preview;
  for (const stack of stacks) {
    const others = [store.local(stack), await store.remote(stack)].flatMap((state) => additions(state, preview));
    if (others.length === 0) continue;
    throw new UserError(
      `${stack} also holds ${others.join(", ")}, which only Terraform can remove. With SPARKYARD_ENV set to ${variableFor(env)}, run: cdktf destroy '*'`,
    );
  }
  await removeFromCluster(preview);
  await removeRole(aws, sparkRoleName(config, env));
  const repository = new DeleteRepositoryCommand({ repositoryName: repositoryName(config, env), force: true });
  await unlessMissing(new ECRClient(clientSettings(aws)).send(repository));
  await dropDatabases(s3, copiedDatabase(config, env.id, ""));
  for (const stack of stacks) await store.forget(stack);
  // Last, so that a removal that was cut short still shows in the list.
  await unlessMissing(removeBucket(s3, bucket));
}

/** The resources in a state that a team has added to the preview's stacks, and that would outlive it. */
export function additions(
  state: string,
  { config, env, bucket }: Pick<Deployed, "config" | "env" | "bucket">,
): string[] {
  const role = sparkRoleName(config, env);
  const goesWithIt = (type: string, { name, ...of }: Record<string, unknown>): boolean => {
    if (type.startsWith("kubernetes_"))
      return JSON.stringify([of.metadata, of.manifest]).includes(`"${env.namespace}"`);
    if (type.startsWith("aws_s3_")) return of.bucket === bucket;
    if (type.startsWith("aws_ecr_")) return [name, of.repository].includes(repositoryName(config, env));
    if (type === "aws_iam_role") return name === role;
    if (type === "aws_iam_policy") return isPolicyOf(role, String(name));
    if (type === "aws_iam_role_policy_attachment") return of.role === role;
    if (type === "aws_eks_pod_identity_association") return of.namespace === env.namespace;
    return type === "terraform_data";
  };
  return managedResources(state)
    .filter(({ type, instances }) => !instances.every(({ attributes }) => goesWithIt(type, attributes)))
    .map(({ type, name }) => `${type}.${name}`);
}

async function removeFromCluster(preview: Deployed): Promise<void> {
  const { config, env, aws } = preview;
  const eks = new EKSClient(clientSettings(aws));
  const clusterName = clusterNameOf(config);
  const { namespace } = env;
  const inCluster = await unlessMissing(eks.send(new ListPodIdentityAssociationsCommand({ clusterName, namespace })));
  if (!inCluster) return;

  // Its jobs must have stopped before the bucket can be emptied.
  const kube = await openCluster(preview);
  const path = `/api/v1/namespaces/${namespace}`;
  await kube.delete(path);
  for (const end = Date.now() + NAMESPACE_MINUTES * 60_000; await kube.get(path); await sleep(1000)) {
    if (Date.now() > end)
      throw new UserError(`${namespace} is still terminating. See why with: kubectl describe namespace ${namespace}`);
  }
  for (const { associationId } of inCluster.associations ?? [])
    await unlessMissing(eks.send(new DeletePodIdentityAssociationCommand({ clusterName, associationId })));
}

async function removeBucket(s3: S3Client, Bucket: string): Promise<void> {
  for (;;) {
    const { Versions = [], DeleteMarkers = [] } = await s3.send(
      new ListObjectVersionsCommand({ Bucket, MaxKeys: 1000 }),
    );
    const Objects = [...Versions, ...DeleteMarkers].map(({ Key, VersionId }) => ({ Key, VersionId }));
    if (Objects.length === 0) break;
    const { Errors: [failed] = [] } = await s3.send(
      new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } }),
    );
    if (failed) throw new UserError(`Cannot delete s3://${Bucket}/${failed.Key}: ${failed.Message}`);
  }
  await s3.send(new DeleteBucketCommand({ Bucket }));
}
