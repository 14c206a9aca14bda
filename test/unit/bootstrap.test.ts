import { runSimulation } from "@cloud-copilot/iam-simulate";
import { changeJob, defineConfig, housing } from "../../config";
import { environmentNamed } from "../../model/environment";
import { lastCostKey } from "../../model/measurement";
import { BootstrapStack } from "../../stacks/bootstrap";
import { resources, synthApp, synthConfig } from "../../testing";
import { resolved } from "../support/emitted";

const ACCOUNT = "123456789012";
const job = changeJob(housing, {
  inputs: { input: "s3://lake/full/" },
  preview: { inputs: { input: "s3://lake/small/" } },
});
const settings = { jobs: [job], stateBucket: "state", github: { repository: "acme/ml" } };
const config = defineConfig(settings);
const env = environmentNamed("feature/x");

const bootstrapOf = (given) =>
  resolved(
    synthApp(
      (app) =>
        new BootstrapStack(app, {
          config: given,
          account: ACCOUNT,
          ownsOidcProvider: false,
        }),
    ),
  );
const bootstrap = bootstrapOf(config);
const preview = resolved(synthConfig(config, { environment: env.name }));
const policies = (stacks, prefix: string) =>
  resources(stacks, "aws_iam_policy")
    .filter(({ name }) => name.startsWith(prefix))
    .map(({ name, policy }) => ({ name, policy: JSON.parse(policy) }));

async function isAllowed(identity, action: string, resource: string, contextVariables = {}) {
  const request = {
    principal: `arn:aws:iam::${ACCOUNT}:role/asking`,
    action,
    resource: { resource, accountId: ACCOUNT },
    contextVariables,
  };
  const result = await runSimulation(
    { serviceControlPolicies: [], resourceControlPolicies: [], ...identity, request },
    {},
  );
  if (result.resultType === "error") throw new Error(`${action}: ${JSON.stringify(result.errors)}`);
  return result.overallResult === "Allowed";
}

/** Which of a service's actions, given as words, are allowed. */
async function allowedOf(identity, words: string, resource: string, context = {}) {
  const [service, ...actions] = words.split(" ");
  const verdicts = await Promise.all(
    actions.map((action) => isAllowed(identity, `${service}:${action}`, resource, context)),
  );
  return [service, ...actions.filter((_, i) => verdicts[i])].join(" ");
}

// The preview's own names come from its stacks, so a change in either place that parts them fails here.
const [sparkRole] = resources(preview, "aws_iam_role");
const [sparkPolicy] = resources(preview, "aws_iam_policy");
const iam = (resource: string) => `arn:aws:iam::${ACCOUNT}:${resource}`;
const regional = (service: string, resource: string) => `arn:aws:${service}:us-east-1:${ACCOUNT}:${resource}`;
const s3 = (path: string) => `arn:aws:s3:::${path}`;
const ROLE = iam(`role${sparkRole.path}${sparkRole.name}`);
const POLICY = iam(`policy${sparkPolicy.path}${sparkPolicy.name}`);
const BUCKET = s3(resources(preview, "aws_s3_bucket")[0].bucket);
const REPOSITORY = regional("ecr", `repository/${resources(preview, "aws_ecr_repository")[0].name}`);
const STATES = Object.values(preview).map(({ terraform }) => s3(`state/${terraform.backend.s3.key}`));
const MAIN_STATES = [...Object.values(synthConfig(config)), bootstrap.bootstrap].map(({ terraform }) =>
  s3(`state/${terraform.backend.s3.key}`),
);
const MAIN_BUCKET = s3(`spark-ml-demo-${ACCOUNT}-us-east-1`);
const CLUSTER = regional("eks", "cluster/sparkyard");
const ASSOCIATION = regional("eks", "podidentityassociation/sparkyard/a-1");
const BOUNDED = { "iam:PermissionsBoundary": sparkRole.permissions_boundary };
const TO_PODS = { "iam:PassedToService": "pods.eks.amazonaws.com" };
const asking = (id: string) => ({
  "aws:RequestTag/sparkyard:environment": id,
  "aws:RequestTag/sparkyard:project": "sparkyard",
});
const tagged = (id: string) => ({
  "aws:ResourceTag/sparkyard:environment": id,
  "aws:ResourceTag/sparkyard:project": "sparkyard",
});

