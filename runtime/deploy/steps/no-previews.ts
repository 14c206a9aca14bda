import { UserError } from "../../../model/errors";
import { s3Client } from "../../clients/s3";
import { findDependents, type Sharer } from "../dependents";
import { findPreviews } from "../previews";

/** Stops the destroy of a shared stack while a preview, a declared environment or a team depends on it. */
export async function step(sharer: Sharer): Promise<void> {
  const [previews, others] = await Promise.all([findPreviews(s3Client(sharer), sharer), findDependents(sharer)]);
  const section = (title: string, names: readonly string[], remedy: string): string[] =>
    names.length > 0
      ? [`These ${title} still need the shared stacks:`, ...names.map((name) => `  ${name}`), remedy]
      : [];
  const lines = [
    ...section(
      "previews",
      previews.map(({ env }) => env.name),
      "Remove one with: sparkyard preview destroy NAME. To remove all, run: sparkyard preview prune --older-than 0d",
    ),
    ...section(
      "environments",
      others.map(({ project, id }) => (project === sharer.name ? id : `${id}, of the team ${project}`)),
      "Remove each from its own project, which keeps its data: SPARKYARD_ENV=NAME sparkyard destroy",
    ),
  ];
  if (lines.length > 0) throw new UserError(lines.join("\n"));
}
