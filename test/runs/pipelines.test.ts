/** Pipelines, with the test playing the operator and the drivers. */

import { randomBytes } from "node:crypto";
import { CreateDatabaseCommand, CreateTableCommand } from "@aws-sdk/client-glue";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import { cancelRequested, follow, startBackfill, startDownstream } from "../../cli/operate/backfill";
import { changedInputs } from "../../cli/operate/stale";
import { jobStatuses } from "../../cli/operate/status";
import { statusText } from "../../cli/operate/status-text";
import { defineJob } from "../../model/job";
import { dayIn, daysFrom } from "../../model/job/dates";
import { grantsOf } from "../../model/job/locations";
import { inRunOrder } from "../../model/job/order";
import { PIPELINE_RUN_LABEL } from "../../model/pipeline-run";
import { isFinished } from "../../model/spark/application";
import { dateOf, settingsOf } from "../../model/spark/object";
import { glueBeside } from "../../runtime/clients/glue";
import { connect, KubeError, paths } from "../../runtime/clients/kube";
import { probe } from "../../runtime/deploy/probes/scheduled-runs";
import { objectsOf, pathOf } from "../../runtime/runs/applications";
import { pastRunIds, readPastRun } from "../../runtime/runs/past-runs";
import { pipelineRuns, savePipelineRun } from "../../runtime/runs/pipeline-runs";
import { editSchedule, requestedRun, scheduledRun } from "../../runtime/runs/scheduled";
import { RunReporter } from "../../runtime/watcher/reporter";
import { Watcher } from "../../runtime/watcher/watcher";
import {
  addDriver,
  addTopic,
  alerts,
  aws,
  BUCKET,
  cluster,
  complete,
  create,
  fail,
  fresh,
  kube,
  MAIN,
  objectOf,
  s3,
  setSchedule,
  setState,
  until,
  withWebhookDown,
  writeResult,
} from "./support";

const NIGHTLY = { schedule: { cron: "0 0 * * *", timeZone: "Asia/Tokyo" }, params: { day: "{date}" } };
const DIAMOND = {
  clean: NIGHTLY,
  left: { after: ["clean"] },
  right: { after: ["clean"] },
  join: { after: ["left", "right"] },
};
const CHAIN = { clean: NIGHTLY, score: { after: ["clean"] } };
const settings = { name: "yard", ...aws, accountId: "123456789012", mainBucket: BUCKET };
const today = () => dayIn("Asia/Tokyo", new Date());

let watcher: Watcher;
let reports: Promise<void>[] = [];
let complaints = [];
let heard = 0;

/** A new watcher, once the last one's reports have arrived. */
async function restart(client = kube) {
  await Promise.all(reports);
  watcher?.close();
  const reporter = new RunReporter(settings, (error) => complaints.push(error));
  const report = reporter.report.bind(reporter);
  reporter.report = (ended) => reports[reports.push(report(ended)) - 1];
  watcher = new Watcher(client, reporter, (error) => complaints.push(error), 0);
}

/** The client of a watcher that is killed during its first write, which arrives but is never answered. */
function doomed() {
  const client = connect(cluster);
  let isDead = false;
  for (const method of ["create", "patch", "delete"]) {
    client[method] = async (...args) => {
      const arrives = !isDead;
      isDead = true;
      if (arrives) await kube[method](...args);
      throw new KubeError("killed");
    };
  }
  return client;
}

beforeAll(async () => {
  settings.topic = await addTopic("alerts");
});
beforeEach(async () => {
  await restart();
  for (const path of [paths.scheduledApplications, paths.applications, paths.pods]) await kube.delete(path(MAIN));
  await kube.delete(`${paths.configMaps(MAIN)}?labelSelector=${PIPELINE_RUN_LABEL}`);
  [reports, complaints, heard] = [[], [], (await alerts()).length];
});
afterAll(() => watcher.close());

const jobsOf = (graph) =>
  inRunOrder(Object.entries(graph).map(([name, props]) => defineJob({ name, program: "job.py", ...props })));

/** Creates or edits each job's schedule, and gives the first. */
async function deploy(graph, run = "f1") {
  const schedules = [];
  for (const job of jobsOf(graph)) {
    const object = objectOf(job.name, job, { run });
    const current = await fresh(object);
    await (current ? editSchedule(kube, current, object) : create(object));
    schedules.push(await fresh(object));
  }
  return schedules[0];
}

