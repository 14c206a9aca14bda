/** Declared environments and joined projects, on the Terraform that they synthesize and in a policy simulator. */
import { runSimulation } from "@cloud-copilot/iam-simulate";
import fc from "fast-check";
import { nextSteps } from "../../cli/commands/bootstrap";
import { planReport } from "../../cli/plan/report";
import { planText } from "../../cli/plan/text";
import { defineConfig, defineJob } from "../../config";
import { jobsFor } from "../../model/config/environment-jobs";
import { environmentNamed, previewNamed, variableFor } from "../../model/environment";
import { joinerOf, joiningProblems, servedBy } from "../../model/joining";
import { bucketName, repositoryName, sparkRoleName } from "../../model/names";
import { planFleet } from "../../model/sizing";
import { nodesForQuota } from "../../model/sizing/packing";
import { routeOf, routesOf } from "../../model/tenants";
import { BootstrapStack } from "../../stacks/bootstrap";
import { resources, synthApp, synthConfig } from "../../testing";
import { resolved } from "../support/emitted";

jest.setTimeout(120_000);

const ACCOUNT = "123456789012";
const arn = (service: string, resource: string) =>
  `arn:aws:${service}:${service === "iam" ? "" : "us-east-1"}:${ACCOUNT}:${resource}`;
const s3 = (path: string) => `arn:aws:s3:::${path}`;
const bucketOf = (name: string) => `${name}-us-east-1-${ACCOUNT}`;
const MAIN_BUCKET = `spark-ml-demo-${ACCOUNT}-us-east-1`;
const [SECRET, STAGING_SECRET] = ["warehouse-AbCdEf", "staging-AbCdEf"].map((id) =>
  arn("secretsmanager", `secret:${id}`),
);
const topic = (name: string) => ({ topic: arn("sns", name) });

const orders = defineJob({
  name: "orders",
  program: "orders.py",
  schedule: { cron: "0 2 * * *", timeZone: "UTC" },
  inputs: { raw: "s3://lake/raw/" },
  output: "s3://lake/results/orders",
  outputs: { totals: { table: "sales.totals" }, export: "s3://lake/exports/{date}/" },
  secrets: { PASSWORD: SECRET },
  policyStatements: [{ Action: "dynamodb:PutItem", Resource: arn("dynamodb", "table/orders") }],
  preview: { inputs: { raw: "s3://lake/masked/" } },
  large: { executors: { count: 6 } },
});
const github = { repository: "acme/data" };
const ML = { roles: [arn("iam", "role/ml")], quota: { cpu: 16, memoryGiB: 64 }, alerts: topic("ml") };
const ownerSettings = {
  jobs: [orders],
  github,
  alerts: topic("main"),
  environments: { staging: { alerts: topic("staging"), tags: { Stage: "staging" } }, qa: {} },
  teams: { ml: { ...ML, previewRoles: [arn("iam", "role/ml-ci")] } },
};
const owner = defineConfig(ownerSettings);
const train = defineJob({ name: "train", program: "train.py", outputs: { scores: { table: "ml.scores" } } });
const teamSettings = { name: "ml", cluster: { name: "sparkyard" }, jobs: [train], github, alerts: topic("ml") };
const team = defineConfig(teamSettings);

const synth = (config, environment = "main") => resolved(synthConfig(config, { environment }));
const bootstrap = (config) =>
  resolved(synthApp((app) => new BootstrapStack(app, { config, account: ACCOUNT, ownsOidcProvider: false })));
const [main, staging, ml] = [synth(owner), synth(owner, "staging"), synth(team)];
const [ownerRoles, teamRoles] = [bootstrap(owner), bootstrap(team)];
const jobsOf = (config, name: string) => jobsFor(config, environmentNamed(name, config), ACCOUNT);

function policies(stacks, prefix: string) {
  const found = resources(stacks, "aws_iam_policy").filter(({ name }) => name.startsWith(prefix));
  expect(found).not.toEqual([]);
  return found.map(({ name, policy }) => ({ name, policy: JSON.parse(policy) }));
}

