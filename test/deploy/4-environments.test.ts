/**
 * One story, told in order: state moves to S3, then staging, a preview and a second team with a preview of its own are
 * deployed at once beside main, each with only its own Kubernetes rights, and are removed one by one. It works on a copy
 * of the sandbox's state, so main's stays local for the other tests.
 */
import { randomUUID } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { DescribeRepositoriesCommand, ECRClient } from "@aws-sdk/client-ecr";
import { EKSClient, ListPodIdentityAssociationsCommand } from "@aws-sdk/client-eks";
import { CreateDatabaseCommand, GetDatabasesCommand, GlueClient } from "@aws-sdk/client-glue";
import { GetRoleCommand, IAMClient, ListPoliciesCommand, ListRolesCommand } from "@aws-sdk/client-iam";
import {
  DeleteObjectCommand,
  GetBucketVersioningCommand,
  ListBucketsCommand,
  ListObjectVersionsCommand,
  PutObjectCommand,
} from "@aws-sdk/client-s3";
import { CreateTopicCommand, SNSClient, SubscribeCommand } from "@aws-sdk/client-sns";
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import pLimit from "p-limit";
import { dollars, duration } from "../../cli/format";
import { previewNamed } from "../../model/environment";
import { copiedDatabase } from "../../model/job/copies";
import { lastCostKey } from "../../model/measurement";
import { listObjects, readJson, s3Client } from "../../runtime/clients/s3";
import { StateStore } from "../../runtime/deploy/state-store";
import {
  ensurePlatform,
  MAIN_BUCKET,
  MINUTES,
  Project,
  sandboxDir,
  start,
  stateFile,
  succeeds,
  until,
  unwrapped,
} from "../support/deploy";
import { startGitHub } from "../support/github";

jest.setTimeout(15 * MINUTES);

const STATE_BUCKET = "sparkyard-state-us-east-1-123456789012";
const ML = { name: "ml", cluster: { name: "sparkyard" } };
const a = previewNamed("staging", ML);
const b = previewNamed("2024/e\u0301te\u0301-$${x}-`日本`|a-rather-long-name");
const bucketOf = ({ id }, name = "sparkyard") => `${name}-${id}-us-east-1-123456789012`;
const [STAGING_BUCKET, ML_BUCKET] = [bucketOf({ id: "staging" }), bucketOf({ id: "main" }, "ml")];
const TOPIC = "arn:aws:sns:us-east-1:123456789012:ml-alerts";
const s3 = s3Client({ region: "us-east-1" });
const iam = new IAMClient({});
const put = (Bucket: string, Key: string) => s3.send(new PutObjectCommand({ Bucket, Key, Body: "1" }));

const main = new Project();
const score = main.job(
  "score",
  `import sys, sparkyard
flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
print("scored with rmse", flags["--rmse"])
with sparkyard.open(flags["--output"] + "/metrics.json", "w") as file:
    file.write('{"rmse": %s, "rows": "%s"}' % (flags["--rmse"], flags["--rows"].split("/")[-1]))`,
  {
    inputs: { rows: "bucket:previews-test/full.csv" },
    params: { rmse: 4 },
    output: `s3://${MAIN_BUCKET}/scores`,
    preview: { inputs: { rows: "bucket:previews-test/small.csv" }, params: { rmse: 3 } },
  },
);
const environments = { staging: { jobs: [{ ...score, params: { rmse: 5 } }] } };
const teams = {
  ml: { roles: ["arn:aws:iam::123456789012:role/ml"], quota: { cpu: 40, memoryGiB: 120 }, alerts: { topic: TOPIC } },
};
main.configure({ jobs: [score], environments, teams });

const sandbox = JSON.parse(process.env.SPARKYARD_SANDBOX as string);
const stateCopy = join(main.dir, "state");
const project = (config: object, env = {}) => {
  const made = new Project({ SPARKYARD_SANDBOX: JSON.stringify({ ...sandbox, stateDir: stateCopy }), ...env });
  made.env.CDKTF_OUTPUT ??= join(made.dir, "out");
  return made.configure({ github: { repository: "acme/ml" }, jobs: [score], environments, teams, ...config });
};
const owner = project({});
const store = new StateStore(s3, { name: "sparkyard", region: "us-east-1", root: stateCopy, bucket: STATE_BUCKET });

