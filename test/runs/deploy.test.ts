/** The probe, the steps and the commands, on written statuses. */

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeleteObjectCommand } from "@aws-sdk/client-s3";
import { rerunJob } from "../../cli/operate/rerun";
import { jobStatuses } from "../../cli/operate/status";
import { statusText } from "../../cli/operate/status-text";
import { submissionOf } from "../../cli/operate/submission";
import { defineJob } from "../../model/job";
import { grantsOf } from "../../model/job/locations";
import { dateOf, settingsOf } from "../../model/spark/object";
import { connect, paths } from "../../runtime/clients/kube";
import { listObjects } from "../../runtime/clients/s3";
import { probe } from "../../runtime/deploy/probes/job";
import { probe as spareScheduledRuns } from "../../runtime/deploy/probes/scheduled-runs";
import { sourcesOf } from "../../runtime/deploy/sources/declared";
import { step as stage } from "../../runtime/deploy/steps/stage";
import { claimUploads, tidy } from "../../runtime/deploy/steps/tidy";
import { pathOf } from "../../runtime/runs/applications";
import { whyPending } from "../../runtime/runs/diagnosis";
import { DriverLog } from "../../runtime/runs/driver-log";
import { outcome } from "../../runtime/runs/outcome";
import { scheduledRun } from "../../runtime/runs/scheduled";
import { waitForRun, waitForSchedule } from "../../runtime/runs/wait";
import {
  addDriver,
  aws,
  BUCKET,
  cluster,
  complete,
  create,
  dir,
  fail,
  fresh,
  kube,
  LOST_DRIVER,
  MAIN,
  objectOf,
  ofFirstRelease,
  plane,
  put,
  s3,
  setSchedule,
  setState,
  submit,
  until,
  withWebhookDown,
  writeResult,
} from "./support";

const program = join(dir, "job.py");
writeFileSync(program, "pass\n");
const YEARLY = { schedule: { cron: "0 0 29 2 *" } };
const remove = (Key) => s3.send(new DeleteObjectCommand({ Bucket: BUCKET, Key }));

let said: string[];
beforeEach(() => {
  said = [];
  jest.spyOn(console, "log").mockImplementation((line) => said.push(line));
});
const hear = (text) => until(() => said.some((line) => line.includes(text)));

function request(name, props = {}) {
  const job = defineJob({ name, program, ...props });
  const definition = [JSON.stringify([job.params, job.schedule])];
  const limits = [job.keepRuns, job.retries, job.deadlineMinutes];
  return { aws, cluster, namespace: MAIN, bucket: BUCKET, sources: sourcesOf(job), definition, limits };
}
const plan = (name, props?) => probe(request(name, props));

/** What Terraform does, up to the wait. */
async function deploy(job, props?) {
  const answers = await plan(job, props);
  const { name, fingerprint: run, revision, existing } = answers;
  const object = objectOf(job, props, { name, run, revision });
  await stage({ ...request(job, props), ...answers, object });
  return existing ? fresh(object) : create(object);
}

const wait = ({ metadata }, client = kube) =>
  waitForRun(client, s3, { ...metadata, job: metadata.labels["sparkyard.dev/job"] });
const opened = async (name) => ({
  deployed: { s3, bucket: BUCKET, env: { name: "main", namespace: MAIN } },
  kube,
  job: defineJob({ name, program }),
  ...(await submissionOf(kube, MAIN, name)),
});
async function status(name) {
  const { deployed, job } = await opened(name);
  return (await jobStatuses(deployed, kube, [job], 0))[0];
}

const FORBIDDEN = 'pods "a-driver" is forbidden: exceeded quota: sparkyard';
const REFUSED = `failed to submit spark application: failed to run spark-submit: WARN NativeCodeLoader: Unable to load
Exception in thread "main" io.fabric8.kubernetes.client.KubernetesClientException: Failure executing: POST at: https://10.0.0.1:443/api/v1/namespaces/n/pods. Message: ${FORBIDDEN}. Received status: Status(apiVersion=v1, code=403).
${"\tat io.fabric8.kubernetes.client.dsl.internal.OperationSupport.waitForResult(OperationSupport.java:507)\n".repeat(90)}`;