/** Those of the `[action, resource, context]` requests that IAM would allow. */
async function allowed(identityPolicies, requests, permissionBoundaryPolicies?) {
  const verdicts = await Promise.all(
    requests.map(async ([action, resource, contextVariables = {}]) => {
      const request = {
        principal: arn("iam", "role/asking"),
        action,
        resource: { resource, accountId: ACCOUNT },
        contextVariables,
      };
      const none = { serviceControlPolicies: [], resourceControlPolicies: [] };
      const result = await runSimulation({ ...none, identityPolicies, permissionBoundaryPolicies, request }, {});
      if (result.resultType === "error") throw new Error(JSON.stringify(result.errors));
      return result.overallResult === "Allowed";
    }),
  );
  return requests.filter((_, i) => verdicts[i]);
}

describe("a name", () => {
  test.each(["prod", "production", "staging", "Prod"])(
    "%s is refused until declared, with both ways forward",
    (name) => {
      const plain = defineConfig({ jobs: [] });
      expect(() => synthConfig(plain, { environment: name })).toThrow(
        new RegExp(`add environments: \\{ ${name.toLowerCase()}: .* sparkyard preview deploy ${name}`),
      );
    },
  );

  test("still reaches the preview of a branch that is named like an environment", () => {
    const preview = previewNamed("staging", owner);
    expect(preview).toMatchObject({ name: "staging", isPreview: true, id: expect.stringMatching(/^pv-staging-/) });
    expect(environmentNamed(variableFor(preview), owner)).toEqual(preview);
    expect(environmentNamed("constructor", owner).isPreview).toBe(true);
  });

  test("gives no two environments of any projects on a cluster one namespace, bucket, role or repository", () => {
    const word = fc.constantFrom("a", "b", "spark", "main", "pv", "staging", "state");
    const project = fc.array(word, { minLength: 1, maxLength: 2 }).map((words) => words.join("-"));
    const one = fc.record({ name: project, declared: word, which: fc.constantFrom("main", "declared", "preview") });
    const namesOf = ({ name, declared, which }, joins: boolean) => {
      let config: ReturnType<typeof defineConfig>;
      try {
        config = defineConfig({
          name,
          jobs: [],
          environments: { [declared]: {} },
          ...(joins && { cluster: { name: "c" } }),
        });
      } catch {
        return fc.pre(false);
      }
      const env =
        which === "preview"
          ? previewNamed(declared, config)
          : environmentNamed(which === "main" ? which : declared, config);
      return [env.namespace, bucketName(config, env, ACCOUNT), sparkRoleName(config, env), repositoryName(config, env)];
    };
    const property = fc.property(one, one, fc.boolean(), (first, second, bothJoin) => {
      fc.pre(first.name !== second.name);
      expect(new Set([...namesOf(first, bothJoin), ...namesOf(second, true)]).size).toBe(8);
    });
    fc.assert(property, { seed: 18, numRuns: 300 });
  });

  test.each([
    [{ environments: { "pre-prod": {} } }, "lower-case letters and digits"],
    [{ environments: { state: {} } }, "are taken"],
    [{ bucket: { name: "data" }, environments: { qa: { bucket: { name: "data" } } } }, "environments.qa.bucket.name"],
    [{ jobs: [orders], environments: { qa: { bucket: { name: "lake" } } } }, "main's jobs write to it"],
    [{ environments: { qa: { alerts: { topic: "arn:aws:sns:eu-west-1:123456789012:qa" } } } }, "give one in us-east-1"],
    [{ jobs: [orders], environments: { qa: { secrets: { PASSWROD: SECRET } } } }, "no job has such a secret"],
    [{ cluster: { name: "analytics" } }, "needs a name of its own"],
    [{ name: "analytics", cluster: { name: "analytics" } }, "needs a name of its own"],
    [{ ...teamSettings, teams: { other: ML } }, "only the cluster's owner admits"],
    [{ name: "ml", cluster: { name: "analytics", watcher: true } }, "give cluster.nodeSelector too"],
    [{ teams: { ml: ML, other: ML } }, "EKS admits a role once"],
    [{ teams: { ml: { ...ML, nodeGroups: ["gpu"] } } }, "choose from spark, spark-spot"],
  ])("mistake %# is refused", (settings, message) => {
    expect(() => planFleet(defineConfig({ jobs: [], ...settings }))).toThrow(message);
  });
});