/** What an access entry does: the variables with which `aws eks get-token` gives a user in just these groups. */
function identity(...groups: string[]) {
  const token = randomUUID();
  appendFileSync(join(sandboxDir, "kubernetes/tokens.csv"), `${token},${token},${token},"${groups}"\n`);
  const credential = { apiVersion: "client.authentication.k8s.io/v1beta1", kind: "ExecCredential", status: { token } };
  const aws = main.write(`${token}/aws`, `#!/bin/sh\necho '${JSON.stringify(credential)}'\n`);
  chmodSync(aws, 0o700);
  return { PATH: dirname(aws) + delimiter + process.env.PATH };
}
const asPreviews = identity("sparkyard:previews");
const staging = project({}, { SPARKYARD_ENV: "staging", ...identity("sparkyard:staging") });

const ML_JOBS = [
  { ...score, inputs: {}, params: { rmse: 6, rows: "none" }, output: undefined, preview: undefined },
  main.job("extract", "import sparkyard\nsparkyard.metrics(rows=1)", { schedule: "manual" }),
  main.job("load", "raise SystemExit('the warehouse is closed')", { after: ["extract"] }),
];
/** The team has a state of its own. */
const team = (config: object, env: object) => {
  const made = new Project({
    SPARKYARD_SANDBOX: JSON.stringify({ ...sandbox, stateDir: join(main.dir, "ml") }),
    ...env,
  });
  made.env.CDKTF_OUTPUT = join(made.dir, "out");
  return made.configure({ ...ML, alerts: { topic: TOPIC }, jobs: ML_JOBS, ...config });
};
const asTeam = identity("sparkyard:ml:main", "sparkyard:ml:previews");
const ml = team({}, asTeam);
const mlPreview = team({ jobs: [] }, { SPARKYARD_ENV: "preview:staging", ...identity("sparkyard:ml:previews") });

const kubectl = (...args: string[]) => start("kubectl", args);
const listed = async () => JSON.parse(await succeeds(owner.sparkyard("preview", "list", "--json")));

async function inventory() {
  const associations = new ListPodIdentityAssociationsCommand({ clusterName: "sparkyard" });
  return {
    buckets: (await s3.send(new ListBucketsCommand({}))).Buckets?.map(({ Name }) => Name),
    repositories: (await new ECRClient({}).send(new DescribeRepositoriesCommand({}))).repositories?.map(
      ({ repositoryName }) => repositoryName,
    ),
    roles: (await iam.send(new ListRolesCommand({}))).Roles?.map(({ RoleName }) => RoleName),
    policies: (await iam.send(new ListPoliciesCommand({ Scope: "Local" }))).Policies?.map(
      ({ PolicyName }) => PolicyName,
    ),
    associations: (await new EKSClient({}).send(associations)).associations?.map(({ namespace }) => namespace),
    databases: (await new GlueClient({}).send(new GetDatabasesCommand({}))).DatabaseList?.map(({ Name }) => Name),
    namespaces: (await succeeds(kubectl("get", "namespaces", "-o", "name"))).trim().split("\n"),
    mainObjects: (await listObjects(s3, MAIN_BUCKET, "")).filter(({ key }) => !key.startsWith("sparkyard/runs/")),
  };
}

let before: Awaited<ReturnType<typeof inventory>>;
const addedSince = async () =>
  Object.entries(await inventory()).flatMap(([kind, now]) => {
    expect(now).toEqual(expect.arrayContaining(before[kind]));
    return now.filter((each) => !JSON.stringify(before[kind]).includes(JSON.stringify(each)));
  });
/** A destroy keeps the first two of an environment that lasts. */
const partsOf = (env, name = "sparkyard") => [
  bucketOf(env, name),
  `${name}/${env.id}`,
  `${name}-${env.id}-spark-us-east-1`,
  `${name}-${env.id}-spark-us-east-1-0`,
  env.namespace,
  `namespace/${env.namespace}`,
];
const parts = {
  mlPreview: partsOf(a, "ml"),
  preview: partsOf(b),
  staging: partsOf({ id: "staging", namespace: "spark-staging" }),
  ml: partsOf({ id: "main", namespace: "ml--main" }, "ml"),
};
const expectParts = async () => expect((await addedSince()).sort()).toEqual(Object.values(parts).flat().sort());

