/** A real API server and moto, with no operator and no Spark: the tests write each status, pod, log and result. */
import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, PutObjectCommand, type S3Client } from "@aws-sdk/client-s3";
import { CreateTopicCommand, SNSClient, SubscribeCommand } from "@aws-sdk/client-sns";
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { parse } from "yaml";
import { defineJob } from "../../model/job";
import { isDated } from "../../model/job/dates";
import { applicationSpec } from "../../model/spark/manifest";
import { applicationObject } from "../../model/spark/object";
import { type Connection, type Kube, paths } from "../../runtime/clients/kube";
import { s3Client } from "../../runtime/clients/s3";
import { pathOf } from "../../runtime/runs/applications";
import { startAws } from "../../sandbox/aws";
import { writeCharts } from "../../sandbox/charts";
import { type ControlPlane, startControlPlane } from "../../sandbox/kubernetes";
import { serveEndpoints } from "../../sandbox/operator/host/endpoints";
import { HOST_NODE, registerNode } from "../../sandbox/operator/host/node";

export const aws = { region: "us-east-1" };
export const BUCKET = "main-bucket";
export const MAIN = "spark-main";
export const LOST_DRIVER = "failed to submit spark application: failed to run spark-submit: driver pod already exist";

export const dir = mkdtempSync(join(tmpdir(), "sparkyard-runs-"));
export let plane: ControlPlane;
export let kube: Kube;
export let cluster: Connection;
export let s3: S3Client;

const logs = new Map();
const running = [];

jest.setTimeout(120_000);

beforeAll(async () => {
  const moto = await startAws({ dir, cluster: { server: "", caData: "" } });
  running.push(moto);
  const control = await startControlPlane({ dir });
  running.unshift(control);
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: moto.endpoint,
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  });
  [plane, kube, s3] = [control, control.kube, s3Client(aws)];
  cluster = { server: plane.server, caData: plane.caData, auth: { token: plane.token } };
  const node = await serveEndpoints(plane.tls, (_, pod) => ({ log: logs.get(pod) }));
  running.unshift({ stop: node.close });
  await registerNode(kube, node.port);
  const crds = writeCharts(dir);
  for (const file of readdirSync(crds))
    await kube.create(
      "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
      parse(readFileSync(join(crds, file), "utf8")),
    );
  await s3.send(new CreateBucketCommand({ Bucket: BUCKET }));
  await addNamespace(MAIN, "main");
  await until(async () => (await kube.get(paths.applications())) && kube.get(paths.scheduledApplications()));
}, 300_000);

afterAll(async () => {
  for (const part of running) await part.stop();
  rmSync(dir, { recursive: true, force: true });
});

export async function until(check) {
  for (const end = Date.now() + 60_000; Date.now() < end; await sleep(100)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`Never true: ${check}`);
}

export async function addNamespace(name: string, environment?: string) {
  await kube.create(paths.namespaces, { metadata: { name, labels: { "sparkyard.dev/environment": environment } } });
  await until(() => kube.get(`${paths.namespaces}/${name}/serviceaccounts/default`));
}

let QueueUrl: string;
const received = [];

/** A topic whose messages `alerts` gives. */
export async function addTopic(Name: string) {
  const sns = new SNSClient(aws);
  QueueUrl ??= (await new SQSClient(aws).send(new CreateQueueCommand({ QueueName: "on-call" }))).QueueUrl;
  const { TopicArn } = await sns.send(new CreateTopicCommand({ Name }));
  const Endpoint = `arn:aws:sqs:${aws.region}:123456789012:on-call`;
  await sns.send(new SubscribeCommand({ TopicArn, Protocol: "sqs", Endpoint }));
  return TopicArn;
}

export async function alerts() {
  const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 600 });
  for (const { Body } of (await new SQSClient(aws).send(receive)).Messages ?? []) received.push(JSON.parse(Body));
  return received;
}
export const alertsOf = async (job) => (await alerts()).filter(({ Subject }) => Subject.includes(` job ${job} `));

export const put = (Key: string, content = {}) =>
  s3.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body: JSON.stringify(content) }));

/** A job's object, as a deploy builds it. */
export function objectOf(job: string, props = {}, { namespace = MAIN, bucket = BUCKET, ...identity } = {}) {
  const defined = defineJob({ name: job, program: "job.py", ...props });
  const output = `s3://${bucket}/${job}`;
  const places = { launcher: `s3a://${bucket}/launch.py`, bundle: "b", inputs: {}, output, fingerprint: "f1" };
  const spec = applicationSpec(defined, { ...places, cluster: { image: "example.test/spark:1", ...aws } });
  const { deadlineMinutes } = defined;
  const timeZone = isDated(defined) ? defined.schedule.timeZone : undefined;
  return applicationObject(defined, spec, {
    name: `${job}-1`,
    namespace,
    run: "f1",
    settings: { format: 1, job, bucket, output, deadlineMinutes, timeZone },
    ...identity,
  });
}