describe("a declared environment", () => {
  test("has only its own two stacks, with its schedules, its tags and a bucket that no destroy takes", () => {
    expect(Object.keys(staging)).toEqual(["staging-storage", "staging-jobs"]);
    expect(resources(staging, "kubernetes_manifest")).toMatchObject([
      { manifest: { kind: "ScheduledSparkApplication", metadata: { namespace: "spark-staging" } } },
    ]);
    expect(staging["staging-jobs"].provider.aws[0].default_tags[0].tags).toMatchObject({ Stage: "staging" });
    const eager = synth(defineConfig({ ...ownerSettings, bucket: { destroyData: true } }), "staging");
    expect(resources(eager, "aws_s3_bucket")).toMatchObject([
      { bucket: bucketOf("sparkyard-staging"), lifecycle: { prevent_destroy: true } },
    ]);
    expect(JSON.stringify(eager)).not.toContain("drop-databases");
  });

  const own = bucketOf("sparkyard-staging");
  const NEEDED = [
    ["s3:GetObject", s3("lake/raw/a.csv")],
    ["s3:PutObject", s3(`${own}/lake/results/orders/latest.json`)],
    ["s3:PutObject", s3(`${own}/lake/exports/2027-01-01/a.csv`)],
    ["s3:PutObject", s3(`${own}/tables/sparkyard__staging__sales.db/totals/a.parquet`)],
    ["glue:UpdateTable", arn("glue", "table/sparkyard__staging__sales/totals")],
  ];
  const MAINS = [
    ["s3:PutObject", s3("lake/results/orders/latest.json")],
    ["s3:DeleteObject", s3("lake/exports/2027-01-01/a.csv")],
    ["s3:PutObject", s3(`${MAIN_BUCKET}/tables/sales.db/totals/a.parquet`)],
    ["glue:UpdateTable", arn("glue", "table/sales/totals")],
    ["secretsmanager:GetSecretValue", SECRET],
    ["dynamodb:PutItem", arn("dynamodb", "table/orders")],
  ];
  const OTHERS = [
    ...["sparkyard-qa", "sparkyard-pv-x-0", "ml-main"].map((name) => [
      "s3:PutObject",
      s3(`${bucketOf(name)}/orders/x`),
    ]),
    ...["sparkyard__qa__sales", "sparkyard__pv_x_0__sales"].map((name) => [
      "glue:UpdateTable",
      arn("glue", `table/${name}/totals`),
    ]),
  ];
  const ALL = [...NEEDED, ...MAINS, ...OTHERS];
  const anything = [
    {
      name: "anything",
      policy: { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "*", Resource: "*" }] },
    },
  ];

  test("writes nothing of another's and has none of main's secrets, whatever its workflow deploys", async () => {
    const [role, boundary] = [
      policies(staging, "sparkyard-staging-spark"),
      policies(ownerRoles, "sparkyard-staging-boundary"),
    ];
    expect(await allowed(role, ALL)).toEqual(NEEDED);
    expect(await allowed(anything, ALL, boundary)).toEqual(NEEDED);
    expect(await allowed(policies(main, "sparkyard-main-spark"), ALL)).toEqual([NEEDED[0], ...MAINS]);
  });

  test("has a fixed role with the same limits where the company has a boundary of its own", async () => {
    const config = defineConfig({ ...ownerSettings, permissionsBoundary: arn("iam", "policy/company") });
    const stacks = synth(config, "staging");
    expect(resources(stacks, "aws_iam_role")).toEqual([]);
    const [{ role_arn }] = resources(stacks, "aws_eks_pod_identity_association");
    expect(await allowed(policies(bootstrap(config), role_arn.split("/").at(-1)), ALL)).toEqual(NEEDED);
  });

  test("a preview, too, may write only its own copies of tables", async () => {
    const copy = ["glue:UpdateTable", arn("glue", "table/sparkyard__pv_x_0__sales/totals")];
    const inGlue = ALL.filter(([action]) => action.startsWith("glue"));
    expect(await allowed(anything, inGlue, policies(ownerRoles, "sparkyard-boundary"))).toEqual([copy]);
    const drops = ["sales", "sparkyard__staging__sales", "sparkyard__pv_x_0__sales"].map((name) => [
      "glue:DeleteDatabase",
      arn("glue", `database/${name}`),
    ]);
    expect(await allowed(policies(ownerRoles, "sparkyard-ci-previews"), drops)).toEqual(drops.slice(2));
    expect(await allowed(policies(ownerRoles, "sparkyard-ci-staging"), drops)).toEqual([]);
  });

  test("gets a secret of main's only by naming it, even in a list of jobs of its own", () => {
    const secretsWith = (settings) =>
      jobsOf(defineConfig({ jobs: [orders], environments: { qa: settings } }), "qa")[0].secrets;
    expect(secretsWith({ jobs: [orders] })).toEqual({});
    expect(secretsWith({ jobs: [{ ...orders, secrets: { KEY: SECRET.slice(0, -7) } }] })).toEqual({});
    expect(secretsWith({ jobs: [{ ...orders, secrets: { KEY: STAGING_SECRET } }] })).toEqual({
      KEY: { arn: STAGING_SECRET },
    });
    expect(secretsWith({ secrets: { PASSWORD: SECRET } })).toEqual({ PASSWORD: { arn: SECRET } });
  });

  test.each([
    ["s3://lake-qa/exports", true],
    ["s3://lake/exports-qa", true],
    ["s3://lake/exports/qa", false],
    ["s3://lake/results", false],
    ["s3://lake/raw/more", false],
    ["s3://shared/x", false],
    [`s3://${MAIN_BUCKET}/x`, false],
    [`s3://${bucketOf("sparkyard-pv-x-0")}/x`, false],
  ])("keeps the output %s where it is: %s", (place, stays) => {
    const writing = (folder: string) => [{ ...train, outputs: { folder } }];
    const environments = { qa: { jobs: writing(place) }, staging: { jobs: writing("s3://shared/x/y") } };
    const [{ outputs }] = jobsOf(defineConfig({ jobs: [orders], environments }), "qa");
    expect(outputs.folder).toEqual(stays ? place : expect.stringContaining(`s3://${bucketOf("sparkyard-qa")}/`));
  });

  test("has a role that only its GitHub environment can assume, in a Kubernetes group of its own", () => {
    const { assume_role_policy } = resources(ownerRoles, "aws_iam_role").find(({ name }) =>
      name.includes("ci-staging"),
    );
    expect(assume_role_policy.match(/repo:[^"]+/g)).toEqual([
      "repo:acme/data:environment:staging",
      "repo:acme@*/data@*:environment:staging",
    ]);
    const entries = resources(main, "aws_eks_access_entry").filter((entry) => entry.kubernetes_groups);
    expect(
      Object.fromEntries(entries.map((entry) => [entry.principal_arn.split("/").at(-1), entry.kubernetes_groups])),
    ).toEqual({
      "sparkyard-ci-staging-us-east-1": ["sparkyard:staging"],
      "sparkyard-ci-qa-us-east-1": ["sparkyard:qa"],
      "sparkyard-ci-previews-us-east-1": ["sparkyard:previews"],
      ml: ["sparkyard:ml:main", "sparkyard:ml:previews"],
      "ml-ci": ["sparkyard:ml:previews"],
    });
  });
});