let github: Awaited<ReturnType<typeof startGitHub>>;
beforeAll(async () => {
  await ensurePlatform();
  // The API server reads its tokens when it starts.
  const outage = join(sandboxDir, "kubernetes/outage");
  const answers = async () => (await kubectl("get", "--raw", "/readyz").done).code === 0;
  writeFileSync(outage, "");
  await until(async () => !(await answers()));
  rmSync(outage);
  await until(answers);
  github = await startGitHub();
  await Promise.all(["full", "small"].map((name) => put(MAIN_BUCKET, `previews-test/${name}.csv`)));
});
afterAll(async () => {
  github.stop();
  await Promise.all([owner, ml].map((each) => each.sparkyard("preview", "prune", "--older-than", "0d").done));
  s3.destroy();
});

const plain = project({ github: undefined, jobs: [] });
const STACKS = ["main-storage", "cluster", "platform"];

test("a deploy creates the state bucket and moves the state there, and one that would replace the VPC and the data bucket changes no stack", async () => {
  // As the first release laid it out. The note makes a sandbox keep state as AWS does.
  const states = STACKS.map((stack) => readFileSync(stateFile(stack), "utf8"));
  for (const [i, stack] of STACKS.entries()) main.write(`state/${stack}.tfstate`, states[i]);
  main.write("state/moved-to-s3", "");
  plain.configure({
    jobs: [],
    tags: { changes: "every-stack" },
    network: { cidr: "10.9.0.0/16" },
    bucket: { name: "renamed", destroyData: true },
  });
  const { code, output } = await plain.sparkyard("deploy", "main-storage", "--yes").done;

  expect(unwrapped(output)).toMatch(/This deploy would .*replace the vpc \(aws_vpc\..* SPARKYARD_REPLACE=\S*vpc/);
  expect(unwrapped(output)).toContain("This deploy would replace the bucket");
  expect(code).not.toBe(0);
  expect(await Promise.all(STACKS.map((stack) => store.remote(stack)))).toEqual(states);
  expect(STACKS.map((stack) => store.local(stack))).toEqual(["", "", ""]);
  expect(await s3.send(new GetBucketVersioningCommand({ Bucket: STATE_BUCKET }))).toMatchObject({ Status: "Enabled" });
});

test("the cluster's stack alone refuses too, and shows the plan once that replacement is asked for", async () => {
  plain.configure({ jobs: [], rolePath: "/moved/" });
  const refused = await plain.cdktf("diff", "cluster").done;
  expect(unwrapped(refused.output)).toMatch(/This deploy would replace the cluster .* SPARKYARD_REPLACE=cluster /);
  expect(refused.code).not.toBe(0);
  const asked = start("cdktf", ["diff", "cluster", "--skip-synth"], { ...plain.env, SPARKYARD_REPLACE: "cluster" });
  expect(await succeeds(asked)).toMatch(/aws_eks_cluster\..* must be replaced/);
});

test("another name in the same folder starts from a state of its own, and may not take the first one's bucket", async () => {
  const { code, output } = await plain
    .configure({ name: "other", jobs: [] })
    .sparkyard("deploy", "main-storage", "--yes", "--verbose").done;
  expect(unwrapped(output)).toContain("belongs to the project sparkyard. Set bucket.name");
  expect(output).not.toContain("Refreshing state");
  expect(code).not.toBe(0);
});

test("a state that is locked, another account's, or different from the bucket's, is not moved", async () => {
  const other = new Project();
  const stray = new StateStore(s3, { name: "sparkyard", region: "us-east-1", root: other.dir, bucket: STATE_BUCKET });
  const [kept, stale] = [await store.remote("cluster"), await store.remote("platform")];
  for (const stack of ["a-new-stack", "cluster"]) other.write(`sparkyard/us-east-1/${stack}.tfstate`, stale);
  await expect(stray.moveToBucket("999999999999")).rejects.toThrow("is for account 123456789012");
  await expect(stray.moveToBucket("123456789012")).rejects.toThrow("already holds a different state for cluster");
  other.write("sparkyard/us-east-1/.a-new-stack.tfstate.lock.info", "{}");
  await expect(stray.moveToBucket("123456789012")).rejects.toThrow("Terraform is using the state of a-new-stack");
  expect([await store.remote("cluster"), await store.remote("a-new-stack")]).toEqual([kept, ""]);
  expect(stray.local("cluster")).toBe(stale);
});

test("until the owner's deploy admits them, neither a team nor staging can deploy, and each is told why", async () => {
  const [refused, doctor, early] = await Promise.all([
    ml.sparkyard("deploy", "--yes").done,
    team({}, {}).sparkyard("doctor").done,
    project({ github: undefined }, { SPARKYARD_ENV: "staging" }).cdktf("diff", "staging-storage").done,
  ]);
  expect(unwrapped(refused.output)).toMatch(/Kubernetes answered 403 .* ml is not admitted/);
  expect(doctor.output).toMatch(/fail +Cluster +ml is not admitted.* quota: \{ cpu: \d+, memoryGiB: \d+ \}/);
  expect(unwrapped(early.output)).toContain("Deploy main first");
  expect([refused, doctor, early].map(({ code }) => code)).not.toContain(0);
});

test("bootstrap takes on the state bucket, and prints what is left to do", async () => {
  const admit = main.sparkyard("deploy", "platform", "main-jobs", "--yes");
  const [output] = await Promise.all([owner.sparkyard("bootstrap", "--auto-approve"), admit].map(succeeds));
  expect(output).toContain(
    "SPARKYARD_ROLE --env staging --body arn:aws:iam::123456789012:role/sparkyard-ci-staging-us-east-1",
  );
  expect(output).toContain(
    "SPARKYARD_PREVIEW_ROLE --body arn:aws:iam::123456789012:role/sparkyard-ci-previews-us-east-1",
  );
  expect(output).toContain(`previews may read:\n  s3://${MAIN_BUCKET}/previews-test/small.csv\n`);
  expect(await store.remote("bootstrap")).toContain("aws_iam_openid_connect_provider");
});

test("staging, a preview, the team and its preview deploy at once, and add only their own parts", async () => {
  before = await inventory();
  const deploys = [
    staging.cdktf("deploy", "*", "--auto-approve"),
    project({}, { ...asPreviews, ...github.env, SPARKYARD_ENV: b.name }).sparkyard(
      "preview",
      "deploy",
      "--comment",
      "7",
    ),
    ml.sparkyard("deploy", "--yes"),
    mlPreview.sparkyard("preview", "deploy", "staging"),
  ];
  await until(() => existsSync(join(staging.env.CDKTF_OUTPUT, "manifest.json")));
  const intruder = await project({}, { CDKTF_OUTPUT: staging.env.CDKTF_OUTPUT }).cdktf("synth").done;
  await Promise.all(deploys.map(({ done }) => done));
  await Promise.all(deploys.map(succeeds));
  expect(intruder.output).toContain("staging. Wait for it, or give this command its own folder: --output");
  expect(intruder.code).not.toBe(0);

  await expectParts();
  expect(await readJson(s3, `s3://${bucketOf(b)}/${MAIN_BUCKET}/scores/latest.json`)).toMatchObject({ job: "score" });
  const lock = { Bucket: STATE_BUCKET, Prefix: "sparkyard/us-east-1/staging-jobs.tfstate.tflock" };
  expect((await s3.send(new ListObjectVersionsCommand(lock))).Versions).toContainEqual(
    expect.objectContaining({ IsLatest: false }),
  );
  const boundaryOf = async ([, , RoleName]) =>
    (await iam.send(new GetRoleCommand({ RoleName }))).Role?.PermissionsBoundary?.PermissionsBoundaryArn;
  expect(await boundaryOf(parts.preview)).toMatch(/:policy\/sparkyard-boundary-us-east-1$/);
  expect(await boundaryOf(parts.staging)).toMatch(/:policy\/sparkyard-staging-boundary-us-east-1$/);
});

const views = {
  main: [main, 4, MAIN_BUCKET],
  staging: [staging, 5, STAGING_BUCKET],
  preview: [project({}, { ...asPreviews, SPARKYARD_ENV: b.name }), 3, bucketOf(b)],
  ml: [ml, 6, ML_BUCKET],
} as const;

test.each(Object.keys(views))("status and logs in %s show its own run", async (name) => {
  const [view, rmse, bucket] = views[name];
  const [status, log] = await Promise.all(
    [view.sparkyard("status", "score", "--json"), view.sparkyard("logs", "score")].map(succeeds),
  );
  expect(status).toContain("COMPLETED");
  expect(new Set(status.match(/(?<=s3:\/\/)[^/]+/g))).toEqual(new Set([bucket]));
  expect(log.match(/scored with rmse \d/g)).toEqual([`scored with rmse ${rmse}`]);
});

test("the team's pipeline runs, and its failure goes to its own topic and its own bucket", async () => {
  const [sns, sqs] = [new SNSClient({}), new SQSClient({})];
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: "ml" }));
  await sns.send(new CreateTopicCommand({ Name: "ml-alerts" }));
  await sns.send(
    new SubscribeCommand({ TopicArn: TOPIC, Protocol: "sqs", Endpoint: "arn:aws:sqs:us-east-1:123456789012:ml" }),
  );
  const { code, output } = await ml.sparkyard("rerun", "extract", "--downstream").done;
  expect(output).toContain("the warehouse is closed");
  expect(code).toBe(1);
  const { Body } = await until(async () => (await sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages?.[0]);
  expect(JSON.parse(Body).Subject).toMatch(/^ml: job load failed/);
  await until(async () => (await listObjects(s3, ML_BUCKET, "sparkyard/runs/load/")).length > 0);
  expect((await listObjects(s3, MAIN_BUCKET, "sparkyard/runs/")).filter(({ key }) => /ml--|extract/.test(key))).toEqual(
    [],
  );
});