const exits = (state, code, message?, podStatus?) => async (app) => {
  await (await addDriver(app)).exit(code, message, podStatus);
  await setState(app, state);
};
const withResult = (state, code, errorMessage?) => async (app) => {
  await (await addDriver(app)).exit(code, `${(await writeResult(app)).message}\nmetrics: {"rmse":1}`);
  await setState(app, state, errorMessage);
};
const driverless =
  (changes, state = "COMPLETED") =>
  async (app) => {
    await writeResult(app, changes);
    await setState(app, state);
  };

test.each(
  [
    ["completed", complete, undefined],
    ["completed, with the first release's run.json", (app) => complete(app, { record: "run.json" }), undefined],
    ["completed, and its node has gone", driverless({}), undefined],
    ["called failed, but its result is there and its node has gone", driverless({}, "FAILED"), undefined],
    ["killed after it recorded its result", withResult("FAILED", 137), undefined],
    ["completed, though the operator lost its driver", withResult("FAILED", 0, LOST_DRIVER), undefined],
    ["failed", (app) => fail(app, "no column price"), /^no column price$/],
    [
      "refused",
      (app) => setState(app, "FAILED", REFUSED),
      new RegExp(`^The driver could not be submitted: ${FORBIDDEN}$`),
    ],
    [
      "stopped by its node",
      exits("FAILED", 143, "", { reason: "DeadlineExceeded" }),
      /^It was stopped at its deadline/,
    ],
    ["ended by os._exit(0)", exits("COMPLETED", 0), /without recording a result/],
    ["ended with status 0 and a complaint", exits("COMPLETED", 0, "check failed\nmetrics: {}"), /^check failed$/],
    ["preceded by an earlier result", driverless({ finishedAt: "2020-01-01T00:00:00Z" }), /left no result/],
    ["followed by another's result", driverless({ run: "other" }), /left no result/],
    ["deleted, though latest.json remains", async (app) => remove((await complete(app)).record), /has been deleted/],
  ].map((row, i) => [...row, `case-${i}`]),
)("the probe, the waiter and status agree on a run that is %s", async (_, play, cause, job) => {
  const app = await deploy(job);
  const { name } = app.metadata;
  await play(app);
  const [next, shown, failure] = await Promise.all([plan(job), status(job), wait(app).catch(({ message }) => message)]);
  if (cause) {
    expect([next.existing, next.name === name]).toEqual(["", false]);
    expect(shown).toMatchObject({ state: "FAILED", reasons: [expect.stringMatching(cause)] });
    expect(failure).toBe(`Job ${job} failed: ${shown.reasons[0]}`);
  } else {
    expect(next).toMatchObject({
      existing: name,
      trigger: name,
      revision: app.metadata.labels["sparkyard.dev/revision"],
    });
    expect(shown).toMatchObject({ state: "COMPLETED", reasons: [] });
    expect(said).toEqual([`${job}: completed in 2 s: ${shown.result.uri}`]);
  }
});

