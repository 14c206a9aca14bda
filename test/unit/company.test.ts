import { readFileSync } from "node:fs";
import { runSimulation } from "@cloud-copilot/iam-simulate";
import { changeJob, defineConfig, housing } from "../../config";
import { ownerStatements } from "../../constructs/iam/owner-statements";
import example from "../../examples/company/sparkyard.config";
import { awsRefusals } from "../../model/config/refusals";
import { environmentNamed } from "../../model/environment";
import { changeProblems } from "../../runtime/deploy/cluster-changes";
import { packagePath } from "../../runtime/util/paths";
import { BootstrapStack } from "../../stacks/bootstrap";
import { resources, synthApp, synthConfig } from "../../testing";
import { resolved } from "../support/emitted";
import { graphOf } from "../support/graph";

const ACCOUNT = "111122223333";
const LAKE_ACCOUNT = "444455556666";
const [orders] = example.jobs;
const inAccount = (stacks) => resolved(stacks, ACCOUNT, example.region);
const withCi = defineConfig({ ...example, stateBucket: "state", github: { repository: "acme/ml" } });
const main = inAccount(synthConfig(withCi));
const preview = inAccount(synthConfig(withCi, { environment: "feature" }));
const bootstrapOf = (config) =>
  inAccount(
    synthApp(
      (app) =>
        new BootstrapStack(app, { config, account: ACCOUNT, stateDir: "/", isRemote: true, ownsOidcProvider: true }),
    ),
  );
const bootstrap = bootstrapOf(withCi);
const everything = { ...main, ...preview, ...bootstrap };
const all = (type, stacks = everything) => {
  const found = resources(stacks, type);
  expect(found).not.toHaveLength(0);
  return found as Record<string, any>[];
};
const specOf = (stacks) =>
  all("kubernetes_manifest", stacks)
    .map(({ manifest }) => manifest)
    .find(({ kind }) => /Spark/.test(kind)).spec;

test.each(Object.entries(synthConfig(example)))("the example's %s matches its snapshot", (_, stack) => {
  expect(stack).toMatchSnapshot();
});