test("the team's role can use the other commands", async () => {
  const out = join(ml.dir, "results");
  const commands = [
    ["history", "score"],
    ["inspect", "score"],
    ["preview", "list"],
    ["results", "score", "--out", out],
  ];
  const [history, inspect, list] = await Promise.all(commands.map((args) => succeeds(ml.sparkyard(...args))));
  expect(history).toContain("rmse");
  expect(inspect).toContain("score");
  expect(list).toMatch(new RegExp(`${a.namespace} +staging\n$`));
  expect(JSON.parse(readFileSync(join(out, "score/metrics.json"), "utf8")).rmse).toBe(6);

  const Timestamp = Date.now();
  const events = [
    { Event: "SparkListenerLogStart", "Spark Version": "4.1.2" },
    { Event: "SparkListenerApplicationStart", "App Name": "ours", "App ID": "spark-1", Timestamp, User: "ml" },
    { Event: "SparkListenerApplicationEnd", Timestamp },
  ];
  const Body = events.map((event) => `${JSON.stringify(event)}\n`).join("");
  await s3.send(new PutObjectCommand({ Bucket: ML_BUCKET, Key: "sparkyard/event-logs/spark-1", Body }));
  const ui = ml.sparkyard("ui");
  try {
    await ui.printed("Ctrl-C");
    const url = `${/http:\/\/127\.0\.0\.1:\d+/.exec(ui.output())}/api/v1/applications`;
    await until(async () => (await (await fetch(url)).text()).includes('"ours"'), 60);
  } finally {
    await ui.interrupt("SIGTERM");
  }
});

