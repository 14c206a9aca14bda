/** What `app.synth()` does outside the app when cdktf runs it. Only a command that starts Terraform reaches AWS. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../model/config";
import type { Environment } from "../model/environment";
import { UserError } from "../model/errors";
import { sharedStacksOf, stacksOf } from "../model/names";
import { sharerOf } from "../runtime/deploy/dependents";
import type { Request } from "../runtime/deploy/prepare";
import { adoptUnkeyedState, localStateDir, type StatePlace, stateKey, statePath } from "../runtime/deploy/state";
import { packagePath } from "../runtime/util/paths";
import { cdktfAbove, isCdktf } from "./cdktf-command";

/** No bucket can have this in its name, so stacks that were synthesized without the account can open no state. */
export const UNKNOWN_ACCOUNT = "<account>";

/** Gets the output folder and the state ready. It returns the state bucket's name if it has found it out. */
export function beforeTerraform(config: Config, env: Environment, place: StatePlace): string | undefined {
  // Only the cdktf CLI sets this.
  const outdir = process.env.CDKTF_OUTDIR;
  const command = outdir && cdktfAbove(process.ppid);
  if (!command) return undefined;
  claimOutputFolder(outdir, command.pid, `${config.name}.${config.region}.${env.id}`);

  if (command.startsTerraform) adoptUnkeyedState(place);
  const stacks = stacksOf(config, env);
  const bucket = command.startsTerraform
    ? askAws({
        config,
        moveFrom: place.bucket && place.root,
        tearsDown: sharedStacksOf(config, env).some(command.destroys) ? sharerOf(config) : undefined,
      })
    : stacks.map((stack) => rememberedBackend(outdir, stack).bucket).find((known) => isNameOf(known, place));
  for (const stack of stacks) forgetOtherBackend(outdir, stack, { ...place, bucket: bucket ?? place.bucket });
  return bucket;
}

/** A plain synth keeps the account that the last deploy found, so that it does not disturb one that is running. */
function isNameOf(known: string | undefined, { bucket }: StatePlace): boolean {
  return known !== undefined && known.replace(/\d{12}$/, UNKNOWN_ACCOUNT) === bucket;
}

/** The folder holds one environment of one deployment at a time: a synth rewrites its manifest and its stacks. */
function claimOutputFolder(outdir: string, pid: number, deployment: string): void {
  const claims = join(outdir, "in-use");
  const own = join(claims, `${pid}.${deployment}`);
  mkdirSync(claims, { recursive: true });
  writeFileSync(own, "");
  for (const claim of readdirSync(claims)) {
    const [holder, ...held] = claim.split(".");
    if (!isCdktf(Number(holder))) {
      rmSync(join(claims, claim), { force: true });
    } else if (held.join(".") !== deployment) {
      rmSync(own);
      throw new UserError(
        `cdktf (process ${holder}) is using ${outdir} for ${held.join(".")}. Wait for it, or give this command its own folder: --output ${join(outdir, deployment)}`,
      );
    }
  }
}

/** Terraform remembers the backend that a folder last had, and would offer to copy that state over this one. */
export function forgetOtherBackend(outdir: string, stack: string, place: StatePlace): void {
  const { path, bucket, key } = rememberedBackend(outdir, stack);
  const isSame = place.bucket
    ? bucket === place.bucket && key === stateKey(place, stack)
    : path === statePath(localStateDir(place), stack);
  if (!isSame) rmSync(memoPath(outdir, stack), { force: true });
}

function rememberedBackend(outdir: string, stack: string): { path?: string; bucket?: string; key?: string } {
  const memo = memoPath(outdir, stack);
  return (existsSync(memo) && JSON.parse(readFileSync(memo, "utf8")).backend?.config) || {};
}

function memoPath(outdir: string, stack: string): string {
  return join(outdir, "stacks", stack, ".terraform", "terraform.tfstate");
}

function askAws(request: Request): string | undefined {
  if (!request.moveFrom && !request.tearsDown) return undefined;
  const args = ["--require", require.resolve("tsx/cjs"), packagePath("runtime/deploy/prepare.ts")];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    input: JSON.stringify(request),
    encoding: "utf8",
    env: process.env,
  });
  if (status !== 0) throw new UserError(stderr.trim());
  process.stdout.write(stderr);
  return stdout.trim() || undefined;
}