describe("a deploy", () => {
  test("waits again for a run that goes on, even one that the operator has lost and calls failed", async () => {
    const app = await deploy("going");
    await addDriver(app);
    for (const [state, message] of [["RUNNING"], ["SUBMISSION_FAILED", LOST_DRIVER], ["FAILED", LOST_DRIVER]]) {
      await setState(app, state, message);
      const [first, second] = await Promise.all([plan("going"), plan("going")]);
      expect([first.existing, first.replaces]).toEqual([app.metadata.name, ""]);
      expect(first.trigger).not.toBe(second.trigger);
      expect(await status("going")).toMatchObject({ state: "RUNNING", reasons: [] });
    }
  });

  test("replaces a run that is overdue or has changed, and says that it meant to", async () => {
    const late = await deploy("late", { deadlineMinutes: 0.0001 });
    expect(await plan("late", { deadlineMinutes: 0.0001 })).toMatchObject({
      existing: "",
      replaces: late.metadata.uid,
    });

    const app = await deploy("edited");
    const changed = { params: { edition: 2 } };
    const answers = await plan("edited", changed);
    await kube.delete(pathOf(app));
    expect(await outcome(kube, app, { isGone: true })).not.toHaveProperty("wasReplaced");
    await stage({ ...request("edited", changed), ...answers, object: objectOf("edited", changed) });
    expect(await outcome(kube, app, { isGone: true })).toMatchObject({ state: "DELETED", wasReplaced: true });
  });

  test("leaves a run's spec alone when only limits change, and a rerun gets the new ones", async () => {
    const app = await deploy("limited");
    const limits = { keepRuns: 3, retries: 4, deadlineMinutes: 0.0001 };
    const kept = await deploy("limited", limits);
    expect(kept.metadata).toMatchObject({ uid: app.metadata.uid, generation: 1 });
    expect((await plan("limited", limits)).revision).toBe(kept.metadata.labels["sparkyard.dev/revision"]);
    await driverless({})(app);
    const again = await rerunJob(await opened("limited"));
    expect([again.spec.restartPolicy.onFailureRetries, settingsOf(again).deadlineMinutes]).toEqual([4, 0.0001]);
    expect(settingsOf(again)).not.toHaveProperty("nextSpec");
  });

  test.each([
    ["due", "2020-02-29T00:00:00Z", /^2020-02-29T00:00:00Z$/],
    ["not due", "2096-02-29T00:00:00Z", /-01-01T00:00:00Z$/],
  ])("edits a schedule that is %s in place, and its run goes on", async (when, nextRun, expected) => {
    const job = when.replace(" ", "-");
    const schedule = await deploy(job, { ...YEARLY, env: { OLD: "1" } });
    await setSchedule(schedule, { scheduleState: "Scheduled", nextRun });
    const run = await create(scheduledRun(schedule, new Date()));
    const changed = { schedule: { cron: "0 0 1 1 *" }, params: { edition: 2 } };
    const edited = await deploy(job, changed);
    expect(edited.metadata.uid).toBe(schedule.metadata.uid);
    expect(edited.spec).toEqual(objectOf(job, changed).spec);
    expect(edited.status).toEqual({ nextRun: expect.stringMatching(expected) });
    expect(await fresh(run)).toEqual(run);

    await setSchedule(schedule, { scheduleState: "Scheduled" });
    expect((await plan(job, changed)).trigger).toBe(edited.metadata.labels["sparkyard.dev/revision"]);
    expect((await plan(job)).problem).toContain(`would stop the run ${run.metadata.name}`);
  });

  test("fails on a schedule that the operator refuses, and the next has it judged again", async () => {
    const schedule = await deploy("refused", YEARLY);
    const awaited = { ...schedule.metadata, job: "refused" };
    const failure = waitForSchedule(kube, awaited).catch(({ message }) => message);
    await setSchedule(schedule, { scheduleState: "FailedValidation", reason: "Invalid timezone" });
    expect(await failure).toBe("Job refused will not run. The operator refused the schedule: Invalid timezone");
    expect(await status("refused")).toMatchObject({ state: "FAILED", schedule: { nextFiring: null } });
    expect((await deploy("refused", YEARLY)).status ?? {}).toEqual({});
    await setSchedule(schedule, { scheduleState: "Scheduled", nextRun: "2096-02-29T00:00:00Z" });
    await waitForSchedule(kube, awaited);
    expect(said).toEqual(["refused: scheduled; the next run is due at 2096-02-29T00:00:00Z"]);
  });

  test("leaves a schedule as it is if the cluster would not take its runs", async () => {
    const schedule = await deploy("unwelcome", YEARLY);
    await withWebhookDown("unwelcome", () =>
      expect(deploy("unwelcome", { ...YEARLY, retries: 5 })).rejects.toThrow(/would not run.*failed calling webhook/),
    );
    expect(await fresh(schedule)).toEqual(schedule);
  });
});