const night = (schedule, time = new Date()) => create(scheduledRun(schedule, time));
const runsOf = async (job) => (await objectsOf(kube, MAIN, job)).runs;
const going = async () => (await kube.list(paths.applications(MAIN))).filter((app) => !isFinished(app));
const jobOf = (app) => settingsOf(app).job;
const finish = (app) => complete(app, { under: dateOf(app) ? `${dateOf(app)}/` : "" });
const options = ({ spec }, flag) => spec.arguments.filter((_, i) => spec.arguments[i - 1] === flag);
const only = async () => (await pipelineRuns(kube, MAIN))[0];

/** Makes a pass, and gives the runs that are going. */
async function pass() {
  await watcher.pass();
  return (await going()).sort((a, b) => jobOf(a).localeCompare(jobOf(b)));
}

async function newAlerts() {
  await watcher.pass();
  await Promise.all(reports);
  return (await alerts()).slice(heard);
}

async function recordsOf(job) {
  const records = await Promise.all((await pastRunIds(s3, BUCKET, job)).map((id) => readPastRun(s3, BUCKET, job, id)));
  const names = (await pipelineRuns(kube, MAIN)).map(({ metadata }) => metadata.name);
  return records.filter(({ pipeline }) => names.includes(pipeline?.run));
}

/** What an outside scheduler does. */
const request = (job, data = {}) =>
  kube.create(paths.configMaps(MAIN), {
    metadata: { name: `ask-${randomBytes(4).toString("hex")}`, labels: { [PIPELINE_RUN_LABEL]: job } },
    data,
  });
const answerTo = async ({ metadata }) => (await kube.get(paths.configMaps(MAIN, metadata.name))).data;

test("a night fans out and in on its own date, and each job reads the runs of that night", async () => {
  const schedule = await deploy(DIAMOND);
  const clean = await night(schedule, new Date("2026-03-01T15:00:00Z"));
  expect((await pass()).map(jobOf)).toEqual(["clean"]);
  await finish(clean);
  // A rerun of the same date publishes before the watcher looks.
  await finish(await create(requestedRun(schedule, { date: "2026-03-02" })));
  const [left, right, ...others] = await pass();
  expect([jobOf(left), jobOf(right), others]).toEqual(["left", "right", []]);
  expect(options(left, "--after-run")).toEqual([`clean=${clean.metadata.name}`]);
  expect(options(left, "--after")).toEqual([`clean=s3a://${BUCKET}/clean/2026-03-02`]);
  await finish(left);
  expect((await pass()).map(jobOf)).toEqual(["right"]);
  await finish(right);
  const [join] = await pass();
  expect([left, right, join].map(dateOf)).toEqual(Array(3).fill("2026-03-02"));
  expect(options(join, "--after-run")).toEqual([`left=${left.metadata.name}`, `right=${right.metadata.name}`]);
  await finish(join);
  expect([await pass(), await newAlerts(), complaints]).toEqual([[], [], []]);
  expect(await pipelineRuns(kube, MAIN)).toMatchObject([{ state: "COMPLETED", date: "2026-03-02" }]);
});

test("a watcher that is killed at every write, with a deploy in the middle, loses and doubles nothing", async () => {
  await night(await deploy(DIAMOND));
  const started = [];
  for (let lives = 0; (await only())?.state !== "COMPLETED"; lives += 1) {
    expect(lives).toBeLessThan(30);
    await restart(doomed());
    for (const app of await pass()) {
      started.push(`${jobOf(app)} ${app.metadata.labels["sparkyard.dev/run"]}`);
      await finish(app);
      if (jobOf(app) === "right")
        await deploy({ ...DIAMOND, extra: { after: ["left"] }, join: { after: ["extra", "right"] } }, "f2");
    }
  }
  expect(started).toEqual(["clean f1", "left f1", "right f1", "extra f2", "join f2"]);
  await restart();
  expect([await pass(), await newAlerts(), watcher.isStuck]).toEqual([[], [], false]);
});

