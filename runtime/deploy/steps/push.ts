import { messageOf } from "../../../model/errors";
import type { AwsAccess } from "../../clients/aws";
import { crane } from "../../image/crane";
import { ecrLogin, loginFor } from "../../image/ecr";
import { hasImage } from "../../image/inspect";
import { pushImage } from "../../image/push";
import { imageTag, type Recipe } from "../../image/recipe";
import { removeUnusedImages } from "../unused-images";

export interface Request {
  readonly aws: AwsAccess;
  readonly repository: string;
  readonly recipe: Recipe;
  /** A second tag, which records this push. */
  readonly push?: string;
  /** Given this, old images that nothing in the cluster names are removed. */
  readonly clusterName?: string;
  readonly namespace?: string;
}

export async function step({ aws, repository, recipe, push, clusterName, namespace }: Request): Promise<void> {
  const login = await ecrLogin(aws);
  const name = `${login.registry}/${repository}`;
  const reference = `${name}:${imageTag(recipe)}`;
  if (!(await hasImage(reference, login))) await pushImage(recipe, reference, await loginFor(recipe.base, aws), login);
  if (push && !(await hasImage(`${name}:${push}`, login))) await crane(["copy", reference], `${name}:${push}`, login);
  console.log(`The image is ${reference}`);
  if (!clusterName) return;
  // The repository grows only here. A failure costs some storage, so it does not stop the deploy.
  await removeUnusedImages({ aws, repository, clusterName, namespace, keep: [reference, recipe.base] }).then(
    (tags) => tags.length > 0 && console.log(`Removed images that nothing uses: ${tags.join(", ")}`),
    (error) => console.log(`Old images were not removed: ${messageOf(error)}`),
  );
}