test("the pull request has one comment, with the plan, the cost and the metrics that compare prints", async () => {
  const costs = await Promise.all(
    [MAIN_BUCKET, bucketOf(b)].map((bucket) => until(() => readJson(s3, `s3://${bucket}/${lastCostKey("score")}`))),
  );
  const compared = await succeeds(owner.sparkyard("preview", "compare", b.name));
  expect(compared).toContain(`| Time | ${costs.map(({ seconds }) => duration(seconds)).join(" | ")} |`);
  expect(costs).toMatchObject([{ usd: expect.any(Number) }, { usd: expect.any(Number) }]);
  expect(compared).toContain(`| Estimated cost | ${costs.map(({ usd }) => dollars(usd)).join(" | ")} |`);
  const metrics = "| `rmse` | 4 | 3 | -1 (-25%) |\n| `rows` | `full.csv` | `small.csv` |";
  expect(compared).toContain(metrics);
  expect(github.comments).toHaveLength(1);
  const [{ body }] = github.comments;
  expect(body).toContain(`### Preview of \`\` ${b.name} \`\` is deployed`);
  expect(body).toContain("- created `aws_s3_bucket data/bucket`");
  expect(body).toContain("- created `kubernetes_manifest job-score/application`");
  expect(body).toMatch(/\| score, per hour running \| (\d\.\d\d) \| \1 \| {2}\|/);
  expect(body).toContain(metrics);
});

