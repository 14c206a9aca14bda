/** Replays the S3 and Glue requests that jobs made in the sandbox against the policy of main's role. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inState, sandboxDir } from "./deploy";
import { decide, permissionsFor } from "./s3-policy";

export function jobRequests() {
  const log = join(sandboxDir, "aws/s3-requests.jsonl");
  return (existsSync(log) ? readFileSync(log, "utf8") : "")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** Each `[action, resource]` once. */
export function neededBy(requests: ReturnType<typeof jobRequests>) {
  return [...new Map(requests.flatMap(permissionsFor).map((pair) => [pair.join(" "), pair])).values()];
}

export const rolePolicies = () => inState("main-jobs", "aws_iam_policy").map(({ policy }) => JSON.parse(policy));

export async function denied(permissions: [string, string][]) {
  const policies = rolePolicies();
  const verdicts = await Promise.all(permissions.map((permission) => decide(policies, ...permission)));
  return permissions.filter((_, i) => verdicts[i] !== "Allowed");
}