export const create = (object) => kube.create(pathOf(object).replace(/\/[^/]+$/, ""), object);
export const submit = (job: string, props?, identity?) => create(objectOf(job, props, identity));
export const fresh = (object) => kube.get(pathOf(object));

export const setState = (app, state: string, errorMessage?: string) =>
  kube.patchStatus(pathOf(app), { driverInfo: {}, applicationState: { state, errorMessage } });

export const setSchedule = (schedule, status) => kube.patchStatus(pathOf(schedule), status);

/** Gives a run a driver, whose log the test goes on to write. */
export const addDriver = (app, phase = "Running") => addPod(app, "driver", `${app.metadata.name}-driver`, phase);

export async function addPod(app, role: string, name: string, phase = "Running", more = {}) {
  const { name: run, namespace, uid, labels } = app.metadata;
  const log = { lines: [], open: true, read() {} };
  logs.set(name, log);
  const own = { "spark-role": role, "sparkoperator.k8s.io/app-name": run };
  const pod = await kube.create(paths.pods(namespace), {
    metadata: {
      name,
      labels: { ...labels, ...own, "sparkoperator.k8s.io/submission-id": "first" },
      ownerReferences: [{ apiVersion: app.apiVersion, kind: app.kind, name: run, uid }],
    },
    spec: {
      nodeName: HOST_NODE,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: `spark-kubernetes-${role}`, image: "spark", ...more }],
    },
  });
  const path = paths.pods(namespace, name);
  await kube.patchStatus(path, { phase });
  return {
    pod,
    path,
    print: (...lines: string[]) => log.lines.push(...lines.map((line) => ({ time: new Date(), text: `${line}\n` }))),
    async exit(exitCode: number, message?: string, status = {}) {
      log.open = false;
      const container = {
        name: `spark-kubernetes-${role}`,
        image: "spark",
        imageID: "",
        ready: false,
        restartCount: 0,
      };
      const containerStatuses = [{ ...container, state: { terminated: { exitCode, message } } }];
      await kube.patchStatus(path, { phase: exitCode === 0 ? "Succeeded" : "Failed", containerStatuses, ...status });
    },
  };
}

/** Does what the launcher does with a good try, and gives its last message. */
export async function writeResult(app, { under = "", record = "_run.json", ...changes } = {}) {
  const { "sparkyard.dev/job": job, "sparkyard.dev/run": run } = app.metadata.labels;
  const folder = `20270101T000000Z-${randomBytes(4).toString("hex")}`;
  const content = { format: 1, job, run, samples: [], finishedAt: new Date().toISOString(), seconds: 2, ...changes };
  await put(`${job}/${under}${folder}/${record}`, content);
  await put(`${job}/${under}latest.json`, { ...content, folder });
  const key = `${job}/${under}${folder}/`;
  return { record: key + record, uri: `s3://${BUCKET}/${key}`, message: `result: s3a://${BUCKET}/${key}` };
}

/** Takes a run to its end, with a result. */
export async function complete(app, options?) {
  const result = await writeResult(app, options);
  await (await addDriver(app)).exit(0, result.message);
  await setState(app, "COMPLETED");
  return result;
}

export async function fail(app, message: string) {
  const driver = await addDriver(app);
  driver.print("about to fail");
  await driver.exit(1, message);
  await setState(app, "FAILED", "driver container failed with ExitCode: 1, Reason: Error");
}

/** An object as the first release made it: with no annotation, and its settings among the launcher's arguments. */
export function ofFirstRelease(object, ...more: string[]) {
  const job = object.metadata.labels["sparkyard.dev/job"];
  const spec = object.spec.template ?? object.spec;
  spec.driver.annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  spec.arguments = ["b", "--job", job, "--output", `s3a://${BUCKET}/${job}`, "--run", "f1", "--keep", "10", ...more];
  return object;
}

/** Has a webhook that nothing serves guard one job's runs, for as long as `work` takes. */
export async function withWebhookDown(job: string, work: () => Promise<unknown>) {
  const path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  const webhook = {
    name: "down.example.test",
    clientConfig: { service: { namespace: MAIN, name: "absent" } },
    objectSelector: { matchLabels: { "sparkyard.dev/job": job } },
    rules: [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["sparkapplications"], operations: ["CREATE"] }],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  await kube.create(path, { metadata: { name: job }, webhooks: [webhook] });
  await until(() => kube.rehearse(paths.applications(MAIN), objectOf(job)).catch(Boolean));
  await work().finally(() => kube.delete(`${path}/${job}`));
}