describe("the waiter", () => {
  test("shows each line of progress once, through a restart of the API server", async () => {
    const app = await submit("chatty");
    const driver = await addDriver(app);
    await setState(app, "RUNNING");
    const waiting = wait(app);
    driver.print("noise", "progress: one");
    await hear("chatty: one");
    const outage = join(dir, "kubernetes/outage");
    writeFileSync(outage, "");
    await hear("waiting for the Kubernetes API").finally(() => rmSync(outage));
    await hear("answers again");
    driver.print("progress: two");
    await hear("chatty: two");
    await driver.exit(0, (await writeResult(app)).message);
    await setState(app, "COMPLETED");
    await waiting;
    expect(said.filter((line) => /one$|two$|noise/.test(line))).toEqual(["chatty: one", "chatty: two"]);
  });

  test("fails when its run is deleted", async () => {
    const app = await submit("doomed");
    const failure = wait(app).catch(({ message }) => message);
    await hear("doomed: NEW");
    await kube.delete(pathOf(app));
    expect(await failure).toBe("Job doomed failed: Its SparkApplication doomed-1 was deleted before it ended.");
  });

  test("stops a run at its deadline with what held it up, but not a pod's first failed mounts", async () => {
    const app = await submit("stuck", { deadlineMinutes: 0.0001 });
    const { pod } = await addDriver(app, "Pending");
    await setState(app, "SUBMITTED");
    const warn = (message, seconds) =>
      kube.create(paths.events(MAIN), {
        metadata: { generateName: "mount." },
        involvedObject: { kind: "Pod", namespace: MAIN, uid: pod.metadata.uid },
        ...{ type: "Warning", reason: "FailedMount", message, lastTimestamp: new Date(Date.now() + seconds * 1000) },
      });
    await warn('configmap "spark-drv-1-conf-map" not found', 1);
    await warn('secret "token" not found', 64);
    const cause = /past its deadlineMinutes of 0.0001\.\ndriver is Pending: FailedMount: secret "token" not found$/;
    await expect(wait(app)).rejects.toThrow(cause);
    expect(await fresh(app)).toBeUndefined();
    expect(await status("stuck")).toMatchObject({ state: "FAILED", reasons: [expect.stringMatching(cause)] });
  });

  test("says why a driver gets no executors", async () => {
    const app = await submit("alone");
    const driver = await addDriver(app);
    const running = await setState(app, "RUNNING");
    expect(await whyPending(kube, running)).toEqual([]);
    driver.print(...REFUSED.split("\n"));
    expect(await whyPending(kube, running)).toEqual([
      "The driver cannot create executors: it is forbidden: exceeded quota: sparkyard",
    ]);
  });
});

describe("a token from a command", () => {
  /** A client whose command gives these answers in turn, and fails for a null. */
  function asking(name, tokens) {
    const calls = join(dir, `${name}.calls`);
    writeFileSync(calls, "");
    const script = `const [, calls, tokens] = process.argv;
fs.appendFileSync(calls, ".");
const token = JSON.parse(tokens)[fs.readFileSync(calls).length - 1];
if (!token) process.exit(1);
console.log(JSON.stringify({ status: { token, expirationTimestamp: "2096-01-01T00:00:00Z" } }));`;
    const exec = { command: process.execPath, args: ["-e", script, calls, JSON.stringify(tokens)] };
    return { client: connect({ ...cluster, auth: { exec } }), calls: () => readFileSync(calls).length };
  }

  test("is fetched once for many requests, and once more when the server refuses it", async () => {
    const { client, calls } = asking("shared", ["revoked", plane.token]);
    await Promise.all(Array.from({ length: 30 }, () => client.list(paths.pods(MAIN))));
    expect(calls()).toBe(2);
  });

  test("that cannot be had once ends no wait", async () => {
    const app = await submit("patient");
    await complete(app);
    await wait(app, asking("flaky", [null, plane.token]).client);
    expect(said.at(-1)).toContain("patient: completed");
  });
});

