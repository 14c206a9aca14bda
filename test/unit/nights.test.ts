import fc from "fast-check";
import { chooseJob } from "../../cli/run/job";
import { defineJob } from "../../config";
import { fillDate, isDated, onAnyDate, onDate } from "../../model/job/dates";
import { selection } from "../../model/job/glob";
import { applicationSpec } from "../../model/spark/manifest";
import { applicationObject, dateOf } from "../../model/spark/object";
import { endingOf } from "../../runtime/runs/pod-ending";
import { requestedRun, scheduledRun } from "../../runtime/runs/scheduled";
import { packagePath } from "../../runtime/util/paths";
import { LOG_BYTES, LogTail } from "../../runtime/watcher/log-tail";
import { lastMissed } from "../../runtime/watcher/missed";
import dates from "../support/dates.json";

const nightly = (settings = {}) =>
  defineJob({
    name: "nightly",
    program: "n.py",
    params: { day: "{date}" },
    schedule: { cron: "30 0 * * *", timeZone: "Asia/Tokyo" },
    ...settings,
  });
const scheduleOf = (job, timeZone?) =>
  applicationObject(job, applicationSpec(job, { launcher: "", bundle: "", inputs: {}, output: "" }), {
    name: "nightly-ab",
    namespace: "n",
    run: "r",
    settings: { format: 1, job: job.name, bucket: "b", output: "s3://b/é", deadlineMinutes: 1, timeZone },
  });

describe("{date}", () => {
  test.each(dates)("%s on %s is %s, as for the launcher", (text, day, filled) => {
    expect(fillDate(text, day)).toBe(filled);
  });

  test("an offset there and back is the same day, and the grant for any date covers it", () => {
    const day = fc.date({ min: new Date("2000-01-01"), max: new Date("2099-01-01"), noInvalidDate: true });
    const property = fc.property(day, fc.nat(4000), (moment, offset) => {
      const start = moment.toISOString().slice(0, 10);
      expect(fillDate(`{date-${offset}}`, fillDate(`{date+${offset}}`, start))).toBe(start);
      const job = nightly({ inputs: { input: `s3://lake/{date-${offset}:y=%Y/m=%m}/{date}` } });
      expect(selection(onAnyDate(job).inputs.input).includes(onDate(job, start).inputs.input)).toBe(true);
    });
    fc.assert(property, { seed: 1 });
  });

  test("is the run's day in the schedule's zone, as for the launcher, unless a rerun names one", () => {
    const dateAt = (time, zone?, date?) => {
      const schedule = scheduleOf(nightly(), zone);
      return dateOf(date ? requestedRun(schedule, { date }) : scheduledRun(schedule, new Date(time)));
    };
    expect(dateAt("2027-01-31T14:59:59Z", "Asia/Tokyo")).toBe("2027-01-31");
    expect(dateAt("2027-01-31T15:00:00Z", "Asia/Tokyo")).toBe("2027-02-01");
    expect(dateAt("2027-01-31T15:30:00Z", "Asia/Tokyo", "2026-05-05")).toBe("2026-05-05");
    expect(dateAt("2027-01-31T15:30:00Z")).toBeUndefined();
  });

  test("is plain text in a job with no schedule", () => {
    const job = nightly({ schedule: undefined });
    expect([isDated(job), onDate(job, "2027-01-01").params]).toEqual([false, { day: "{date}" }]);
  });

  test("`run` takes a date, and secrets from the shell alone", () => {
    const env = {
      ...process.env,
      SPARKYARD_CONFIG: packagePath("examples/company/sparkyard.config.ts"),
      PSEUDONYM_KEY: undefined,
    };
    const replaced = jest.replaceProperty(process, "env", env);
    const choose = (master) => chooseJob("orders", { master, date: "2027-03-01", input: ["data/{date}"] }).job;
    expect(() => choose("local")).toThrow("set PSEUDONYM_KEY in your shell");
    env.PSEUDONYM_KEY = "x";
    expect(choose("local")).toMatchObject({ inputs: { orders: "data/2027-03-01" }, params: { day: "2027-02-28" } });
    expect(() => choose("yarn")).toThrow("YARN");
    replaced.restore();
  });
});

test.each([
  ["2027-01-02T15:31:00Z", undefined],
  ["2027-01-02T15:33:00Z", "2027-01-02T15:30:00Z"],
  ["2027-01-03T15:31:00Z", "2027-01-02T15:30:00Z"],
  ["2027-01-03T15:33:00Z", "2027-01-03T15:30:00Z"],
  ["2029-06-01T00:00:00Z", "2029-05-31T15:30:00Z"],
])("at %s, the last missed run was due at %s", (now, missed) => {
  const schedule = scheduleOf(nightly());
  const owing = { ...schedule, status: { nextRun: "2027-01-02T15:30:00Z" } };
  const neverSeenByTheOperator = { ...schedule, metadata: { creationTimestamp: "2027-01-02T00:00:00Z" } };
  for (const each of [owing, neverSeenByTheOperator])
    expect(lastMissed(each, Date.parse(now))).toEqual(missed && new Date(missed));
});

describe("why a pod ended", () => {
  const ended = (terminated) => ({ containerStatuses: [{ name: "spark-kubernetes-executor", state: { terminated } }] });
  const disrupted = (reason) => ({
    ...ended({ exitCode: 143 }),
    conditions: [{ type: "DisruptionTarget", status: "True", reason }],
  });
  test.each([
    [undefined, "spark", { phase: "Running" }],
    ["Completed", "spark", ended({ exitCode: 0 })],
    ["Error", "spark", ended({ exitCode: 1 })],
    ["OutOfMemory", "spark", ended({ exitCode: 137, reason: "OOMKilled" })],
    ["OutOfMemory", "spark-spot", ended({ exitCode: 52, reason: "Error" })],
    ["Evicted", "spark-spot", { ...disrupted("TerminationByKubelet"), phase: "Failed", reason: "Evicted" }],
    ["Evicted", "spark", disrupted("EvictionByEvictionAPI")],
    ["Evicted", "spark-spot", disrupted("PreemptionByScheduler")],
    ["Spot", "spark-spot", disrupted("EvictionByEvictionAPI")],
    ["Spot", "spark-spot", disrupted("DeletionByPodGC")],
    ["Deadline", "spark", { phase: "Failed", reason: "DeadlineExceeded" }],
  ])("%s in the group %s", (cause, group, status) => {
    expect(endingOf({ spec: { nodeSelector: { "sparkyard.dev/group": group } }, status })?.cause).toBe(cause);
  });

  test("an executor that its driver lets go has not failed", () => {
    expect(endingOf({ metadata: { deletionTimestamp: new Date() }, status: ended({ exitCode: 143 }) }).cause).toBe(
      "Removed",
    );
  });
});

test("a long log keeps its end in whole lines, and says how much went", () => {
  const tail = new LogTail();
  const line = (i) => `${String(i).padStart(999, "x")}\n`;
  for (let i = 0; i < 20_000; i++) tail.add(line(i));
  const [, dropped, kept] = /^\[the first (\d+) bytes [^\n]*\]\n(.*)$/s.exec(tail.content().toString());
  expect(kept.length).toBeLessThanOrEqual(LOG_BYTES);
  expect(kept.length).toBeGreaterThan(LOG_BYTES * 0.99);
  expect(Number(dropped) + kept.length).toBe(20_000 * 1000);
  expect([kept.slice(0, 1000), kept.slice(-1000)]).toEqual([line(Number(dropped) / 1000), line(19_999)]);
});