const failCheck = async (app) => {
  await (await addDriver(app)).exit(0, "check failed: rmse is 9");
  await setState(app, "COMPLETED");
};
test.each([
  ["fails", (app) => fail(app, "no column price"), "failed"],
  ["fails a check", failCheck, "failed"],
  ["is deleted", (app) => kube.delete(pathOf(app)), "had a run deleted"],
])(
  "a run that %s while the watcher is down stops only the jobs after it, and alerts once",
  async (_, harm, headline) => {
    await finish(await night(await deploy({ ...DIAMOND, other: { after: ["right"] } })));
    const [left, right] = await pass();
    await restart();
    await harm(left);
    await finish(right);
    const [other, ...more] = await pass();
    expect([jobOf(other), more]).toEqual(["other", []]);
    await finish(other);
    await newAlerts();
    await restart();
    const [{ Subject, Message }, ...repeats] = await newAlerts();
    expect([Subject, repeats, complaints]).toEqual([`yard: job left ${headline}`, [], []]);
    expect(Message).toContain("The jobs after it were not run: join\n");
    expect(Message).toContain(`sparkyard rerun left --date ${today()} --downstream`);
    expect(await recordsOf("join")).toMatchObject([{ state: "MISSED", cause: expect.stringContaining("after left") }]);
    expect(await only()).toMatchObject({
      state: "FAILED",
      message: expect.stringMatching(/^Job left .*Not run: join$/s),
    });
  },
);

test("after an outage each night gets its turn, one at a time, and only then are old runs removed", async () => {
  const schedule = await deploy(CHAIN);
  const days = [1, 2, 3, 4, 5].map((day) => `2026-03-0${day}`);
  for (const day of days) await finish(await night(schedule, new Date(`${day}T00:00+09:00`)));
  for (const day of days) {
    const runs = await pass();
    expect([runs.map(dateOf), (await pass()).length]).toEqual([[day], 1]);
    await finish(runs[0]);
  }
  await until(async () => (await pass()) && (await pipelineRuns(kube, MAIN)).length === 3);
  await until(async () => (await pass()) && (await runsOf("score")).length === 3);
  expect([(await runsOf("clean")).length, await pass(), await newAlerts()]).toEqual([3, [], []]);
});

describe("a job whose turn never comes is missed", () => {
  const expectMissed = async (cause) => {
    const missed = { Subject: "yard: job score missed a run", Message: expect.stringContaining(cause) };
    expect(await newAlerts()).toMatchObject([missed]);
  };
  const backdate = async (since) => {
    const run = await only();
    expect(run.steps[1]).toMatchObject({ state: "WAITING", [since]: expect.any(String) });
    run.steps[1][since] = "2026-01-01T00:00:00Z";
    await savePipelineRun(kube, run);
  };

  test("when other runs of it hold it up", async () => {
    await finish(await night(await deploy(CHAIN)));
    await create(requestedRun(await kube.get(paths.scheduledApplications(MAIN, "score-1")), { date: today() }));
    expect([(await pass()).length, await newAlerts()]).toEqual([1, []]);
    await backdate("queuedAt");
    await expectMissed("twice its deadline");
  });

  test("when a deploy removes it", async () => {
    const clean = await night(await deploy(CHAIN));
    await pass();
    await kube.delete(paths.scheduledApplications(MAIN, "score-1"));
    await finish(clean);
    await expectMissed("A deploy removed the job");
  });

  test("when the cluster goes on refusing it", async () => {
    await finish(await night(await deploy(CHAIN)));
    await withWebhookDown("score", async () => {
      expect(await newAlerts()).toEqual([]);
      await backdate("refusedAt");
      await expectMissed("failed calling webhook");
    });
    await until(() =>
      kube.rehearse(paths.applications(MAIN), objectOf("score")).then(
        () => true,
        () => false,
      ),
    );
  });

  test("when the first job is, whose alert names it", async () => {
    const nextRun = new Date(Date.now() - 180_000).toISOString().replace(/\.\d+/, "");
    await setSchedule(await deploy(CHAIN), { scheduleState: "Scheduled", nextRun });
    expect(await newAlerts()).toMatchObject([{ Message: expect.stringContaining("were not run: score") }]);
  });
});

test("a job that joins a pipeline is not run for the nights before, of this release or an earlier one", async () => {
  const earlier = objectOf("clean", NIGHTLY);
  const { annotations } = earlier.spec.template.driver;
  annotations["sparkyard.dev/settings"] = JSON.stringify({ ...settingsOf(earlier), after: undefined });
  await finish(await night(await create(earlier), new Date("2026-03-01")));
  await finish(await night(await deploy({ clean: NIGHTLY, score: NIGHTLY })));
  await pass();
  await deploy(CHAIN);
  await restart();
  expect([await pass(), await runsOf("score"), complaints]).toEqual([[], [], []]);
});

