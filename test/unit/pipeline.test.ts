import { graph } from "../../cli/report/graph";
import { changeJob, defineConfig, defineJob } from "../../config";
import { isDated } from "../../model/job/dates";
import { inRunOrder } from "../../model/job/order";
import { jobsAfter, jobsBefore, pipelineOf, runOnce } from "../../model/job/pipeline";
import { peak } from "../../model/sizing/peak";
import { checkConfig } from "../../model/spark/check";
import { resources, synthConfig } from "../../testing";
import { graphOf } from "../support/graph";

const job = (name, props = {}) => defineJob({ name, program: "jobs/uber/uber.py", ...props });
const NIGHTLY = { schedule: { cron: "0 4 * * *", timeZone: "Asia/Tokyo" } };
const given = [
  job("report", { after: ["score"] }),
  job("score", { after: ["clean", "train"], args: ["{date-1}"] }),
  job("train"),
  job("clean", NIGHTLY),
];
const jobs = inRunOrder(given);
const names = (found) => found.map(({ name }) => name);

test("a job is in the pipeline of what it comes after, and is dated from the first {date} on", () => {
  expect(jobs.map((each) => [each.name, pipelineOf(each), isDated(each)])).toEqual([
    ["clean", "clean", false],
    ["train", undefined, false],
    ["score", "clean", true],
    ["report", "clean", true],
  ]);
  expect([names(jobsBefore(jobs, "score")), names(jobsAfter(jobs, "train"))]).toEqual([
    ["clean", "train"],
    ["score", "report"],
  ]);
});

test("a config's jobs can be changed and ordered again", () => {
  expect(inRunOrder(jobs.map(defineJob))).toEqual(jobs);
  const [clean, train, score, report] = jobs;
  const moved = inRunOrder([changeJob(clean, { schedule: "manual" }), train, score, changeJob(report, { after: [] })]);
  expect(moved.map(({ schedule }) => schedule?.timeZone)).toEqual(["UTC", undefined, "UTC", undefined]);
});

test.each([
  [[job("a", NIGHTLY), job("b", NIGHTLY), job("c", { after: ["a", "b"] })], /joins the schedules of a and b/],
  [[job("a", NIGHTLY), job("b", { after: ["a"] }), job("c", { after: ["b"], schedule: "manual" })], /of a and c/],
  [[job("a"), job("b", { after: ["a"], args: ["{date}"] })], /\{date\} needs a schedule/],
  [[job("a", { outputs: { rows: "s3://lake/{date}" } })], /\{date\} needs a schedule/],
  [[job("a", NIGHTLY), job("b", { after: ["a"], params: { day: "{date-x}" } })], /write \{date\}/],
])("a config that could not run as written is refused: %#", (jobs, message) => {
  expect(() => defineConfig({ jobs })).toThrow(message);
});

test("a job that reads what another of its pipeline writes must come after it", () => {
  const rows = { rows: { table: "db.rows" } };
  const check = (after) => {
    const writer = job("b", { after: ["a"], outputs: rows });
    checkConfig(defineConfig({ jobs: [job("a", NIGHTLY), writer, job("c", { after, inputs: rows })] }));
  };
  expect(() => check(["a"])).toThrow(/job c: .*would run beside it; add b/);
  check(["b"]);
});

test("a pipeline is refused on a cluster that has no watcher to start its jobs", () => {
  const check = (watcher) =>
    checkConfig(defineConfig({ name: "ml", cluster: { name: "theirs", nodeSelector: { pool: "a" }, watcher }, jobs }));
  expect(() => check(false)).toThrow("the watcher starts score");
  check(true);
});

test("to run once, all of a pipeline gets the date that any of its jobs is given", () => {
  const once = runOnce(jobs, ({ name }) => (name === "report" ? "2027-03-01" : undefined));
  expect(once.map(({ schedule, args }) => schedule ?? args)).toEqual([undefined, undefined, ["2027-02-28"], undefined]);
});

test("the plan has room for every job of a pipeline at once, as a backfill runs them", () => {
  const atOnce = (jobs) =>
    peak(
      jobs.map((job) => ({ job })),
      () => 1,
    );
  expect([atOnce(jobs), atOnce(runOnce(jobs))]).toEqual([4, 2]);
});

test("a deploy runs the unscheduled job, and changes a schedule only after the jobs before it", () => {
  const stacks = synthConfig(defineConfig({ jobs: given }));
  const kinds = resources({ jobs: stacks["main-jobs"] }, "kubernetes_manifest").map(
    ({ manifest: { metadata, kind, spec } }) => [
      metadata.labels["sparkyard.dev/job"],
      spec.suspend ? "suspended" : kind,
    ],
  );
  expect(Object.fromEntries(kinds)).toEqual({
    clean: "ScheduledSparkApplication",
    train: "SparkApplication",
    score: "suspended",
    report: "suspended",
  });
  expect(graphOf(stacks["main-jobs"]).unordered(/job-(train|clean)_wait/, /job-score_stage/)).toEqual([]);
});

test("the report's graph tells what starts a job from what it only reads", () => {
  const { text } = graph(jobs, () => undefined);
  expect(text.match(/(?<=dasharray=")[^"]+/g)).toEqual(["none", "4 3", "none"]);
  expect(text).toContain("The pipeline of clean starts at 0 4 * * * (Asia/Tokyo).");
});