describe("guardrails", () => {
  test("every provider and backend is held to the account and the role", () => {
    const role = { role_arn: example.assumeRole, session_name: "sparkyard" };
    for (const { provider, terraform } of Object.values<any>(everything)) {
      expect(provider.aws).toMatchObject([{ allowed_account_ids: [ACCOUNT], assume_role: [role] }]);
      expect(terraform.backend.s3).toMatchObject({ allowed_account_ids: [ACCOUNT], assume_role: role });
    }
  });

  test("so is every step that reaches AWS, and every Kubernetes token", () => {
    const requests = [
      ...Object.values<any>(everything).flatMap(({ data }) =>
        Object.values<any>(data.external ?? {}).map(({ query }) => query.request),
      ),
      ...all("terraform_data").flatMap(({ provisioner = [] }) =>
        provisioner.map((each) => each["local-exec"].environment.SPARKYARD_REQUEST),
      ),
    ].filter((request) => request.includes('"region"'));
    expect(requests.length).toBeGreaterThan(10);
    for (const request of requests)
      expect(request).toContain(`"account":"${ACCOUNT}","assumeRole":"${example.assumeRole}"`);
    const tokens = JSON.stringify(everything)
      .replaceAll("\\", "")
      .match(/"get-token".*?\]/g);
    expect(tokens.length).toBeGreaterThan(5);
    for (const args of tokens) expect(args).toContain(`"--role-arn","${example.assumeRole}"`);
  });

  test("every role has the boundary and the path, and is named with that path", () => {
    for (const role of all("aws_iam_role"))
      expect(role).toMatchObject({ permissions_boundary: example.permissionsBoundary, path: "/data-platform/" });
    for (const policy of all("aws_iam_policy")) expect(policy.path).toBe("/data-platform/");
    expect(JSON.stringify(everything).match(/:role\/[^"\\]*sparkyard-(ci|main|previews)/g)).not.toContainEqual(
      expect.not.stringContaining("/data-platform/"),
    );
  });

  test("tags reach instances and volumes, with the job where it has a group to itself", () => {
    const ours = { ...example.tags, "sparkyard:project": "sparkyard", "sparkyard:environment": "main" };
    expect(main.cluster.provider.aws[0].default_tags).toEqual([{ tags: ours }]);
    const tagged = (group, type) =>
      all("aws_launch_template")
        .find(({ name_prefix }) => name_prefix.endsWith(`-${group}-`))
        .tag_specifications.find(({ resource_type }) => resource_type === type).tags;
    for (const type of ["instance", "volume"]) {
      expect(tagged("system", type)).toEqual(ours);
      expect(tagged("nightly", type)).toEqual({ ...ours, "sparkyard:job": "orders" });
    }
    const [{ manifest }] = all("kubernetes_manifest", { jobs: main["main-jobs"] });
    expect(manifest.metadata.labels).toMatchObject({
      "sparkyard.dev/environment": "main",
      "sparkyard.dev/job": "orders",
    });
  });

  test("a tag that IAM would refuse stops a deploy to AWS before it changes anything", () => {
    expect(awsRefusals(example, environmentNamed("main"))).toEqual([]);
    const odd = defineConfig({ ...example, tags: { Team: "R&D" } });
    expect(JSON.stringify(synthConfig(odd)["main-storage"].data.external)).toMatch(/would refuse the tag.*R&D/);
  });

  test("admins administer, and viewers only view", () => {
    const policies = all("aws_eks_access_policy_association").map(({ principal_arn, policy_arn }) => [
      principal_arn,
      policy_arn.split("/").pop(),
    ]);
    expect(policies).toEqual(
      expect.arrayContaining([
        [example.admins[0], "AmazonEKSClusterAdminPolicy"],
        [expect.stringMatching(/aws_iam_roles.*admin-/), "AmazonEKSClusterAdminPolicy"],
      ]),
    );
    expect(policies.filter(([who]) => who.includes("viewer-")).map(([, policy]) => policy)).toEqual([
      "AmazonEKSViewPolicy",
    ]);
    const patterns = Object.values<any>(main.cluster.data.aws_iam_roles).map(
      ({ name_regex }) => new RegExp(name_regex),
    );
    const matches = (name) => patterns.some((pattern) => pattern.test(`AWSReservedSSO_${name}_0123456789abcdef`));
    expect(["Analyst", "PlatformAdmin", "Analyst_Intern"].map(matches)).toEqual([true, true, false]);
  });

  test("with a mirror, no chart or image comes from anywhere else", () => {
    const sources = /ghcr\.io|registry\.k8s\.io|docker\.io|public\.ecr\.aws|github\.io/g;
    const plain = JSON.stringify(synthConfig(defineConfig({ jobs: [] })));
    expect(new Set(plain.match(sources)).size).toBe(5);
    expect(JSON.stringify(main).match(sources)).toBeNull();
    const images = Object.fromEntries(
      ["ghcr.io", "registry.k8s.io", "docker.io", "public.ecr.aws"].map((host, i) => [host, `cache.example.com/${i}`]),
    );
    const cached = JSON.stringify(synthConfig(defineConfig({ jobs: [], mirror: { images } })));
    for (const image of ["0\\", "1/autoscaling/cluster-autoscaler", "2/library/spark:", "3/docker/library/node:"])
      expect(cached).toContain(`cache.example.com/${image}`);
  });

  test("nodes may fill an ECR pull-through cache under the mirror's prefix, and nowhere else", async () => {
    const images = `${ACCOUNT}.dkr.ecr.eu-west-1.amazonaws.com/cache`;
    const { cluster } = inAccount(synthConfig(defineConfig({ jobs: [], mirror: { images } })));
    const policies = all("aws_iam_policy", { cluster }).filter(({ name }) => name.includes("-nodes-"));
    expect(policies.flatMap(({ policy }) => JSON.parse(policy).Statement)).toMatchObject([
      {
        Action: ["ecr:CreateRepository", "ecr:BatchImportUpstreamImage"],
        Resource: [`arn:aws:ecr:eu-west-1:${ACCOUNT}:repository/cache/*`],
      },
    ]);
    expect(JSON.stringify(main.cluster)).not.toContain("ecr:CreateRepository");
  });
});

describe("their data", () => {
  const { orders: LAKE_KEY, output: REPORT_KEY } = orders.kmsKeys;
  const OWN_KEY = example.bucket.kmsKey;
  const OWN = `spark-ml-demo-${ACCOUNT}-eu-west-1`;
  const s3 = (path) => `arn:aws:s3:::${path}`;
  const through = (path) => ({
    "kms:ViaService": "s3.eu-west-1.amazonaws.com",
    "kms:EncryptionContext:aws:s3:arn": s3(path),
  });
  const policiesOf = (stacks, role) =>
    all("aws_iam_policy", stacks)
      .filter(({ name }) => name.startsWith(`sparkyard-${role}`))
      .map(({ name, policy }) => ({ name, policy: JSON.parse(policy) }));
  const owners = ownerStatements(withCi, environmentNamed("main"), { id: ACCOUNT, partition: "aws" });
  const document = (Statement) => ({ Version: "2012-10-17", Statement });
  const trustsItsAccount = [
    { Effect: "Allow", Principal: { AWS: `arn:aws:iam::${ACCOUNT}:root` }, Action: "kms:*", Resource: "*" },
  ];

  /** The simulator drops the keys of an encryption context from a request, so they are renamed wherever they appear. */
  const withContextAsTags = (simulation) =>
    JSON.parse(JSON.stringify(simulation).replaceAll("kms:EncryptionContext:", "aws:PrincipalTag/"));

  async function may(
    { policies, principal = owners.roleArn, owner = ACCOUNT, statements = undefined },
    action,
    resource,
    context = {},
  ) {
    const resourceStatements =
      statements ?? (action.startsWith("kms:") && owner === ACCOUNT ? trustsItsAccount : undefined);
    const result = await runSimulation(
      withContextAsTags({
        identityPolicies: policies,
        serviceControlPolicies: [],
        resourceControlPolicies: [],
        resourcePolicy: resourceStatements && document(resourceStatements),
        request: {
          principal,
          action,
          resource: { resource, accountId: owner },
          contextVariables: { "aws:PrincipalArn": principal, ...context },
        },
      }),
      {},
    );
    if (result.resultType === "error") throw new Error(JSON.stringify(result.errors));
    return result.overallResult === "Allowed";
  }

  const spark = { policies: policiesOf(main, "main-spark") };
  const SECRET = orders.secrets.PSEUDONYM_KEY.arn;
  const PREVIEW_SECRET = orders.preview.secrets.PSEUDONYM_KEY.arn;
  const TABLE = `arn:aws:glue:eu-west-1:${ACCOUNT}:table/sales/orders`;

  test.each([
    [true, "s3:PutObject", s3("acme-reports/spend/2027-01-02/x"), {}],
    [true, "kms:GenerateDataKey", REPORT_KEY, through("acme-reports/spend/x")],
    [true, "kms:Decrypt", REPORT_KEY, through("acme-reports")],
    [true, "kms:GenerateDataKey", OWN_KEY, through(OWN)],
    [true, "secretsmanager:GetSecretValue", SECRET, {}],
    [true, "glue:GetTable", TABLE, {}],
    [false, "kms:Decrypt", REPORT_KEY, {}],
    [false, "kms:Decrypt", REPORT_KEY, through("acme-payroll/x")],
    [false, "kms:Decrypt", REPORT_KEY, { ...through("acme-reports"), "kms:ViaService": "ec2.eu-west-1.amazonaws.com" }],
    [false, "kms:GenerateDataKey", OWN_KEY, through("acme-reports")],
    [false, "kms:ScheduleKeyDeletion", OWN_KEY, through(OWN)],
    [false, "secretsmanager:GetSecretValue", PREVIEW_SECRET, {}],
    [false, "secretsmanager:PutSecretValue", SECRET, {}],
    [false, "glue:DeleteTable", TABLE, {}],
  ])("the jobs' role: %s for %s on %s", async (allowed, action, resource, context) => {
    expect(await may(spark, action, resource, context)).toBe(allowed);
  });

  test("the deploy outputs the owner's statements, for a role whose ARN the config decides", () => {
    expect(JSON.parse(main["main-jobs"].output.owner_statements.value)).toEqual(JSON.parse(JSON.stringify(owners)));
    const [{ path, name }] = all("aws_iam_role", { jobs: main["main-jobs"] });
    expect(owners.roleArn).toBe(`arn:aws:iam::${ACCOUNT}:role${path}${name}`);
  });

  test("another account's data is readable with those statements, not without, and by that role alone", async () => {
    const file = "acme-lake/orders/day=2031-12-31/part-0.csv";
    const anything = [{ name: "all", policy: document([{ Effect: "Allow", Action: "*", Resource: "*" }]) }];
    const bucket = { ...spark, owner: LAKE_ACCOUNT, statements: owners.buckets["acme-lake"] };
    const key = { ...bucket, statements: owners.keys[LAKE_KEY] };
    const reads = (who) =>
      Promise.all([
        may({ ...bucket, ...who }, "s3:ListBucket", s3("acme-lake")),
        may({ ...bucket, ...who }, "s3:GetObject", s3(file)),
        may({ ...key, ...who }, "kms:Decrypt", LAKE_KEY, through(file)),
      ]);
    expect(await reads({})).toEqual([true, true, true]);
    expect(await reads({ statements: undefined })).toEqual([false, false, false]);
    expect(await reads({ policies: anything, principal: `arn:aws:iam::${ACCOUNT}:role/other` })).toEqual([
      false,
      false,
      false,
    ]);
    expect(await reads({ policies: anything, principal: example.assumeRole })).toEqual([true, false, false]);
    expect(await may({ ...bucket, policies: anything }, "s3:GetObject", s3("acme-lake/payroll/x"))).toBe(false);
    expect(await may({ ...bucket, policies: anything }, "s3:PutObject", s3(file))).toBe(false);
    expect(await may({ ...key, policies: anything }, "kms:GenerateDataKey", LAKE_KEY, through(file))).toBe(false);
  });

  test("S3A writes each bucket with its key, which is also the default of ours", () => {
    expect(specOf(main).template.hadoopConf).toMatchObject({
      "fs.s3a.bucket.acme-reports.encryption.algorithm": "SSE-KMS",
      "fs.s3a.bucket.acme-reports.encryption.key": REPORT_KEY,
      [`fs.s3a.bucket.${OWN}.encryption.key`]: OWN_KEY,
    });
    for (const { rule } of all("aws_s3_bucket_server_side_encryption_configuration", { ...main, ...preview }))
      expect(rule[0].apply_server_side_encryption_by_default).toEqual({
        sse_algorithm: "aws:kms",
        kms_master_key_id: OWN_KEY,
      });
  });

  test("the history server and the watcher can use the bucket's key, and the watcher touches only its records", async () => {
    expect(await may({ policies: policiesOf(main, "history") }, "kms:Decrypt", OWN_KEY, through(OWN))).toBe(true);
    const watcher = { policies: policiesOf(main, "watcher") };
    const [{ bucket: previewBucket }] = all("aws_s3_bucket", preview);
    for (const bucket of [OWN, previewBucket]) {
      expect(await may(watcher, "kms:GenerateDataKey", OWN_KEY, through(bucket))).toBe(true);
      expect(await may(watcher, "s3:PutObject", s3(`${bucket}/sparkyard/runs/orders/1.log`))).toBe(true);
      expect(await may(watcher, "s3:GetObject", s3(`${bucket}/orders/latest.json`))).toBe(false);
    }
    expect(await may(watcher, "sns:Publish", example.alerts.topic)).toBe(true);
    expect(await may(watcher, "cloudwatch:PutMetricData", "*", { "cloudwatch:namespace": "Sparkyard" })).toBe(true);
  });

  test("a secret under a key of its own is decrypted only as that secret", async () => {
    const job = changeJob(housing, {
      secrets: { TOKEN: { arn: SECRET.replace(/-\w{6}$/, ""), field: "token", kmsKey: OWN_KEY } },
    });
    const role = {
      policies: policiesOf(inAccount(synthConfig(defineConfig({ region: "eu-west-1", jobs: [job] }))), "main-spark"),
    };
    const as = (arn) => ({
      "kms:ViaService": "secretsmanager.eu-west-1.amazonaws.com",
      "kms:EncryptionContext:SecretARN": arn,
    });
    expect(await may(role, "secretsmanager:GetSecretValue", SECRET)).toBe(true);
    expect(await may(role, "kms:Decrypt", OWN_KEY, as(SECRET))).toBe(true);
    expect(await may(role, "kms:Decrypt", OWN_KEY, as(PREVIEW_SECRET))).toBe(false);
  });

  test("a preview has only the secrets and statements declared for previews, however its role is confined", async () => {
    expect(JSON.stringify(preview)).toContain(PREVIEW_SECRET);
    expect(JSON.stringify([preview, bootstrap])).not.toContain(SECRET);
    const unbounded = { ...withCi, permissionsBoundary: undefined };
    for (const policies of [
      policiesOf(synthConfig(example, { environment: "feature" }), "pv-"),
      policiesOf(bootstrap, "previews-spark"),
      policiesOf(bootstrapOf(unbounded), "boundary"),
    ]) {
      const verdicts = [PREVIEW_SECRET, SECRET].map((arn) => may({ policies }, "secretsmanager:GetSecretValue", arn));
      expect(await Promise.all([...verdicts, may({ policies }, "glue:GetTable", TABLE)])).toEqual([true, false, false]);
    }
    const bare = defineConfig({ ...example, jobs: [{ ...orders, preview: { date: "2027-01-02" } }] });
    expect(JSON.stringify(synthConfig(bare, { environment: "feature" }))).not.toMatch(/secret/i);
  });

  test("under the company's boundary, a pull request can use the previews' role but shape none", async () => {
    expect(resources(preview, "aws_iam_role")).toEqual([]);
    const [{ role_arn }] = all("aws_eks_pod_identity_association", preview);
    const shared = all("aws_iam_role", bootstrap).find(({ name, path }) => role_arn.endsWith(`:role${path}${name}`));
    expect(shared.assume_role_policy).toContain('"aws:RequestTag/kubernetes-namespace":"spark-pv-*"');
    const deployer = { policies: policiesOf(bootstrap, "ci-previews") };
    expect(await may(deployer, "iam:PassRole", role_arn, { "iam:PassedToService": "pods.eks.amazonaws.com" })).toBe(
      true,
    );
    const bounded = { "iam:PermissionsBoundary": example.permissionsBoundary };
    for (const role of [role_arn, `arn:aws:iam::${ACCOUNT}:role/data-platform/sparkyard-previews/sparkyard-pv-x`])
      for (const action of ["CreateRole", "AttachRolePolicy", "UpdateAssumeRolePolicy"])
        expect(await may(deployer, `iam:${action}`, role, bounded)).toBe(false);
  });
});

describe("an upgrade", () => {
  test("takes the control plane, the nodes, the add-ons and then the autoscaler", () => {
    const { unordered } = graphOf(main.cluster);
    expect(unordered(/^aws_eks_cluster\./, /^aws_eks_node_group\./)).toEqual([]);
    expect(unordered(/^aws_eks_node_group\./, /upgrade-addons/)).toEqual([]);
    for (const addon of all("aws_eks_addon")) expect(addon.lifecycle.ignore_changes).toEqual(["addon_version"]);
    expect(main.platform.dependencies).toContain("cluster");
    const values = Object.fromEntries(all("helm_release").map(({ name, values }) => [name, JSON.parse(values[0])]));
    expect(values["cluster-autoscaler"].image.tag).toBe("v1.35.0");
    expect(values["spark-operator"].hook.upgradeCrd).toBe(true);
  });

  test("to a version that the autoscaler has no image for keeps its newest", () => {
    const stacks = synthConfig(defineConfig({ jobs: [], kubernetesVersion: "1.40" }));
    expect(all("helm_release", stacks).find(({ name }) => name === "cluster-autoscaler")?.values[0]).toContain(
      "v1.36.0",
    );
  });

  test.each([
    ["1.35", []],
    ["1.36", []],
    ["1.37", [expect.stringContaining('deploy "1.36" first')]],
    ["1.34", [expect.stringContaining("cannot go back")]],
  ])("from 1.35 to %s", (kubernetesVersion, problems) => {
    expect(changeProblems({ version: "1.35" }, { name: "x", kubernetesVersion })).toEqual(problems);
  });
});

test.each([
  [{ account: 111122223333 }, /account is 111122223333; expected string/],
  [{ account: "999999999999" }, /assumeRole is .*; give a role in account 999999999999/],
  [{ amiRelease: "1.36.2-20270105" }, /amiRelease is .*; give one for Kubernetes 1.35/],
  [{ rolePath: "team" }, /rolePath is "team"; give a path that starts and ends with \//],
  [{ tags: { "aws:x": "y" } }, /reserved/],
  [{ admins: [`arn:aws:iam::${ACCOUNT}:role/AWSReservedSSO_Admin_0123456789abcdef`] }, /permissionSet/],
  [{ viewers: example.admins }, /name each role once/],
  [{ bucket: { kmsKey: "alias/lake" } }, /bucket.kmsKey is "alias\/lake"; give an ARN such as/],
  [{ region: "us-east-1" }, /alerts.topic is .*; give one in us-east-1/],
  [{ mirror: { images: { "ghcr.io": "cache.example.com" } } }, /mirror.images.*one for each of/],
  [
    { jobs: [{ ...orders, kmsKeys: { order: orders.kmsKeys.orders } }] },
    /a name in kmsKeys is "order"; give one of output, .*orders/,
  ],
  [{ jobs: [{ ...orders, secrets: { KEY: "hunter2" } }] }, /secrets.KEY/],
  [{ jobs: [{ ...orders, env: { PSEUDONYM_KEY: "x" } }] }, /secrets has it too/],
  [{ jobs: [{ ...orders, params: { day: "{date - 1}" } }] }, /day is "\{date - 1\}"; write \{date\}/],
  [{ jobs: [{ ...orders, output: "spend/{date}" }] }, /each gets its own folder/],
  [{ jobs: [{ ...orders, inputs: { orders: "data/{date}" } }] }, /a local input is uploaded once/],
])("bad setting %# is refused at synth with one message", (settings, message) => {
  expect(() => synthConfig(defineConfig({ ...example, ...settings } as never))).toThrow(message);
});

test("the manual shows the example as it is", () => {
  const source = readFileSync(packagePath("examples/company/sparkyard.config.ts"), "utf8");
  expect(readFileSync(packagePath("docs/company.md"), "utf8")).toContain(
    source.replace("../../config", "sparkyard/config"),
  );
});
