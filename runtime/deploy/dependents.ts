/** Sparkyard finds the environments on a cluster by their Pod Identity associations, which need no way into Kubernetes. */
import type { Config } from "../../model/config";
import { ENVIRONMENT_TAG, PREVIEW_PREFIX, PROJECT_TAG } from "../../model/environment";
import { clusterName } from "../../model/names";
import { SERVICE_ACCOUNT } from "../../model/spark/manifest";
import { type AwsAccess, awsAccess, clientSettings, unlessMissing } from "../clients/aws";

/** A project whose main deploys what others share. */
export interface Sharer extends AwsAccess {
  readonly name: string;
  /** The cluster that it has joined, where it answers only for its own environments. */
  readonly joined?: string;
}

export interface Dependent {
  readonly project: string;
  readonly id: string;
  readonly namespace: string;
}

export function sharerOf(config: Config): Sharer {
  return { name: config.name, joined: config.cluster && clusterName(config), ...awsAccess(config) };
}

/** The deployed environments that count on a project's main, but for those in `known` namespaces and its own previews. */
export async function findDependents(sharer: Sharer, known: readonly string[] = []): Promise<Dependent[]> {
  const sdk: typeof import("@aws-sdk/client-eks") = require("@aws-sdk/client-eks");
  const client = new sdk.EKSClient(clientSettings(sharer));
  const { name, joined } = sharer;
  const query = { clusterName: joined ?? name };
  const isKnown = (namespace: string): boolean =>
    known.some((each) => (each.endsWith("*") ? namespace.startsWith(each.slice(0, -1)) : namespace === each));
  const found: Dependent[] = [];
  const look = async (): Promise<void> => {
    for await (const { associations = [] } of sdk.paginateListPodIdentityAssociations({ client }, query)) {
      for (const { associationId, serviceAccount, namespace = "" } of associations) {
        if (serviceAccount !== SERVICE_ACCOUNT || isKnown(namespace)) continue;
        const described = client.send(new sdk.DescribePodIdentityAssociationCommand({ ...query, associationId }));
        const { [PROJECT_TAG]: project, [ENVIRONMENT_TAG]: id } =
          (await unlessMissing(described))?.association?.tags ?? {};
        if (!project || !id) continue;
        if (project === name ? id !== "main" && !id.startsWith(PREVIEW_PREFIX) : !joined)
          found.push({ project, id, namespace });
      }
    }
  };
  await unlessMissing(look());
  return found;
}

/** An environment that the config no longer provides for would go on running its schedules, unwatched. */
export async function strandedProblems(sharer: Sharer, namespaces: readonly string[]): Promise<string[]> {
  return (await findDependents(sharer, namespaces)).map(({ project, id, namespace }) =>
    project === sharer.name
      ? `The environment ${id} is still deployed, and its schedules still run, but the config no longer declares it. Put it back in environments, and run this before you take it out: SPARKYARD_ENV=${id} sparkyard destroy`
      : `The team ${project} is still deployed in ${namespace}, but the config no longer admits it there. Put it back in teams until the team has destroyed it.`,
  );
}