describe("the role that bootstrap makes", () => {
  /** What a deploy of these stacks asks of AWS, by the names in them. */
  const deploying = (stacks, project: string, id: string) => {
    const one = (type: string) => resources(stacks, type)[0];
    const [{ bucket }, role, policy] = ["aws_s3_bucket", "aws_iam_role", "aws_iam_policy"].map(one);
    const tags = (kind: string) => ({
      [`aws:${kind}/sparkyard:project`]: project,
      [`aws:${kind}/sparkyard:environment`]: id,
    });
    const roleArn = arn("iam", `role${role.path ?? "/"}${role.name}`);
    return [
      ["s3:PutBucketPolicy", s3(bucket)],
      ["s3:PutObject", s3(`${bucket}/sparkyard/programs/x`)],
      ["s3:GetObject", s3(`${bucket}/sparkyard/event-logs/x`)],
      ...Object.values(stacks).map(({ terraform }) => [
        "s3:PutObject",
        s3(`${bucketOf(`${project}-state`)}/${terraform.backend.s3.key}`),
      ]),
      ["ecr:PutImage", arn("ecr", `repository/${one("aws_ecr_repository").name}`)],
      ["iam:CreateRole", roleArn, { "iam:PermissionsBoundary": role.permissions_boundary ?? "none" }],
      ["iam:PassRole", roleArn, { "iam:PassedToService": "pods.eks.amazonaws.com" }],
      ["iam:CreatePolicyVersion", arn("iam", `policy${policy.path ?? "/"}${policy.name}`)],
      ["eks:CreatePodIdentityAssociation", arn("eks", "cluster/sparkyard"), tags("RequestTag")],
      ["eks:DeletePodIdentityAssociation", arn("eks", "podidentityassociation/sparkyard/a-1"), tags("ResourceTag")],
    ];
  };
  const previewOf = (config) => deploying(synth(config, "x"), config.name, previewNamed("x").id);
  const requests = {
    "sparkyard-ci-main": deploying(main, "sparkyard", "main"),
    "sparkyard-ci-staging": [
      ...deploying(staging, "sparkyard", "staging"),
      ["glue:CreateDatabase", arn("glue", "database/sparkyard__staging__sales")],
    ],
    "sparkyard-ci-previews": previewOf(owner),
    "ml-ci-main": [...deploying(ml, "ml", "main"), ["glue:CreateDatabase", arn("glue", "database/ml")]],
    "ml-ci-previews": previewOf(team),
  };
  const NEVER = [
    ["eks:CreateAccessEntry", arn("eks", "cluster/sparkyard")],
    ["iam:CreatePolicyVersion", arn("iam", "policy/ml-main-boundary-us-east-1")],
    ["iam:CreateRole", arn("iam", "role/ml-main/ml-main-spark-us-east-1")],
  ];

  test.each(Object.keys(requests).slice(1))("%s deploys its own environment and no other", async (name) => {
    const role = policies(name.startsWith("ml") ? teamRoles : ownerRoles, name);
    expect(await allowed(role, [...Object.values(requests).flat(), ...NEVER])).toEqual(requests[name]);
  });

  test("is no administrator for a team, whose next step is to ask the owner", () => {
    expect(JSON.stringify(teamRoles)).not.toContain("AdministratorAccess");
    const printed = nextSteps({ config: team, account: ACCOUNT }, "state", { main_role: "MAIN", preview_role: "PR" });
    expect(printed).toContain("teams.ml.roles: MAIN\n  teams.ml.previewRoles: PR");
  });
});

