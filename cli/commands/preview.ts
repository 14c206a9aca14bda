import type { Command } from "commander";
import { environmentNamed, previewNamed } from "../../model/environment";
import { reportFailure, UserError } from "../../model/errors";
import { hasBucket } from "../../runtime/clients/s3";
import { type Deployed, openEnvironment } from "../deployed";
import { example } from "../options";
import { compareWithMain } from "../preview/compare";
import { deployPreview } from "../preview/deploy";
import { PreviewComment, pullRequestNumber } from "../preview/github";
import { listPreviews, parseAge } from "../preview/list";
import { removePreview } from "../preview/remove";

const BRANCH = ["[branch]", "the default is SPARKYARD_ENV"] as const;
const COMMENT = ["--comment <number>", "keep a comment on this pull request", pullRequestNumber] as const;

export function define(command: Command): void {
  command.addHelpText("after", example("sparkyard preview list", "sparkyard preview prune --older-than 7d"));
  const add = (name: string, summary: string, args: string): Command =>
    command
      .command(name)
      .description(summary)
      .addHelpText("after", example(`sparkyard preview ${name} ${args}`));

  add("list", "show the previews and when each was last deployed", "--json")
    .option("--json", "print them as JSON")
    .action(list);
  add("compare", "print a preview's metrics beside main's, as Markdown", "feature/more-trees")
    .argument(...BRANCH)
    .action(compare);
  add("deploy", "deploy a preview without asking, and report its plan, cost and metrics", "feature/more-trees")
    .argument(...BRANCH)
    .option(...COMMENT)
    .action(async (branch, options) => deployPreview(...(await open(branch, options))));
  add("destroy", "remove a preview and its data; it needs neither the branch nor its state", "feature/more-trees")
    .argument(...BRANCH)
    .option(...COMMENT)
    .action(async (branch, options) => destroy(...(await open(branch, options))));
  add("prune", "remove the previews that were last deployed before a given age", "--older-than 7d")
    .requiredOption("--older-than <age>", "such as 12h or 7d; 0d removes them all", parseAge)
    .option("--dry-run", "only name them")
    .action(prune);
}

async function open(branch?: string, { comment }: { comment?: number } = {}): Promise<[Deployed, PreviewComment?]> {
  const env = previewNamed(branch ?? process.env.SPARKYARD_ENV ?? "main");
  if (env.name === "main") throw new UserError("main is not a preview. Name a branch, or set SPARKYARD_ENV to one.");
  const preview = await openEnvironment(env);
  return [preview, comment ? new PreviewComment(preview.config.name, comment) : undefined];
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const previews = (await listPreviews(await openEnvironment(environmentNamed("main")))).map(
    ({ env, bucket, deployedAt }) => ({ branch: env.name, id: env.id, namespace: env.namespace, bucket, deployedAt }),
  );
  if (json) return console.log(JSON.stringify(previews, null, 2));
  if (previews.length === 0) return console.log("There are no previews.");
  const row = (time: string, namespace: string, branch: string): void =>
    console.log(time.padEnd(21) + namespace.padEnd(37) + branch);
  row("Last deployed (UTC)", "Namespace", "Branch");
  for (const { deployedAt, namespace, branch } of previews)
    row(deployedAt.toISOString().slice(0, 16).replace("T", " "), namespace, branch);
}

async function compare(branch?: string): Promise<void> {
  const [preview] = await open(branch);
  if (!(await hasBucket(preview.s3, preview.bucket)))
    throw new UserError(`${preview.env.name} has no preview; see: sparkyard preview list`);
  console.log(await compareWithMain(preview));
}

/** A pull request can close with no preview, so that is no error. */
async function destroy(preview: Deployed, comment?: PreviewComment): Promise<void> {
  const existed = await hasBucket(preview.s3, preview.bucket);
  await removePreview(preview);
  console.log(existed ? `Removed ${preview.env.name}` : `${preview.env.name} has no preview.`);
  await comment?.prepend("**This preview has been removed.** Its last report follows.");
}

async function prune({ olderThan, dryRun }: { olderThan: number; dryRun?: boolean }): Promise<void> {
  const main = await openEnvironment(environmentNamed("main"));
  const previews = await listPreviews(main);
  // S3's clock may be ahead of ours.
  const stale = previews.filter(({ deployedAt }) => Math.max(0, Date.now() - deployedAt.getTime()) >= olderThan);
  if (stale.length === 0) console.log(`No preview is that old; there are ${previews.length} in all.`);
  for (const { env } of stale) {
    if (dryRun) console.log(`Would remove ${env.name}`);
    else await destroy(await openEnvironment(env, main.config)).catch(reportFailure);
  }
}