test("a result of an earlier commit is not compared", async () => {
  const Key = `${MAIN_BUCKET}/scores/latest.json`;
  const latest = await readJson(s3, `s3://${bucketOf(b)}/${Key}`);
  await s3.send(
    new PutObjectCommand({ Bucket: bucketOf(b), Key, Body: JSON.stringify({ ...latest, run: "earlier" }) }),
  );
  const compared = await succeeds(owner.sparkyard("preview", "compare", b.name));
  expect(compared).toContain("| `rmse` | 4 | – |");
  expect(compared).toContain("The preview has no result for this commit yet.");
});

describe.each([
  ["sparkyard:previews", b.namespace, "spark-staging"],
  ["sparkyard:staging", "spark-staging", "ml--main"],
  ["sparkyard:ml:main", "ml--main", "spark-staging"],
  ["sparkyard:ml:previews", a.namespace, "ml--main"],
])("in Kubernetes, the group %s", (group, home, neighbour) => {
  const kubectlAs = (command: string, as = ["--as=ci", `--as-group=${group}`]) => kubectl(...as, ...command.split(" "));
  const ours = `-n ${home}`;

  test.each([
    `auth can-i create pods --subresource=portforward ${ours}`,
    `delete sparkapplications --all ${ours} --dry-run=server`,
    `delete namespace ${home} --dry-run=server`,
  ])("can %s", (command) => succeeds(kubectlAs(command)));

  const ELSEWHERE = "may change only the namespaces of its own environments";
  const relabel = `label namespace ${home} --overwrite`;
  test.each([
    ["create namespace other", ELSEWHERE],
    ["create namespace ml--undeclared", ELSEWHERE],
    [`delete namespace ${neighbour}`, ELSEWHERE],
    ["annotate namespace sparkyard-watcher --overwrite sparkyard.dev/serves={}", ELSEWHERE],
    ["delete networkpolicy sparkyard -n spark-main", ELSEWHERE],
    [`delete resourcequota sparkyard -n ${neighbour}`, ELSEWHERE],
    [`create rolebinding x --clusterrole=sparkyard-preview-member --group=${group} -n spark-main`, ELSEWHERE],
    [`${relabel} pod-security.kubernetes.io/enforce=privileged`, "restricted Pod Security"],
    [`${relabel} pod-security.kubernetes.io/enforce-version=v1.0`, "restricted Pod Security"],
    [`${relabel} sparkyard.dev/environment=another`, "its own id"],
    [`${relabel} sparkyard.dev/team=another`, "its own id"],
    [`create rolebinding x --role=spark --user=someone ${ours}`, "only to its own service accounts"],
    [`create rolebinding x --role=spark --serviceaccount=spark-main:spark ${ours}`, "only to its own service accounts"],
    [`create service loadbalancer x --tcp=80 ${ours}`, "of type ClusterIP"],
    [`create rolebinding x --clusterrole=cluster-admin --group=${group} ${ours}`, "not currently held"],
    [`create clusterrolebinding x --clusterrole=sparkyard-previews --group=${group}`, "cannot create resource"],
    ["delete validatingadmissionpolicybinding sparkyard-previews", "cannot delete resource"],
    ["run x --image=x -n spark-main", "cannot create resource"],
  ])("cannot %s", async (command, reason) => {
    const { code, output } = await kubectlAs(`${command} --dry-run=server`).done;
    expect(output).toContain(reason);
    expect(code).toBe(1);
  });

  test.each(["spark-main", neighbour])(
    "can neither read nor change the jobs, pods and secrets of %s",
    async (other) => {
      const rights = await succeeds(kubectlAs(`auth can-i --list -n ${other}`));
      expect(rights).toContain("resourcequotas");
      expect(rights).not.toMatch(/sparkapplications|pods|secrets|configmaps|events/);
    },
  );

  test("cannot leave the policy behind by acting as its service account", async () => {
    await succeeds(kubectlAs(`create role relabel --verb=get,patch --resource=namespaces ${ours}`));
    await succeeds(kubectlAs(`create rolebinding relabel --role=relabel --serviceaccount=${home}:spark ${ours}`));
    const asAccount = (label: string) =>
      kubectlAs(`${relabel} ${label} --dry-run=server`, [`--as=system:serviceaccount:${home}:spark`]);
    await succeeds(asAccount("a=b"));
    expect((await asAccount("pod-security.kubernetes.io/enforce=privileged").done).output).toContain("restricted Pod");
  });
});