test("a night that falls due during a rerun waits for it, where the operator would skip it", async () => {
  const schedule = await deploy(CHAIN);
  const rerun = await create(requestedRun(schedule, { date: "2026-01-01" }));
  const nextRun = rerun.metadata.creationTimestamp;
  await setSchedule(schedule, { scheduleState: "Scheduled", nextRun });
  await until(async () => (await pass()) && only());
  expect([(await pass()).length, Date.parse((await fresh(schedule)).status.nextRun) > Date.now()]).toEqual([1, true]);
  await finish(rerun);
  const [clean] = await pass();
  await finish(clean);
  expect([clean, ...(await pass())].map((app) => [jobOf(app), dateOf(app)])).toEqual([
    ["clean", today()],
    ["score", today()],
  ]);
});

test("an outside scheduler starts a manual pipeline and reads its outcome", async () => {
  await deploy({ clean: { schedule: "manual" }, score: { after: ["clean"], params: { day: "{date}" } } });
  const asked = await request("clean", { date: "2026-05-05" });
  const wrong = [
    await request("clean", { date: "2026-02-30" }),
    await request("clean", { date: "2999-01-01" }),
    await request("nope"),
  ];
  await finish((await pass())[0]);
  const [score] = await pass();
  expect([dateOf(score), options(score, "--after")]).toEqual(["2026-05-05", [`clean=s3a://${BUCKET}/clean`]]);
  expect(await answerTo(asked)).toMatchObject({ state: "RUNNING" });
  await failCheck(score);
  await pass();
  expect(await answerTo(asked)).toMatchObject({
    state: "FAILED",
    message: "Job score did not complete: check failed: rmse is 9",
  });
  expect(await Promise.all(wrong.map(answerTo))).toMatchObject(
    [/give a day/, /has not come yet/, /No job named nope/].map((why) => ({
      state: "FAILED",
      message: expect.stringMatching(why),
    })),
  );
});

test("a watcher that cannot move a pipeline on says that it is stuck", async () => {
  await finish(await night(await deploy(CHAIN)));
  await restart(Object.assign(connect(cluster), { create: () => Promise.reject(new KubeError("forbidden", 403)) }));
  expect([await pass(), watcher.isStuck]).toEqual([[], true]);
});

test("a job with checks whose driver went unseen is not taken to have passed them", async () => {
  await deploy({ train: { schedule: "manual", checks: { rmse: { max: 1 } } } });
  const asked = await request("train");
  await setState((await pass())[0], "COMPLETED");
  expect(await newAlerts()).toMatchObject([{ Subject: "yard: job train failed" }]);
  expect(await answerTo(asked)).toMatchObject({ state: "FAILED", message: expect.stringContaining("its checks") });
});

test("a rerun from the middle reads that date's latest result of the job before it", async () => {
  await deploy(DIAMOND);
  await startDownstream(kube, await kube.get(paths.scheduledApplications(MAIN, "left-1")), "2026-04-01");
  const [left] = await pass();
  await finish(left);
  const [join] = await pass();
  expect(options(left, "--after")).toEqual([`clean=s3a://${BUCKET}/clean/2026-04-01`]);
  expect(options(join, "--after")).toEqual(["left", "right"].map((job) => `${job}=s3a://${BUCKET}/${job}/2026-04-01`));
  expect(options(join, "--after-run")).toEqual([`left=${left.metadata.name}`]);
});

describe("a backfill", () => {
  const days = daysFrom("2026-02-27", "2026-03-02");
  const titleOf = (app) => `${jobOf(app)} ${dateOf(app).slice(-2)}`;

  /** Ends each run as it comes, and gives those that went on together. */
  async function play(failing?: string) {
    const rounds = [];
    for (let runs = await pass(); runs.length > 0; runs = await pass()) {
      rounds.push(runs.map(titleOf).join(" + "));
      for (const app of runs) await (titleOf(app) === failing ? fail(app, "no rows") : finish(app));
    }
    return rounds;
  }

  test("runs each job once at a time, begins no date after a failure, and resumes where it stopped", async () => {
    const said = jest.spyOn(console, "log").mockImplementation(() => {});
    const schedule = await deploy(CHAIN);
    const start = (force?) => startBackfill(kube, schedule, { days, downstream: true, force });
    const names = await start();
    expect(await play("score 28")).toEqual(["clean 27", "clean 28 + score 27", "clean 01 + score 28", "score 01"]);
    await expect(follow(kube, MAIN, "clean", names)).rejects.toThrow(/^2026-02-28: Job score .*no rows\n2 of 4 dates/);
    expect(said).toHaveBeenCalledWith("[2/4] 2026-02-28 score: FAILED: no rows");
    expect(await newAlerts()).toHaveLength(1);

    await start();
    expect(await play()).toEqual(["clean 02 + score 28", "score 02"]);
    await expect(start()).rejects.toThrow("already completed all its 4 dates");
    await follow(kube, MAIN, "clean", names);
    expect([await pipelineRuns(kube, MAIN), complaints]).toEqual([[], []]);
  });

  test("lets a night go first, and can be cancelled", async () => {
    const schedule = await deploy(CHAIN);
    await finish(await night(schedule, new Date("2026-06-15")));
    await startBackfill(kube, await kube.get(paths.scheduledApplications(MAIN, "score-1")), {
      days,
      downstream: false,
    });
    const [first] = await pass();
    await finish(first);
    expect([first, ...(await pass())].map(titleOf)).toEqual(["score 15", "score 27"]);
    expect(await cancelRequested(kube, MAIN, "score")).toBe(4);
    expect(await play()).toEqual(["score 27"]);
  });
});

