import { runSimulation } from "@cloud-copilot/iam-simulate";

const ACCOUNT = "123456789012";

/** The permissions that AWS demands for one request in the sandbox's log, as `[action, resource]`. */
export function permissionsFor(request): [string, string][] {
  return request.glue ? gluePermissions(request) : s3Permissions(request);
}

export const glueArn = (resource: string) => `arn:aws:glue:us-east-1:${ACCOUNT}:${resource}`;

/** Glue checks an action on the resource and on all above it. */
function gluePermissions({ glue, database, table }): [string, string][] {
  const resources = ["catalog", `database/${database}`, ...(table ? [`table/${database}/${table}`] : [])];
  return resources.map((resource) => [`glue:${glue}`, glueArn(resource)]);
}

function s3Permissions({ method, bucket, key, query, copySource, deleted }): [string, string][] {
  const arn = (path: string) => `arn:aws:s3:::${path}`;
  const object = arn(`${bucket}/${key}`);
  if (key === "") {
    if (method === "POST" && "delete" in query)
      return deleted.map((each) => ["s3:DeleteObject", arn(`${bucket}/${each}`)]);
    if (method === "GET" && "uploads" in query) return [["s3:ListBucketMultipartUploads", arn(bucket)]];
    if (method === "HEAD" || "list-type" in query) return [["s3:ListBucket", arn(bucket)]];
  } else if (Object.keys(query).every((name) => ["uploads", "uploadId", "partNumber", "x-id"].includes(name))) {
    const inUpload = "uploadId" in query;
    if (method === "GET" || method === "HEAD")
      return [[inUpload ? "s3:ListMultipartUploadParts" : "s3:GetObject", object]];
    if (method === "DELETE") return [[inUpload ? "s3:AbortMultipartUpload" : "s3:DeleteObject", object]];
    return [["s3:PutObject", object], ...(copySource ? [["s3:GetObject", arn(copySource)] as [string, string]] : [])];
  }
  throw new Error(`which permission does ${method} ${bucket}/${key}?${new URLSearchParams(query)} need?`);
}

/** What IAM would decide for a role with these policy documents. */
export async function decide(policies: object[], action: string, resource: string) {
  const simulation = await runSimulation(
    {
      identityPolicies: policies.map((policy, i) => ({ name: `policy-${i}`, policy })),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
      request: {
        principal: `arn:aws:iam::${ACCOUNT}:role/spark`,
        action,
        resource: { resource, accountId: ACCOUNT },
        contextVariables: {},
      },
    },
    {},
  );
  if (simulation.resultType === "error") throw new Error(JSON.stringify(simulation.errors));
  return simulation.overallResult;
}
