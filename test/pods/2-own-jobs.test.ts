import { once } from "node:events";
import { get } from "node:https";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { CreateSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import type { CoreV1Event, V1Pod, V1ResourceQuota } from "@kubernetes/client-node";
import { WATCHER } from "../../model/names";
import type { SparkApplication } from "../../model/spark/application";
import { CONTAINER_SECURITY, JOB_LABEL, POD_SECURITY } from "../../model/spark/manifest";
import { paths, resourcePath } from "../../runtime/clients/kube";
import { listObjects, readJson, s3Client } from "../../runtime/clients/s3";
import { pastRunIds, readPastRun } from "../../runtime/runs/past-runs";
import { javaTools } from "../../runtime/toolchain/jars";
import { sparkTools } from "../../runtime/toolchain/spark";
import { exec } from "../../runtime/util/exec";
import { clusterJobs, testClusterCases } from "../programs/cluster";
import { ensurePlatform, MAIN_BUCKET, MINUTES, Project, succeeds, until } from "../support/deploy";
import { caData, kube, logOf, namespace, operatorProcesses, podsOf, target, whileDown } from "./support";

jest.setTimeout(10 * MINUTES);

const project = new Project();
const programs = join(__dirname, "programs");
const s3 = s3Client({ region: "us-east-1" });
const SALT = "sodium\nchloride ";
const small = {
  driver: { memory: "512m" },
  executors: { memory: "512m" },
  sparkConf: {
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "10min",
  },
};

/** Stalls unless a ConfigMap, which the pod reads when it starts, says to go on. */
const STALL = 'import os, time\nif "GO" not in os.environ:\n    print("stalling", flush=True)\n    time.sleep(3600)';

async function compile() {
  const bin = join(await javaTools(), "bin");
  const [classes, jar] = [join(project.dir, "classes"), join(project.dir, "cubes.jar")];
  const jars = join((await sparkTools()).sparkHome, "jars/*");
  await exec(join(bin, "javac"), ["-proc:none", "-cp", jars, "-d", classes, join(programs, "Cubes.java")]);
  await exec(join(bin, "jar"), ["--create", "--file", jar, "-C", classes, "."]);
  return jar;
}

async function stalled(job: string, role: string) {
  return until(async () => {
    if (deploy) throw new Error(`The deploy ended before ${job} stalled:\n${deploy.output.slice(-3000)}`);
    await sleep(1000);
    for (const pod of await podsOf(job, role)) if ((await logOf(pod)).includes("stalling")) return pod;
  }, 1200);
}

const runOf = async (job: string) =>
  (await kube.list<SparkApplication>(paths.applications(namespace), { labels: `${JOB_LABEL}=${job}` }))[0];

const kill = (pod: V1Pod) => kube.delete(paths.pods(namespace, pod.metadata?.name), { gracePeriodSeconds: 0 });

async function rowsOf(job: string) {
  const latest = await readJson<{ folder: string }>(s3, `s3://${MAIN_BUCKET}/${job}/latest.json`);
  const parts = await listObjects(s3, MAIN_BUCKET, `${job}/${latest?.folder}/data/part-`);
  const read = async (Key?: string) =>
    (await s3.send(new GetObjectCommand({ Bucket: MAIN_BUCKET, Key }))).Body?.transformToString();
  return (await Promise.all(parts.map(({ key }) => read(key)))).join("").trim().split("\n").sort();
}

let deploy: { code: number; output: string };
let executor: V1Pod;
let quota: V1ResourceQuota | undefined;

beforeAll(async () => {
  await ensurePlatform();
  const role = { path: "role", fieldRef: { fieldPath: "metadata.labels['spark-role']" } };
  const secret = new CreateSecretCommand({ Name: "cubes", SecretString: JSON.stringify({ salt: SALT }) });
  const { ARN: arn } = await new SecretsManagerClient({ region: "us-east-1" }).send(secret);
  const initContainer = { name: "first", image: target.base, command: ["true"], securityContext: CONTAINER_SECURITY };
  const jobs = [
    {
      ...small,
      name: "squares",
      program: join(programs, "squares/squares.py"),
      modules: [join(programs, "lib/provenance")],
      retries: 0,
      env: { FLAVOUR: "$(HOME)$$" },
      overrides: {
        volumes: [{ name: "about", downwardAPI: { items: [role] } }],
        executor: { volumeMounts: [{ name: "about", mountPath: "/about" }] },
        driver: { template: { spec: { initContainers: [initContainer] } } },
      },
    },
    {
      ...small,
      name: "cubes",
      program: await compile(),
      mainClass: "example.Cubes",
      retries: 0,
      secrets: { SALT: { arn, field: "salt" } },
    },
    project.job("retried", STALL, {
      ...small,
      retries: 1,
      overrides: { driver: { envFrom: [{ configMapRef: { name: "go", optional: true } }] } },
    }),
    project.job("doomed", STALL, small),
    project.job("crashing", "import pyspark\npyspark.SparkContext().range(1).count()", {
      ...small,
      wait: false,
      sparkConf: { "spark.executor.extraJavaOptions": "-javaagent:/absent.jar", "spark.executor.maxNumFailures": "1" },
    }),
    // That executor stays, for its log.
    ...(await clusterJobs({ driver: small.driver, executors: { ...small.executors, count: 1 } })).map((job) =>
      job.name === "leak" ? { ...job, overrides: { executor: { deleteOnTermination: false } } } : job,
    ),
  ];
  const running = project.configure({ jobs }).deployJobs();
  const kills = Promise.all([
    stalled("squares", "executor").then(async (pod) => {
      executor = pod;
      quota = await kube.get(resourcePath("/api/v1", "resourcequotas")(namespace, "sparkyard"));
      await kill(pod);
    }),
    stalled("retried", "driver").then(async (pod) => {
      const go = { metadata: { name: "go" }, data: { GO: "yes" } };
      await kube.create(resourcePath("/api/v1", "configmaps")(namespace), go);
      await kill(pod);
    }),
    stalled("doomed", "driver").then(kill),
  ]);
  await Promise.all([kills, running.done.then((ended) => (deploy = ended))]);
}, 30 * MINUTES);

test("a Python job with its own modules gives the right result although an executor is killed", async () => {
  const sum = (remainder: number) =>
    Array.from({ length: 250 }, (_, i) => (4 * i + remainder) ** 2).reduce((total, square) => total + square);
  expect(await rowsOf("squares")).toEqual([0, 1, 2, 3].map((each) => `${each} ${sum(each)} 185 $(HOME)$$ executor`));
});

test("a jar's main class runs, and so does its code on both executors", async () => {
  const rows = (await rowsOf("cubes")).map((row) => row.split(" "));
  expect(rows.map(([cube]) => cube)).toEqual(["27", "8"]);
  expect(rows.map(([, id]) => id).sort()).toEqual(["1", "2"]);
});

describe("programs as teams write them", () => testClusterCases(project));

test("an executor's log tells of a task's exception, without the secret", async () => {
  const log = await logOf((await podsOf("leak", "executor"))[0]);
  expect(log).toContain("cannot log in with [secret]");
  expect(log).not.toContain("chloride");
});

test("a secret reaches the driver's and the executors' JVMs, and stays in no manifest", async () => {
  expect(deploy.output).toContain(`cubes: the salt has ${SALT.length} characters`);
  expect((await rowsOf("cubes")).map((row) => row.split(" ")[2])).toEqual(["true", "true"]);
  await until(async () => (await kube.list(resourcePath("/api/v1", "secrets")(namespace))).length === 0);
  expect(
    await exec("kubectl", ["get", "pods,configmaps,sparkapplications", "-n", namespace, "-o", "json"]),
  ).not.toContain("sodium");
});

test("the watcher keeps how each pod ended, through retries", async () => {
  const [squares, retried] = await Promise.all(
    ["squares", "retried"].map(async (job) => {
      const id = await until(async () => (await pastRunIds(s3, MAIN_BUCKET, job))[0]);
      return readPastRun(s3, MAIN_BUCKET, job, id);
    }),
  );
  expect(squares.pods).toContainEqual(expect.objectContaining({ name: executor.metadata.name, cause: "Removed" }));
  expect([retried.state, ...retried.pods.map(({ cause }) => cause)]).toEqual(["COMPLETED", "Removed", "Completed"]);
});

test("the end of a failed executor's log is kept with its run", async () => {
  const id = await until(async () => (await pastRunIds(s3, MAIN_BUCKET, "crashing"))[0]);
  const log = await succeeds(project.sparkyard("logs", "crashing", "--run", id));
  expect(log).toMatch(/the log of executor \S+ ends:.*missing : \/absent\.jar/s);
});

test("a killed driver is started again", () => {
  expect(deploy.output).toMatch(/retried: \w+, try 2/);
  expect(deploy.output).toContain("retried: completed");
});

test("a killed driver with no retry left fails the deploy and leaves no result", async () => {
  expect(deploy.code).toBe(1);
  expect([...new Set(deploy.output.match(/Job \w+ failed/g))]).toEqual(["Job doomed failed"]);
  expect(await readJson(s3, `s3://${MAIN_BUCKET}/doomed/latest.json`)).toBeUndefined();
});

test("an init container with no resources runs, under the quota", async () => {
  const [driver] = await podsOf("squares", "driver");
  expect(driver.status?.initContainerStatuses).toMatchObject([
    { name: "first", state: { terminated: { exitCode: 0 } } },
  ]);
});

test("a healthy run prints no warning about its mounts", () => {
  expect(deploy.output).not.toContain("FailedMount");
});

test("the watcher is a pod, and has not been restarted", async () => {
  const [watcher] = await kube.list<V1Pod>(paths.pods(WATCHER.namespace));
  expect(watcher.status?.containerStatuses).toMatchObject([{ ready: true, restartCount: 0 }]);
});

test("while the webhook is down, rerun says so and leaves the job as it is", async () => {
  const before = await runOf("retried");
  const { code, output } = await whileDown("webhook", () => project.sparkyard("rerun", "retried").done);
  expect([code, output]).toEqual([1, expect.stringMatching(/nothing was changed.*webhook/s)]);
  expect(await runOf("retried")).toEqual(before);
});

test("a run whose controller is killed while it submits completes, with one driver and one try", async () => {
  const [old] = await podsOf("retried", "driver");
  const rerun = project.sparkyard("rerun", "retried");
  const submitting = () => operatorProcesses("controller").all.some(({ command }) => command.includes("SparkSubmit"));
  await until(submitting, 240, 50);
  // Stopped, it cannot record the submission, which spark-submit goes on to complete.
  process.kill(Number(operatorProcesses("controller").own?.pid), "SIGSTOP");
  const newDriver = async () =>
    (await podsOf("retried", "driver")).find((pod) => pod.metadata?.uid !== old.metadata?.uid);
  const driver = await until(newDriver);
  await until(() => !submitting());
  await whileDown("controller", async () => expect((await runOf("retried")).status).toBeUndefined());

  expect(await succeeds(rerun)).toContain("retried: completed");
  await until(async () => (await runOf("retried")).status?.applicationState?.state === "COMPLETED");
  expect((await runOf("retried")).status?.executionAttempts).toBe(1);
  expect((await newDriver())?.metadata?.uid).toBe(driver?.metadata?.uid);
  const events = await kube.list<CoreV1Event>(paths.events(namespace));
  expect(events.map(({ message }) => message)).toContainEqual(expect.stringContaining("driver pod already exist"));
});

test("the quota counts the pods' own requests", () => {
  expect(executor.spec?.containers[0].resources?.requests).toMatchObject({ cpu: "1", memory: "896Mi" });
  expect(Number(quota?.status?.used?.["requests.cpu"])).toBeGreaterThanOrEqual(3);
});

describe("a pod in the jobs' namespace", () => {
  const create = (name: string, spec = {}, container = {}) =>
    kube.create<V1Pod>(paths.pods(namespace), {
      metadata: { name },
      spec: {
        securityContext: POD_SECURITY,
        tolerations: executor.spec?.tolerations,
        containers: [
          {
            name,
            image: target.base,
            securityContext: CONTAINER_SECURITY,
            resources: { requests: { cpu: "1m", memory: "1Mi" } },
            ...container,
          },
        ],
        ...spec,
      },
    });

  test("is refused if it runs as root, or exceeds the quota", async () => {
    await expect(create("root", { securityContext: { runAsUser: 0 } })).rejects.toThrow(/PodSecurity "restricted/);
    const resources = { requests: { cpu: "60", memory: "1Mi" } };
    await expect(create("greedy", {}, { resources })).rejects.toThrow(/exceeded quota/);
  });

  test.each([
    ["lost", { nodeSelector: { "sparkyard.dev/group": "gpu" } }, /didn't match Pod's node affinity\/selector/],
    ["intolerant", { tolerations: [] }, /untolerated taint/],
  ])("that is %s stays Pending, and without the spark account is offered no credentials", async (name, spec, why) => {
    expect((await create(name, spec)).spec?.containers[0].env).toBeUndefined();
    const path = paths.pods(namespace, name);
    expect(await until(async () => (await kube.get<V1Pod>(path))?.status?.conditions?.[0].message)).toMatch(why);
    await kube.delete(path);
  });
});

test.each([
  ["spark", "pods.eks.amazonaws.com", 200],
  ["default", "pods.eks.amazonaws.com", 403],
  ["spark", "elsewhere", 403],
])("the credentials agent answers a token of %s for %s with %d", async (account, audience, status) => {
  const url = executor.spec?.containers[0].env?.find(({ name }) => name === "AWS_CONTAINER_CREDENTIALS_FULL_URI");
  const token = await exec("kubectl", ["create", "token", account, "-n", namespace, "--audience", audience]);
  const options = { ca: Buffer.from(caData, "base64"), headers: { Authorization: token.trim() } };
  const [response] = await once(get(String(url?.value), options), "response");
  expect(response.resume().statusCode).toBe(status);
});