test("a deploy is refused while it would take a job or a result from a pipeline run that is half done", async () => {
  await finish(await night(await deploy(DIAMOND)));
  const [left, right] = await pass();
  await finish(left);
  await pass();
  const problem = async (graph) => {
    const grants = jobsOf(graph).flatMap((job) => grantsOf(job, BUCKET));
    return (await probe({ cluster, namespace: MAIN, jobs: Object.keys(graph), grants })).problem;
  };
  const { join: _, ...withoutJoin } = DIAMOND;
  expect(await problem(DIAMOND)).toBe("");
  expect(await problem(withoutJoin)).toMatch(/^job join: this deploy would remove the job before/);
  expect(await problem({ ...DIAMOND, left: { ...DIAMOND.left, output: "lef" } })).toMatch(
    /^job join: .* the result of left away/,
  );
  await fail(right, "oops");
  await pass();
  expect(await problem({})).toBe("");
});

test("status shows the tree, who waits for whom, and a result whose input has changed since", async () => {
  const graph = { a: NIGHTLY, b: { after: ["a"] }, c: { after: ["a"] }, d: { after: ["b", "c"] } };
  const status = async () =>
    statusText(await jobStatuses({ s3, bucket: BUCKET, env: { namespace: MAIN } }, kube, jobsOf(graph), 0));
  const under = `${today()}/`;
  const a = await night(await deploy(graph));
  const { uri } = await finish(a);
  const [b, c] = await pass();
  const read = { results: { a: uri.replace("s3:", "s3a:").slice(0, -1) } };
  await complete(b, { under, read });
  await writeResult(b, { read });
  // Another date is no change to this one.
  await writeResult(a, { under: "2026-01-01/" });
  await pass();
  const waiting = await status();
  expect(waiting.match(/^\W*\b[a-d] +[A-Z]+/gm)).toEqual([
    "a        COMPLETED",
    "├─ b     COMPLETED",
    "└─ c     NEW",
    "   └─ d  WAITING",
  ]);
  expect(waiting).toContain(`For ${today()}, it waits for c.`);
  expect(waiting).not.toContain("out of date");
  await writeResult(a, { under });
  await fail(c, "oops");
  await pass();
  expect(await status()).toMatch(/│ +out of date: a changed.*d +MISSED\n +For \S+: It comes after c/s);
});

test("a result is out of date once a table that it read has another snapshot, unless its own job wrote that", async () => {
  const [before, now] = ["9007199254740992", "9007199254740993"];
  const Body = `{"current-snapshot-id": ${now}}`;
  await s3.send(new PutObjectCommand({ Bucket: BUCKET, Key: "trips/v2.metadata.json", Body }));
  const Parameters = { table_type: "ICEBERG", metadata_location: `s3://${BUCKET}/trips/v2.metadata.json` };
  await glueBeside(s3).send(new CreateDatabaseCommand({ DatabaseInput: { Name: "city" } }));
  await glueBeside(s3).send(
    new CreateTableCommand({ DatabaseName: "city", TableInput: { Name: "trips", Parameters } }),
  );
  const at = (snapshot) => ({ tables: { "city.trips": snapshot } });
  const records = [{ read: at(before) }, { read: at(now) }, { read: at(before), wrote: at(now) }];
  expect(await Promise.all(records.map((record) => changedInputs(s3, record)))).toEqual([["city.trips"], [], []]);
});