describe("the role that deploys previews", () => {
  const deployer = { identityPolicies: policies(bootstrap, "sparkyard-ci-previews") };
  const rows = (table) => table.map(([words, resource, context = {}]) => [words, resource, context]);

  test.each(
    rows([
      ["s3 CreateBucket DeleteBucket ListBucket ListBucketVersions GetBucketTagging PutBucketTagging", BUCKET],
      ["s3 PutBucketPolicy DeleteBucketPolicy PutBucketVersioning PutBucketPublicAccessBlock GetBucketAcl", BUCKET],
      ["s3 PutEncryptionConfiguration PutLifecycleConfiguration TagResource ListTagsForResource", BUCKET],
      ["s3 PutObject GetObject PutObjectTagging DeleteObjectVersion AbortMultipartUpload", `${BUCKET}/sparkyard/x`],
      ...STATES.flatMap((state) => [state, `${state}.tflock`]).map((key) => [
        "s3 GetObject PutObject DeleteObject",
        key,
      ]),
      ...[s3("state"), s3("lake"), MAIN_BUCKET].map((bucket) => ["s3 ListBucket", bucket]),
      ["s3 GetObject", `${MAIN_BUCKET}/housing/latest.json`],
      ["s3 GetObject", `${MAIN_BUCKET}/${lastCostKey("housing")}`],
      ["s3 GetObject", `${MAIN_BUCKET}/housing/run-1/metrics.json`],
      ["s3 GetObject", `${MAIN_BUCKET}/housing/run-1/_metrics.json`],
      ["ecr GetAuthorizationToken", "*"],
      ["ecr CreateRepository DescribeRepositories ListTagsForResource TagResource DeleteRepository", REPOSITORY],
      ["ecr BatchGetImage BatchCheckLayerAvailability InitiateLayerUpload PutImage ListImages", REPOSITORY],
      ["iam CreateRole TagRole AttachRolePolicy DetachRolePolicy UpdateAssumeRolePolicy DeleteRole", ROLE, BOUNDED],
      ["iam GetRole ListRolePolicies ListAttachedRolePolicies ListInstanceProfilesForRole", ROLE],
      ["iam GetRole ListAttachedRolePolicies", iam(`role/${sparkRole.name}`)],
      ["iam CreatePolicy TagPolicy GetPolicy GetPolicyVersion DeletePolicy", POLICY],
      ["iam CreatePolicyVersion ListPolicyVersions DeletePolicyVersion", POLICY],
      ["iam ListPolicies", "*"],
      ["iam PassRole", ROLE, TO_PODS],
      ["eks ListClusters", "*"],
      ["eks DescribeCluster ListPodIdentityAssociations", CLUSTER],
      ["eks CreatePodIdentityAssociation", CLUSTER, asking(env.id)],
      ["eks TagResource", ASSOCIATION, asking(env.id)],
      ["eks DescribePodIdentityAssociation DeletePodIdentityAssociation", ASSOCIATION, tagged(env.id)],
    ]),
  )("may use %s on %s", async (words, resource, context) => {
    expect(await allowedOf(deployer, words, resource, context)).toBe(words);
  });

  const CHANGE_ROLE = "iam AttachRolePolicy PutRolePolicy UpdateAssumeRolePolicy DeleteRole PassRole CreateRole";
  const others = ["ci-main", "ci-previews", "main-spark", "nodes"].map((name) =>
    iam(`role/sparkyard-${name}-us-east-1`),
  );
  test.each(
    rows([
      ...MAIN_STATES.flatMap((state) => [state, `${state}.tflock`]).map((key) => [
        "s3 GetObject GetObjectVersion PutObject DeleteObject",
        key,
      ]),
      ...[s3("state"), MAIN_BUCKET].map((bucket) => [
        "s3 PutBucketPolicy PutLifecycleConfiguration DeleteBucket",
        bucket,
      ]),
      ["s3 PutObject DeleteObject", `${MAIN_BUCKET}/housing/latest.json`],
      ["s3 GetObject PutObject", `${MAIN_BUCKET}/housing/run-1/data/part-0`],
      ["s3 GetObject", s3("lake/full/a.csv")],
      ["s3 PutObject DeleteObject", s3("lake/small/a.csv")],
      ["ecr PutImage BatchDeleteImage DeleteRepository", regional("ecr", "repository/sparkyard/main")],
      [
        "eks UpdateClusterConfig DeleteCluster CreateAccessEntry CreateNodegroup CreateAddon TagResource",
        CLUSTER,
        asking(env.id),
      ],
      ["eks AssociateAccessPolicy UpdateAccessEntry", regional("eks", `access-entry/sparkyard/role/${ACCOUNT}/x/1`)],
      ["eks CreatePodIdentityAssociation", CLUSTER, asking("main")],
      ["eks CreatePodIdentityAssociation", regional("eks", "cluster/another"), asking(env.id)],
      [
        "eks TagResource UntagResource UpdatePodIdentityAssociation DeletePodIdentityAssociation",
        ASSOCIATION,
        { ...asking(env.id), ...tagged("main") },
      ],
      ["iam CreateRole AttachRolePolicy", ROLE],
      ["iam CreateRole", ROLE, { "iam:PermissionsBoundary": "arn:aws:iam::aws:policy/AdministratorAccess" }],
      ["iam DeleteRolePermissionsBoundary PutRolePermissionsBoundary", ROLE, BOUNDED],
      ["iam PassRole", ROLE, { "iam:PassedToService": "ec2.amazonaws.com" }],
      ...others.map((role) => [CHANGE_ROLE, role, { ...BOUNDED, ...TO_PODS }]),
      ...others.map((role) => ["sts AssumeRole", role]),
      // A preview from before the config named a repository has no boundary, and no path.
      [CHANGE_ROLE, iam(`role/${sparkRole.name}`), TO_PODS],
      ...[
        sparkRole.permissions_boundary,
        iam(`policy/${sparkPolicy.name}`),
        iam("policy/sparkyard-ci-previews-us-east-1-0"),
      ].map((policy) => ["iam CreatePolicyVersion SetDefaultPolicyVersion DeletePolicy", policy]),
      ["iam CreateUser CreateAccessKey", iam("user/sparkyard-pv-x")],
    ]),
  )("may not use %s on %s", async (words, resource, context) => {
    expect(await allowedOf(deployer, words, resource, context)).toBe(words.split(" ")[0]);
  });
});