test("the log reader follows a run through a retry, and ends with it", async () => {
  const app = await submit("twice");
  const first = await addDriver(app);
  first.print("a", "b", "b");
  const read = [];
  const reading = (async () => {
    for await (const line of new DriverLog(kube, app, (note) => read.push(note), 2).follow()) read.push(line);
  })();
  await until(() => read.length === 2);
  await first.exit(1);
  await kube.delete(first.path);
  await kube.patchStatus(pathOf(app), { driverInfo: {}, executionAttempts: 2 });
  const second = await addDriver(app);
  second.print("c", "d", "e");
  await second.exit(0);
  await setState(app, "COMPLETED");
  await reading;
  expect(read).toEqual(["b\n", "b\n", "try 2:", "c\n", "d\n", "e\n"]);
});

describe("rerun", () => {
  test("deletes nothing while the cluster would not take the new run", async () => {
    const app = await submit("precious");
    await complete(app);
    await withWebhookDown("precious", async () =>
      expect(rerunJob(await opened("precious"))).rejects.toThrow(/nothing was changed.*failed calling webhook/),
    );
    expect((await fresh(app)).metadata.uid).toBe(app.metadata.uid);
  });

  test("stops a run only by force, and says that it meant to", async () => {
    const app = await submit("busy");
    await expect(rerunJob(await opened("busy"))).rejects.toThrow("busy is still NEW");
    expect((await rerunJob(await opened("busy"), { force: true })).metadata.name).toBe("busy-1");
    expect(await outcome(kube, app, { isGone: true })).toMatchObject({ wasReplaced: true });
    await expect(rerunJob(await opened("busy"), { date: "2026-01-01" })).rejects.toThrow("takes no --date");
    await expect(rerunJob(await opened("nowhere"))).rejects.toThrow("nowhere is not in the cluster");
  });

  const dated = { schedule: { cron: "0 0 29 2 *", timeZone: "Asia/Tokyo" }, params: { day: "{date}" } };
  test.each([
    ["this", objectOf("new", dated)],
    ["the first", ofFirstRelease(objectOf("old", dated), "--time-zone", "Asia/Tokyo")],
  ])("backfills a date of a schedule that %s release made", async (_, object) => {
    const job = object.metadata.labels["sparkyard.dev/job"];
    await setSchedule(await create(object), { scheduleState: "Scheduled", nextRun: "2020-02-28T15:00:00Z" });
    await expect(rerunJob(await opened(job), { date: "2999-01-01" })).rejects.toThrow(/has not come yet.*Asia\/Tokyo/);
    const run = await rerunJob(await opened(job), { date: "2026-12-24" });
    expect([dateOf(run), run.spec.arguments.slice(-2)]).toEqual(["2026-12-24", ["--date", "2026-12-24"]]);
    const { uri } = await complete(run, { under: "2026-12-24/" });
    await wait(run);
    expect(said).toEqual([`${job}: completed in 2 s: ${uri}`]);
    // The operator has left a skipped run's time as the next.
    const shown = await status(job);
    expect(Date.parse(shown.schedule.nextFiring)).toBeGreaterThan(Date.now());
    expect(statusText([shown])).toMatch(
      /COMPLETED.*\n +schedule: 0 0 29 2 \* \(Asia\/Tokyo\), next \d+-02-28T15:00:00Z/,
    );
  });
});

