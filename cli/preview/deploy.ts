import { join } from "node:path";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import { variableFor } from "../../model/environment";
import { PREVIEW_TOUCHED } from "../../model/names";
import { unlessMissing } from "../../runtime/clients/aws";
import { cdktf, failure } from "../deploy/cdktf";
import type { Deployed } from "../deployed";
import { compareWithMain } from "./compare";
import { costOfMerging } from "./cost";
import type { PreviewComment } from "./github";
import { code } from "./markdown";
import { planMarkdown } from "./plan";

/** Runs `cdktf deploy '*'` in the preview's own output folder, and reports on it, whether or not it succeeds. */
export async function deployPreview(preview: Deployed, comment?: PreviewComment): Promise<void> {
  const { env, s3, bucket } = preview;
  const title = (verdict: string): string =>
    `### Preview of ${code(env.name)} ${verdict}${comment?.runUrl ? ` ([log](${comment.runUrl}))` : ""}`;
  // Also the first use of the cluster, so one that cannot be reached fails before anything is created.
  const cost = await costOfMerging(preview).catch(async (error) => {
    await comment?.write(title("could not start"));
    throw error;
  });

  const ending = await cdktf(["deploy", "*", "--auto-approve"], {
    output: join(process.env.CDKTF_OUTPUT ?? "cdktf.out", env.id),
    env: { SPARKYARD_ENV: variableFor(env) },
    // A workflow's log is the only record of its deploy, so it gets everything.
    verbose: Boolean(comment),
  });
  await unlessMissing(s3.send(new PutObjectCommand({ Bucket: bucket, Key: PREVIEW_TOUCHED, Body: new Uint8Array() })));

  const { failed, changes } = ending;
  const report = [
    title(failed ? "failed" : "is deployed"),
    `### Plan\n\n${planMarkdown(changes) ?? (failed ? "None was made." : "No changes.")}`,
    `### Cost\n\n${cost}`,
    // After a failure, the cluster may still hold an earlier commit's runs.
    ...(failed ? [] : [`### Metrics\n\n${await compareWithMain(preview)}`]),
  ].join("\n\n");
  console.log(`\n${report}`);
  await comment?.write(report);
  if (failed) throw await failure(`The deploy of ${env.name}`, ending);
}