describe("the team", () => {
  const as = ["--as=ci", "--as-group=sparkyard:ml:previews", "-n", a.namespace];
  const tryToCreate = async (object: object) =>
    (await kubectl(...as, "create", "--dry-run=server", "-f", main.write("object.json", JSON.stringify(object))).done)
      .output;
  const copyOf = async (kind: string) => {
    const { items } = JSON.parse(await succeeds(kubectl("get", kind, "-n", "ml--main", "-o", "json")));
    return { ...items[0], metadata: { name: "copy" }, status: undefined };
  };

  test("cannot have the operator submit a job in another namespace", async () => {
    const [run, schedule] = await Promise.all(["sparkapplications", "scheduledsparkapplications"].map(copyOf));
    for (const [object, spec] of [
      [run, run.spec],
      [schedule, schedule.spec.template],
    ]) {
      expect(await tryToCreate(object)).toContain("created");
      spec.sparkConf["spark.kubernetes.namespace"] = "spark-main";
      expect(await tryToCreate(object)).toContain("may not set spark.kubernetes.namespace");
    }
  });

  test("starts no pod once it has raised its quota past the owner's, or removed it", async () => {
    const pod = await copyOf("pods");
    const answers = (text: string) => until(async () => (await tryToCreate(pod)).includes(text), 30);
    const allow = (cpu: number) => {
      const hard = { "requests.cpu": cpu, "requests.memory": "120Gi", pods: 9 };
      return succeeds(kubectl(...as, "patch", "resourcequota", "sparkyard", "-p", JSON.stringify({ spec: { hard } })));
    };
    await allow(41);
    await answers("within the 40 CPUs and 120 GiB that ml is admitted with");
    await allow(40);
    await answers("created");
    await succeeds(kubectl(...as, "delete", "resourcequota", "sparkyard"));
    await answers("no params found");
  });
});

test.each([
  ["cdktf", ["destroy", "*", "--auto-approve"]],
  ["sparkyard", ["destroy", "--yes"]],
])("%s %j with SPARKYARD_ENV unset removes nothing, and names those that need the platform", async (program, args) => {
  const { code, output } = await main[program](...args).done;
  for (const name of [b.name, "  staging\n", "main, of the team ml"]) expect(output).toContain(name);
  expect(await succeeds(kubectl("get", "sparkapplications", "-n", "spark-main"))).toContain("score");
  expect(code).not.toBe(0);
});

test("main cannot be deployed without an environment or a team that is still there", async () => {
  const { code, output } = await new Project().configure({ jobs: [] }).cdktf("diff", "main-storage").done;
  expect(unwrapped(output)).toContain("SPARKYARD_ENV=staging sparkyard destroy");
  expect(unwrapped(output)).toContain("The team ml is still deployed in ml--main");
  expect(code).not.toBe(0);
});

test("preview destroy leaves a lock that is held, and the preview with it", async () => {
  const Key = `sparkyard/us-east-1/${b.id}-jobs.tfstate.tflock`;
  await put(STATE_BUCKET, Key);
  const { code, output } = await owner.sparkyard("preview", "destroy", b.name).done;
  const locks = (await listObjects(s3, STATE_BUCKET, "")).filter(({ key }) => key.endsWith(".tflock"));
  await s3.send(new DeleteObjectCommand({ Bucket: STATE_BUCKET, Key }));
  expect(output).toContain(`The state of ${b.id}-jobs is locked`);
  expect(code).toBe(1);
  expect(locks).toMatchObject([{ key: Key }]);
  expect((await listed()).map(({ branch }) => branch)).toEqual([b.name]);
  await expectParts();
});