describe("tidying", () => {
  const upload = (digit, kind = "inputs") => `sparkyard/${kind}/${String(digit).repeat(16)}`;
  const id = (digit) => `spark-${String(digit).repeat(32)}`;
  const eventLog = (digit) => `sparkyard/event-logs/eventlog_v2_${id(digit)}`;
  const tidyIn = (days) =>
    tidy(
      { aws, cluster, namespace: MAIN, bucket: BUCKET, outputs: { listed: `s3://${BUCKET}/listed` } },
      Date.now() + days * 86_400_000,
    );

  test("removes only the old uploads and event logs that nothing needs", async () => {
    const unneeded = [upload(0), upload(1, "programs"), upload(2), eventLog(0)];
    const needed = [3, 4, 5, 6].map((i) => upload(i)).concat([1, 2, 3, 4].map(eventLog), "sparkyard/inputs/last");
    for (const folder of [...unneeded, ...needed]) await put(`${folder}/file`);
    const claim = (job, server, folder) =>
      claimUploads(s3, BUCKET, { job, server, namespace: MAIN, folders: [folder] });
    await claim("dropped", cluster.server, upload(2));
    await claim("listed", cluster.server, upload(3));
    await claim("elsewhere", "https://another.example.test", upload(4));
    await submit("tidy-schedule", { ...YEARLY, params: { rows: `s3a://${BUCKET}/${upload(5)}` } });
    const going = await submit("tidy-run", { params: { rows: `s3a://${BUCKET}/${upload(6)}` } });
    await kube.patchStatus(pathOf(going), { driverInfo: {}, sparkApplicationId: id(1) });
    await put("listed/20270101T000000Z-0/run.json", { applicationId: id(2) });
    await put("listed/2027-01-01/20270101T000000Z-0/_run.json", { applicationId: `${id(3)}-2` });
    await put("tidy-schedule/20270101T000000Z-0/_run.json", { applicationId: id(4) });
    const gone = async () => {
      const keys = (await listObjects(s3, BUCKET, "sparkyard/")).map(({ key }) => key);
      return [...unneeded, ...needed].filter((folder) => !keys.includes(`${folder}/file`));
    };

    await tidyIn(6);
    expect(await gone()).toEqual([]);
    await tidyIn(8);
    expect(await gone()).toEqual(unneeded.slice(0, 3));
    await tidyIn(31);
    expect(await gone()).toEqual(unneeded);
  });

  test("spares an old upload that another deploy has just claimed, and a claim waits for a removal under way", async () => {
    await put(`${upload(7)}/file`);
    await sleep(2000);
    const between = Date.now() - 1000;
    await put("sparkyard/removal.json", { until: Date.now() + 60_000 });
    const claiming = claimUploads(s3, BUCKET, { ...cluster, job: "other", namespace: "team", folders: [upload(7)] });
    expect(await Promise.race([claiming, sleep(1500, "waiting")])).toBe("waiting");
    await tidyIn(7 - (Date.now() - between) / 86_400_000);
    await claiming;
    expect(await listObjects(s3, BUCKET, upload(7))).toHaveLength(1);
  });
});

test("a deploy is refused while it would remove a scheduled run's job, or an input that the run reads", async () => {
  const grants = (raw) => grantsOf(defineJob({ name: "spared", program, ...YEARLY, inputs: { raw } }), BUCKET);
  const settings = { ...settingsOf(objectOf("spared", YEARLY)), grants: grants("s3://lake/old/{date}") };
  const run = await create(scheduledRun(await submit("spared", YEARLY, { settings }), new Date()));
  const problems = async (jobs, raw) => {
    const { problem } = await spareScheduledRuns({ cluster, namespace: MAIN, jobs, grants: grants(raw) });
    return problem.split("\n").filter((line) => line.startsWith("job spared:"));
  };
  expect(await problems(["spared"], "s3://lake/old/{date-1}")).toEqual([]);
  expect(await problems(["spared"], "s3://lake/new/{date}")).toEqual([expect.stringContaining("take s3://lake/old/")]);
  expect(await problems([], "s3://lake/old/{date}")).toEqual([
    expect.stringContaining(`stop the run ${run.metadata.name}`),
  ]);
  await setState(run, "COMPLETED");
  expect(await problems([], "s3://lake/new/")).toEqual([]);
});