describe("the watcher", () => {
  const container = (stacks) =>
    resources(stacks, "kubernetes_deployment_v1").find(({ metadata }) => metadata.name === "sparkyard-watcher").spec
      .template.spec.container[0];
  const settings = JSON.parse(container(main).env[0].value);

  test.each([
    ["spark-staging", "sparkyard-staging", "staging"],
    ["spark-qa", "sparkyard-qa", undefined],
    ["spark-pv-x-0", "sparkyard-pv-x-0", undefined],
    ["ml--main", "ml-main", "ml"],
    ["ml--pv-x-0", "ml-pv-x-0", undefined],
  ])("takes the runs of %s to its own bucket and topic, and may", async (namespace, bucket, alerts) => {
    const route = routeOf(settings, namespace);
    expect([route.bucket, route.topic]).toEqual([bucketOf(bucket), alerts && arn("sns", alerts)]);
    const needed = [
      ["s3:PutObject", s3(`${route.bucket}/sparkyard/runs/x`)],
      ...(alerts ? [["sns:Publish", route.topic]] : []),
    ];
    const data = ["s3:GetObject", s3(`${route.bucket}/orders/latest.json`)];
    expect(await allowed(policies(main, "sparkyard-watcher"), [...needed, data])).toEqual(needed);
  });

  test("has an alarm that tells each topic of its silence", () => {
    const told = resources(main, "aws_cloudwatch_metric_alarm").flatMap(({ alarm_actions }) => alarm_actions);
    expect(told.sort()).toEqual(["main", "ml", "staging"].map((name) => arn("sns", name)));
  });

  test("of a project on another's cluster looks after that project alone", () => {
    const routing = { name: "ml", region: "us-east-1", accountId: ACCOUNT, routes: routesOf(team, ACCOUNT) };
    for (const namespace of ["spark-main", "spark-pv-x-0", "other--main"])
      expect(routeOf(routing, namespace)).toBe("ignored");
  });
});