/** Each environment's runs, data and state. The watcher may still be writing its records. */
async function holdings() {
  const data = async (bucket: string) =>
    (await listObjects(s3, bucket, "")).filter(({ key }) => !key.startsWith("sparkyard/runs/"));
  const runs = (namespace: string) =>
    succeeds(kubectl("get", "sparkapplications,scheduledsparkapplications", "-n", namespace, "-o", "jsonpath={..uid}"));
  const local = (file: string) => readFileSync(file, "utf8");
  const of = async (namespace: string, bucket: string, state: string) => ({
    runs: await runs(namespace),
    data: await data(bucket).catch(() => []),
    state,
  });
  return {
    main: await of("spark-main", MAIN_BUCKET, local(stateFile("main-jobs"))),
    staging: await of("spark-staging", STAGING_BUCKET, await store.remote("staging-jobs")),
    preview: await of(b.namespace, bucketOf(b), await store.remote(`${b.id}-jobs`)),
    ml: await of("ml--main", ML_BUCKET, local(join(main.dir, "ml/ml/us-east-1/main-jobs.tfstate"))),
  };
}

test("destroying the team's preview removes all of it, with a full bucket and its tables, and nothing else", async () => {
  // The one left for prune gets more versions than S3 lists at once. Both get a delete marker.
  const buckets = [bucketOf(a, "ml"), bucketOf(b)];
  const limit = pLimit(8);
  await Promise.all(Array.from({ length: 1050 }, (_, i) => limit(put, buckets[i < 20 ? 0 : 1], `full/${i % 500}`)));
  for (const Bucket of buckets) await s3.send(new DeleteObjectCommand({ Bucket, Key: "full/0" }));
  for (const [key, name, id] of [
    ["mlPreview", "ml", a.id],
    ["preview", "sparkyard", b.id],
    ["staging", "sparkyard", "staging"],
  ]) {
    const Name = copiedDatabase({ name }, id, "sales");
    await new GlueClient({}).send(new CreateDatabaseCommand({ DatabaseInput: { Name } }));
    parts[key].unshift(Name);
  }
  const held = await holdings();
  await succeeds(mlPreview.cdktf("destroy", "*", "--auto-approve"));
  parts.mlPreview = [];
  await expectParts();
  expect(await holdings()).toEqual(held);
});

test.each(["staging", "ml"])("destroying %s keeps its data, and leaves the others as they are", async (name) => {
  const held = await holdings();
  expect(held[name].runs).not.toBe("");
  await succeeds(views[name][0].sparkyard("destroy", "--yes"));
  parts[name] = parts[name].slice(0, -4);
  await expectParts();
  expect(await holdings()).toEqual({ ...held, [name]: { runs: "", data: held[name].data, state: expect.any(String) } });
});

test("prune spares a fresh preview and staging, and removes a stale one with no job, program or state to go by", async () => {
  rmSync(score.program);
  const later = project({ jobs: [], environments: {}, stateBucket: false }, asPreviews);
  const held = await holdings();
  expect(await succeeds(later.sparkyard("preview", "prune", "--older-than", "7d"))).toContain("No preview is that old");
  expect(await succeeds(later.sparkyard("preview", "prune", "--older-than", "0d"))).toBe(`Removed ${b.name}\n`);
  parts.preview = [];
  await expectParts();
  expect(await holdings()).toEqual({ ...held, preview: expect.objectContaining({ runs: "", data: [] }) });

  const closed = project({ jobs: [] }, github.env).sparkyard("preview", "destroy", b.name, "--comment", "7");
  expect(await succeeds(closed)).toContain("has no preview");
  expect(await listObjects(s3, STATE_BUCKET, `sparkyard/us-east-1/${b.id}`)).toEqual([]);
  expect(github.comments.map(({ body }) => body)).toEqual([expect.stringContaining("This preview has been removed.")]);
});
