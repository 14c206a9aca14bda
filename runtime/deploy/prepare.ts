/**
 * What the app asks of AWS before cdktf starts Terraform. It is a program of its own because a synth cannot await.
 * It reads its request from standard input, and prints the state bucket's name.
 */
import { json } from "node:stream/consumers";
import { reportFailure } from "../../model/errors";
import type { Sharer } from "./dependents";
import { openStateBucket, type StateSettings } from "./state-bucket";
import { step as requireNoDependents } from "./steps/no-previews";

export interface Request {
  readonly config: StateSettings;
  /** The folder of all local state, if the state belongs in S3. */
  readonly moveFrom?: string;
  /** Present if the command destroys a stack that others need. That stack's own guard would act only after the jobs had gone. */
  readonly tearsDown?: Sharer;
}

async function main(): Promise<void> {
  const { config, moveFrom, tearsDown } = (await json(process.stdin)) as Request;
  if (tearsDown) await requireNoDependents(tearsDown);
  if (moveFrom) console.log(await openStateBucket(config, moveFrom));
}

main().catch(reportFailure);