describe("the plan", () => {
  const nodes = (settings) =>
    planFleet(defineConfig({ jobs: [orders], concurrentPreviews: 0, ...settings })).groups[0].maxNodes;

  test("leaves room for each environment at its own profile, and for each team", () => {
    expect(nodes({ environments: { a: {}, b: {} } })).toBe(
      nodes({ jobs: ["a", "b", "c"].map((name) => ({ ...orders, name, output: name })) }),
    );
    expect(nodes({ environments: { a: { profile: "large" } } })).toBeGreaterThan(nodes({ environments: { a: {} } }));
    // Twice the 4.2 nodes of CPU and the 2.2 of memory.
    expect(nodes({ teams: { ml: ML } }) - nodes({})).toBe(13);
    expect(planText(planReport(owner, planFleet(owner)))).toMatch(
      /Environment staging, profile small.*with room for staging, qa, 1 preview and the team ml.*Quota of the team ml +16 CPU, 64Gi/s,
    );
  });

  test("has nodes for any pods within a team's quota, in any order", () => {
    const room = { milliCpu: 3770, memoryMiB: 29_000, scratchMiB: 0, pods: 55 };
    const pod = fc.record({
      milliCpu: fc.integer({ min: 100, max: room.milliCpu }),
      memoryMiB: fc.integer({ min: 400, max: room.memoryMiB }),
    });
    const property = fc.property(fc.array(pod, { minLength: 1, maxLength: 40 }), (pods) => {
      const free = [];
      for (const { milliCpu, memoryMiB } of pods) {
        const node =
          free.findLast((each) => each.milliCpu >= milliCpu && each.memoryMiB >= memoryMiB) ??
          free[free.push({ ...room }) - 1];
        node.milliCpu -= milliCpu;
        node.memoryMiB -= memoryMiB;
      }
      const total = (key: string) => pods.reduce((sum, each) => sum + each[key], 0);
      expect(free.length).toBeLessThanOrEqual(
        nodesForQuota({ cpu: total("milliCpu") / 1000, memoryGiB: total("memoryMiB") / 1024 }, room),
      );
    });
    fc.assert(property, { seed: 18 });
  });

  test("of a team has no cluster to pay for, and says what to ask for", () => {
    const quiet = defineConfig({ ...teamSettings, alerts: undefined });
    const text = planText(planReport(quiet, planFleet(quiet)));
    expect(text).toMatch(/To ask of sparkyard, with previews +8 CPU, \d+Gi memory.*Idle cost: \$0\.00/s);
    expect(text).not.toContain("Node groups");
  });
});