describe("the boundary", () => {
  const permissionBoundaryPolicies = policies(bootstrap, sparkRole.permissions_boundary.split("/")[1]);
  const everything = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "*", Resource: "*" }] };

  test("takes nothing from what a preview's role is given", async () => {
    const own = policies(preview, sparkRole.name);
    const spark = { identityPolicies: own, permissionBoundaryPolicies };
    expect(permissionBoundaryPolicies).toHaveLength(1);
    for (const { Action, Resource } of own.flatMap(({ policy }) => policy.Statement)) {
      for (const action of Action) {
        for (const arn of Resource.map((pattern) => pattern.replaceAll("*", "x")))
          expect([action, arn, await isAllowed(spark, action, arn)]).toEqual([action, arn, true]);
      }
    }
  });

  test.each([
    ["s3 GetObject PutObject", s3("lake/full/a.csv")],
    ["s3 PutObject DeleteObject", s3("lake/small/a.csv")],
    ["s3 GetObject PutObject DeleteObject", `${MAIN_BUCKET}/housing/latest.json`],
    ...[STATES[0], MAIN_STATES[0]].map((state) => ["s3 GetObject PutObject", state]),
    ["iam DeleteRolePermissionsBoundary CreateRole PassRole", ROLE],
    ["sts AssumeRole", iam("role/sparkyard-ci-main-us-east-1")],
    ["eks CreateAccessEntry CreatePodIdentityAssociation", CLUSTER],
  ])("keeps even a role with every permission from %s on %s", async (words, resource) => {
    const identityPolicies = [{ name: "everything", policy: everything }];
    expect(await allowedOf({ identityPolicies }, words, resource)).toBe(words);
    expect(await allowedOf({ identityPolicies, permissionBoundaryPolicies }, words, resource)).toBe(
      words.split(" ")[0],
    );
  });

  test("lists previewData in place of the jobs' inputs, but never the state or more than fits", () => {
    const withData = (previewData) =>
      bootstrapOf(defineConfig({ ...settings, github: { ...settings.github, previewData } }));
    const listed = JSON.stringify(policies(withData(["bucket:samples"]), "sparkyard-boundary"));
    expect(listed).toContain(`${MAIN_BUCKET}/samples/*`);
    expect(listed).not.toContain("lake");
    expect(() => withData(["s3://state/x"])).toThrow("give the state its own");
    expect(() => withData(Array.from({ length: 60 }, (_, i) => `s3://lake/${i}`))).toThrow("must fit one IAM policy");
  });
});

