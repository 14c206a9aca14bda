/** The watcher, on written statuses. A queue in moto hears its topic. */
import { setTimeout as sleep } from "node:timers/promises";
import { CloudWatchClient, GetMetricStatisticsCommand } from "@aws-sdk/client-cloudwatch";
import { CreateBucketCommand, GetObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { inspectDeployed } from "../../cli/inspect";
import { historyOf, historyText } from "../../cli/inspect/history";
import { pastRunLines } from "../../cli/operate/past";
import { defineConfig } from "../../model/config";
import { environmentWithId } from "../../model/environment";
import { dayIn } from "../../model/job/dates";
import { lastCostKey } from "../../model/measurement";
import { previewBucketName } from "../../model/names";
import { nodePrices } from "../../model/sizing/share";
import { listObjects, readJson } from "../../runtime/clients/s3";
import { pathOf } from "../../runtime/runs/applications";
import { pastRunIds, pastRunKeys, readPastRun } from "../../runtime/runs/past-runs";
import { scheduledRun } from "../../runtime/runs/scheduled";
import { noteStop, stopRun } from "../../runtime/runs/stop";
import { RunReporter } from "../../runtime/watcher/reporter";
import { Watcher } from "../../runtime/watcher/watcher";
import { Application, tasks } from "../support/events";
import {
  addDriver,
  addNamespace,
  addPod,
  addTopic,
  alerts,
  alertsOf,
  aws,
  BUCKET,
  complete,
  create,
  fail,
  fresh,
  kube,
  LOST_DRIVER,
  MAIN,
  objectOf,
  ofFirstRelease,
  s3,
  setSchedule,
  setState,
  submit,
  until,
  writeResult,
} from "./support";

const GRACE_MS = 4000;
const DATED = { schedule: { cron: "0 0 29 2 *", timeZone: "Asia/Tokyo" }, params: { day: "{date}" } };
const settings = {
  name: "yard",
  ...aws,
  accountId: "123456789012",
  mainBucket: BUCKET,
  prices: nodePrices(defineConfig({ jobs: [] })),
};

let watcher: Watcher;

function restart() {
  watcher?.close();
  const reporter = new RunReporter(settings, () => {});
  // moto enforces no policy.
  const denied = Object.assign(new Error(), { name: "AccessDenied", $metadata: { httpStatusCode: 403 } });
  reporter.s3.middlewareStack.add(
    (next) => (call) => (call.input.Bucket === "closed" ? Promise.reject(denied) : next(call)),
  );
  watcher = new Watcher(kube, reporter, () => {}, GRACE_MS);
}

beforeAll(async () => {
  settings.topic = await addTopic("alerts");
  restart();
});
afterAll(() => watcher.close());

/** Makes passes until a job has a record, and its alert, if any, has gone. */
const recorded = (job, bucket = BUCKET) =>
  until(async () => {
    await watcher.pass();
    const [id] = await pastRunIds(s3, bucket, job);
    const run = id && (await readPastRun(s3, bucket, job, id));
    return run?.alert !== "due" && run;
  });

const logOf = async ({ job, id }, Bucket = BUCKET) =>
  (await s3.send(new GetObjectCommand({ Bucket, Key: pastRunKeys(job, id).log }))).Body.transformToString();

test("a completed run is recorded with its result, and alerts nobody", async () => {
  const { uri } = await complete(await submit("good"));
  expect(await recorded("good")).toMatchObject({ format: 1, state: "COMPLETED", cause: "", result: uri, tries: 1 });
  expect(await alertsOf("good")).toEqual([]);
});

test.each([
  ["this", objectOf("new", DATED)],
  ["the first", ofFirstRelease(objectOf("old", DATED), "--time-zone", "Asia/Tokyo")],
])("a failed run of a schedule that %s release made alerts with its cause, log and date", async (_, object) => {
  const job = object.metadata.labels["sparkyard.dev/job"];
  await fail(await create(scheduledRun(await create(object), new Date())), "no column price");
  const run = await recorded(job);
  const date = dayIn("Asia/Tokyo", new Date(run.submittedAt));
  expect(run).toMatchObject({ state: "FAILED", cause: "no column price", date, alert: "sent" });
  expect(await logOf(run)).toBe("about to fail\n");
  const [{ Subject, Message }] = await alertsOf(job);
  expect(Subject).toBe(`yard: job ${job} failed`);
  expect(Message).toMatch(/\n\nno column price\ndriver \S+: Error: exit code 1\n\n/);
  expect(Message).toContain(
    `sparkyard logs ${job} --run ${run.id}\nTo repeat it: sparkyard rerun ${job} --date ${date}`,
  );
});

test("a run that someone deletes alerts, and its log outlives it", async () => {
  const app = await submit("deleted");
  const driver = await addDriver(app);
  driver.print("half way");
  await setState(app, "RUNNING");
  await watcher.pass();
  await sleep(1500);
  await kube.delete(pathOf(app));
  await driver.exit(143);
  const run = await recorded("deleted");
  expect([run.state, await logOf(run)]).toEqual(["DELETED", "half way\n"]);
  expect(await alertsOf("deleted")).toMatchObject([{ Subject: "yard: job deleted had a run deleted" }]);
});

test("a run that a rerun or a deploy replaces does not, though the deploy says so only afterwards", async () => {
  const [rerun, deployed] = [await submit("rerun"), await submit("deployed")];
  const stop = { reason: "Replaced", message: "It made way." };
  await watcher.pass();
  await stopRun(kube, rerun, stop);
  await kube.delete(pathOf(deployed));
  await watcher.pass();
  await sleep(GRACE_MS / 4);
  await noteStop(kube, { ...deployed.metadata, job: "deployed" }, stop);
  for (const job of ["rerun", "deployed"]) {
    expect(await recorded(job)).toMatchObject({ state: "DELETED", cause: stop.message });
    expect(await alertsOf(job)).toEqual([]);
  }
});

test("a run of the first release is held to its deadline", async () => {
  const app = await create(ofFirstRelease(objectOf("slow", { deadlineMinutes: 0.05 })));
  expect(await recorded("slow")).toMatchObject({ state: "OVERDUE", cause: expect.stringContaining("of 0.05.") });
  expect(await fresh(app)).toBeUndefined();
  expect(await alertsOf("slow")).toMatchObject([{ Subject: "yard: job slow was stopped at its deadline" }]);
});

test.each(["SUBMISSION_FAILED", "FAILED"])(
  "a driver that the operator has lost is handed back in %s",
  async (state) => {
    const job = `lost-${state.length}`;
    const app = await submit(job);
    await addDriver(app);
    await setState(app, state, LOST_DRIVER);
    await watcher.pass();
    expect((await fresh(app)).status).toEqual({
      applicationState: { state: "SUBMITTED" },
      driverInfo: {},
      submissionID: "first",
      executionAttempts: 1,
    });
    expect(await pastRunIds(s3, BUCKET, job)).toEqual([]);
  },
);

test("a run that a schedule owes is missed", async () => {
  const nextRun = new Date(Date.now() - 180_000).toISOString().replace(/\.\d+/, "");
  await setSchedule(await submit("owing", DATED), { scheduleState: "Scheduled", nextRun });
  expect(await recorded("owing")).toMatchObject({ state: "MISSED", date: dayIn("Asia/Tokyo", new Date(nextRun)) });
  expect(await alertsOf("owing")).toMatchObject([{ Message: expect.stringContaining("operator did not start it") }]);
});

test("a schedule that the operator comes to refuse alerts", async () => {
  await setSchedule(await submit("refused", DATED), { scheduleState: "FailedValidation", reason: "Invalid timezone" });
  expect(await recorded("refused")).toMatchObject({ state: "REFUSED" });
  expect(await alertsOf("refused")).toMatchObject([
    { Subject: "yard: job refused has a refused schedule", Message: expect.stringContaining("Invalid timezone") },
  ]);
});

describe("in a team's own namespace", () => {
  beforeAll(async () => {
    await Promise.all([addNamespace("team", "team"), addNamespace("unlabelled")]);
    await s3.send(new CreateBucketCommand({ Bucket: "open" }));
  });

  test("a run is recorded in the job's own bucket, and one in a namespace with no label is left alone", async () => {
    await fail(await submit("stranger", {}, { namespace: "unlabelled", bucket: "open" }), "oops");
    await fail(await submit("churn", {}, { namespace: "team", bucket: "open" }), "oops");
    const run = await recorded("churn", "open");
    expect(await logOf(run, "open")).toBe("about to fail\n");
    const [{ Message }] = await alertsOf("churn");
    expect(Message).toMatch(new RegExp(`namespace team.*Log: s3://open/sparkyard/runs/churn/${run.id}.log`, "s"));
    expect(await pastRunIds(s3, "open", "stranger")).toEqual([]);
  });

  test("where that bucket is closed or gone, deadlines and alerts still hold", async () => {
    await submit("shy", { deadlineMinutes: 0.001 }, { namespace: "team", bucket: "absent" });
    await fail(await submit("coy", {}, { namespace: "team", bucket: "closed" }), "oops");
    expect(await recorded("team.shy")).toMatchObject({ job: "shy", state: "OVERDUE", alert: "sent" });
    await recorded("team.coy");
    expect(await listObjects(s3, BUCKET, "sparkyard/runs/team.coy/")).toHaveLength(1);
    expect(await alertsOf("coy")).toMatchObject([{ Message: expect.stringContaining("Log: not kept") }]);
  });
});

test("a preview's run goes to the preview's bucket, whatever its object says, and alerts nobody", async () => {
  const Bucket = previewBucketName(settings, "pv-1", settings.accountId);
  await s3.send(new CreateBucketCommand({ Bucket }));
  await addNamespace("spark-pv-1", "pv-1");
  await fail(await submit("draft", {}, { namespace: "spark-pv-1", bucket: BUCKET }), "oops");
  expect(await recorded("draft", Bucket)).toMatchObject({ state: "FAILED" });
  expect([await pastRunIds(s3, BUCKET, "draft"), await alertsOf("draft")]).toEqual([[], []]);
});

test("a team's run goes to its route's bucket and topic, whatever its object says", async () => {
  await s3.send(new CreateBucketCommand({ Bucket: "ml-staging" }));
  const env = environmentWithId("staging", "staging", { name: "ml", cluster: {} });
  settings.routes = [{ project: "ml", env, bucket: "ml-staging", topic: await addTopic("ml") }];
  await addNamespace(env.namespace, env.id);
  await fail(await submit("routed", {}, { namespace: env.namespace, bucket: BUCKET }), "oops");
  await recorded("routed", "ml-staging");
  expect(await pastRunIds(s3, BUCKET, "routed")).toEqual([]);
  expect(await alertsOf("routed")).toMatchObject([
    {
      TopicArn: settings.routes[0].topic,
      Subject: "ml: job routed failed",
      Message: expect.stringContaining("SPARKYARD_ENV=staging sparkyard logs routed"),
    },
  ]);
});

test("a restart repeats no alert, and reports what ended meanwhile", async () => {
  const before = [...(await alerts())];
  watcher.close();
  await fail(await submit("meanwhile", {}, { namespace: MAIN }), "oops");
  restart();
  await recorded("meanwhile");
  await sleep(2000);
  expect((await alerts()).slice(before.length)).toMatchObject([{ Subject: "yard: job meanwhile failed" }]);
});

describe("measurements", () => {
  const deployed = (name) => {
    const config = defineConfig({ jobs: [{ name, program: "job.py" }] });
    return [{ s3, bucket: BUCKET, config }, config.jobs[0]];
  };

  test("a run's time, cost and metrics reach its record, status, history, CloudWatch and inspect", async () => {
    const app = await submit("measured");
    const { message } = await writeResult(app, { seconds: 3000, startedAt: app.metadata.creationTimestamp });
    await (await addDriver(app)).exit(0, `${message}\nmetrics: {"rmse":3.5}`);
    const Body = new Application().stage(tasks(40, { seconds: 140, gcSeconds: 70 })).end();
    await s3.send(
      new PutObjectCommand({ Bucket: BUCKET, Key: "sparkyard/event-logs/eventlog_v2_spark-7/events_1_spark-7", Body }),
    );
    expect(await historyOf(...deployed("measured"), 5)).toMatchObject([{ id: "latest", state: "COMPLETED" }]);
    const terminationTime = new Date(Date.parse(app.metadata.creationTimestamp) + 3600_000).toISOString();
    await kube.patchStatus(pathOf(app), {
      driverInfo: {},
      applicationState: { state: "COMPLETED" },
      terminationTime,
      sparkApplicationId: "spark-7",
    });

    const run = await recorded("measured");
    expect(pastRunLines(run)).toEqual([`${run.id} COMPLETED (60 min, about $0.16)`]);
    expect(historyText(await historyOf(...deployed("measured"), 5))).toMatch(
      /rmse\n +\S+ +COMPLETED +60 min +\$0.16 +3.5\n/,
    );
    const { usd } = run.measured;
    expect(await readJson(s3, `s3://${BUCKET}/${lastCostKey("measured")}`)).toEqual({
      result: run.result,
      seconds: 3600,
      usd,
    });
    expect(await inspectDeployed(...deployed("measured"))).toMatchObject({
      seconds: 3600,
      usd,
      time: { working: 2999 },
      findings: [{ kind: "gc" }],
    });
    await expect(inspectDeployed(...deployed("measured"), "20200101")).rejects.toThrow("has no run 20200101");

    const Dimensions = Object.entries({ Project: "yard", Namespace: MAIN, Job: "measured" }).map(([Name, Value]) => ({
      Name,
      Value,
    }));
    const span = { StartTime: new Date(Date.now() - 3600_000), EndTime: new Date(Date.now() + 3600_000), Period: 7200 };
    for (const [MetricName, Sum] of Object.entries({ RunSeconds: 3600, RunDollars: usd, RunFailed: 0 })) {
      const query = new GetMetricStatisticsCommand({
        Namespace: "Sparkyard",
        MetricName,
        Dimensions,
        Statistics: ["Sum"],
        ...span,
      });
      expect(await until(async () => (await new CloudWatchClient(aws).send(query)).Datapoints[0])).toMatchObject({
        Sum,
      });
    }
  });

  test("a run that fails a check has failed, says why, and keeps its metrics", async () => {
    const app = await submit("checked");
    await (await addDriver(app)).exit(0, 'check failed: rmse is 9\nmetrics: {"rmse":9}');
    await setState(app, "COMPLETED");
    const expected = {
      state: "FAILED",
      cause: "check failed: rmse is 9",
      result: null,
      measured: { metrics: { rmse: 9 } },
    };
    expect(await recorded("checked")).toMatchObject({ ...expected, alert: "sent" });
    expect((await fresh(app)).status.applicationState).toEqual({ state: "FAILED", errorMessage: expected.cause });
  });

  test("the end of a failed executor's log is kept, unless it may hold a secret", async () => {
    const app = await submit("executors");
    const secret = { env: [{ name: "KEY", valueFrom: { secretKeyRef: { name: "run", key: "KEY" } } }] };
    for (const [name, code, more] of [
      ["good", 0],
      ["full", 52],
      ["secret", 1, secret],
    ]) {
      const executor = await addPod(app, "executor", name, "Running", more);
      executor.print(`printed by ${name}`);
      await executor.exit(code);
    }
    await (await addPod(app, "executor", "unread")).exit(1, "from the kubelet");
    await fail(app, "lost");
    const log = await logOf(await recorded("executors"));
    expect(log.match(/printed by \w+/g)).toEqual(["printed by full"]);
    expect(log).toContain("[the log of executor unread ends:]\nfrom the kubelet\n");
    expect((await inspectDeployed(...deployed("executors"))).suggested.executors.memory).toBe("4g");
  });
});