describe("a project that joins", () => {
  const served = servedBy(owner, planFleet(owner), ACCOUNT);
  const problems = (settings, { env = "main", isSparkyards = true } = {}) => {
    const config = defineConfig({ ...teamSettings, ...settings });
    const joiner = joinerOf(config, environmentNamed(env, config), planFleet(config), ACCOUNT);
    return joiningProblems(joiner, isSparkyards, isSparkyards ? served : undefined).join("\n");
  };

  test("makes only its storage and its jobs, on the owner's cluster and nodes", () => {
    expect(Object.keys(ml)).toEqual(["main-storage", "main-jobs"]);
    expect(resources(ml, "aws_eks_pod_identity_association")).toMatchObject([
      { cluster_name: "sparkyard", namespace: "ml--main" },
    ]);
    expect([problems({}), problems({}, { env: "x" })]).toEqual(["", ""]);
  });

  const sized = (executors) => ({ jobs: [{ ...train, executors }] });
  test.each([
    [{ name: "other" }, 'teams: { "other": { roles: ["YOUR ROLE\'S ARN"], quota: { cpu: 8, '],
    [sized({ count: 7 }), "need { cpu: 18, "],
    [sized({ spot: true }), "add it to teams.ml.nodeGroups"],
    [
      { ...sized({ count: 1, cores: 5 }), nodeGroups: { spark: { instanceType: "r6g.2xlarge" } } },
      "larger than the nodes of spark",
    ],
    [{ nodeGroups: { spark: { instanceType: "r6i.xlarge" } } }, "are arm64, and this image would be amd64"],
    [{ alerts: topic("main") }, "give teams.ml these settings"],
    [{ bucket: { name: "elsewhere" } }, '{"bucket":{"name":"elsewhere"}'],
    [{ cluster: { name: "sparkyard", nodeSelector: {} } }, "Give only its name"],
  ])("is told what the owner has not admitted: %#", (settings, message) => {
    expect(problems(settings)).toContain(message);
  });

  test("needs the owner to list its declared environments too", () => {
    expect(problems({ environments: { qa: {} } }, { env: "qa" })).toContain("give teams.ml.environments.qa these");
  });

  const cluster = {
    name: "platform",
    nodeSelector: { "karpenter.sh/nodepool": "batch", "kubernetes.io/arch": "amd64" },
    spotSelector: { "karpenter.sh/capacity-type": "spot" },
    tolerations: [{ key: "batch", operator: "Exists" }],
  };

  test("another cluster needs node labels, and a watcher for alerts", () => {
    const elsewhere = (settings) => problems(settings, { isSparkyards: false });
    expect(elsewhere({})).toContain("cluster.nodeSelector");
    expect(elsewhere({ cluster })).toContain("Set cluster.watcher");
    expect([elsewhere({ cluster, alerts: undefined }), elsewhere({ cluster: { ...cluster, watcher: true } })]).toEqual([
      "",
      "",
    ]);
  });

  test("another cluster's labels and taints reach the pods, and its watcher has names of the project's own", () => {
    const stacks = synth(
      defineConfig({ ...teamSettings, ...sized({ spot: true }), cluster: { ...cluster, watcher: true } }),
    );
    expect(Object.keys(stacks)).toEqual(["main-storage", "platform", "main-jobs"]);
    const [{ manifest }] = resources({ jobs: stacks["main-jobs"] }, "kubernetes_manifest");
    const { driver, executor, image } = manifest.spec;
    expect(driver.template.spec.nodeSelector).toEqual(cluster.nodeSelector);
    expect(executor.template.spec.nodeSelector).toEqual({ ...cluster.nodeSelector, ...cluster.spotSelector });
    expect(driver.template.spec.tolerations).toEqual(cluster.tolerations);
    expect(driver.annotations).toMatchObject({ "karpenter.sh/do-not-disrupt": "true" });
    expect(image).toContain("-amd64-");
    const shared = ["namespace_v1", "cluster_role_v1", "cluster_role_binding_v1"].flatMap((type) =>
      resources(stacks, `kubernetes_${type}`),
    );
    for (const { metadata } of shared) expect(metadata.name).toMatch(/^ml--/);
    expect(resources(stacks, "helm_release")).toEqual([]);
  });
});