test.each([
  ["repo:acme/ml:ref:refs/heads/main", "main"],
  ["repo:acme@1/ml@2:ref:refs/heads/main", "main"],
  ["repo:acme/ml:pull_request", "previews"],
  ["repo:acme@1/ml@2:pull_request", "previews"],
  ["repo:acme/ml:ref:refs/heads/main2", ""],
  ["repo:acme/ml:ref:refs/tags/main", ""],
  ["repo:acme/ml-fork:pull_request", ""],
  ["repo:acme-2@3/ml@4:ref:refs/heads/main", ""],
])("a workflow whose token says %s may assume: %s", async (subject, expected) => {
  const issuer = "token.actions.githubusercontent.com";
  const assumable = [];
  for (const { name, assume_role_policy } of resources(bootstrap, "aws_iam_role")) {
    // The simulator drops a provider's own keys from a request, so tags stand in for them.
    const policy = JSON.parse(assume_role_policy.replaceAll(`"${issuer}:`, '"aws:PrincipalTag/'));
    const [{ Principal }] = policy.Statement;
    expect(Principal).toEqual({ Federated: iam(`oidc-provider/${issuer}`) });
    const context = { "aws:PrincipalTag/sub": subject, "aws:PrincipalTag/aud": "sts.amazonaws.com" };
    const { overallResult } = await runSimulation(
      {
        identityPolicies: [],
        serviceControlPolicies: [],
        resourceControlPolicies: [],
        resourcePolicy: policy,
        request: {
          principal: Principal.Federated,
          action: "sts:AssumeRoleWithWebIdentity",
          resource: { resource: iam(`role/${name}`), accountId: ACCOUNT },
          contextVariables: context,
        },
      },
      {},
    );
    if (overallResult === "Allowed") assumable.push(name.split("-")[2]);
  }
  expect(assumable.join()).toBe(expected);
});

test("a job's own input is granted to no pull request unless the config names it for previews", async () => {
  const key = `arn:aws:kms:us-east-1:${ACCOUNT}:key/production`;
  const production = changeJob(housing, { inputs: { input: "s3://lake/full/" }, kmsKeys: { input: key } });
  const mayRead = (github, more = {}) => {
    const stacks = bootstrapOf(defineConfig({ ...settings, jobs: [production], github, ...more }));
    const roles = ["ci-previews", "boundary", "previews-spark"].map((role) => policies(stacks, `sparkyard-${role}`));
    const granted = roles.filter((each) => each.length > 0);
    return Promise.all([
      ...granted.map((identityPolicies) => isAllowed({ identityPolicies }, "s3:GetObject", s3("lake/full/a.csv"))),
      JSON.stringify(granted).includes(key),
    ]);
  };
  expect(await mayRead(settings.github)).toEqual([false, false, false]);
  expect(await mayRead(settings.github, { permissionsBoundary: iam("policy/company") })).toEqual([false, false, false]);
  expect(await mayRead({ ...settings.github, previewData: ["s3://lake/"] })).toEqual([true, true, true]);
});

test("the shell's secrets, and CI itself, leave no trace in what is synthesized", () => {
  const synth = () => [synthConfig(config), synthConfig(config, { environment: env.name }), bootstrapOf(config)];
  const secrets = {
    AWS_ACCESS_KEY_ID: "s",
    AWS_SECRET_ACCESS_KEY: "s",
    AWS_SESSION_TOKEN: "s",
    GITHUB_TOKEN: "s",
    HF_TOKEN: "s",
  };
  const plain = jest.replaceProperty(process, "env", { PATH: process.env.PATH });
  const without = synth();
  plain.replaceValue({ ...process.env, ...secrets, CI: "true" });
  const withSecrets = synth();
  plain.restore();
  expect(withSecrets).toEqual(without);
  expect(JSON.stringify(without)).not.toMatch(
    /aws_eks_cluster_auth|aws_ecr_authorization_token|"(token|password|secret_key)":/,
  );
});
