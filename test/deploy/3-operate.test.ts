/** Each command once, on the jobs of one real deploy. What they decide is checked case by case in test/runs. */
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { listObjects, readJson, s3Client } from "../../runtime/clients/s3";
import { onPath, terraformProgram } from "../../runtime/util/programs";
import { ensurePlatform, MAIN_BUCKET, MINUTES, Project, sandboxDir, start, succeeds, until } from "../support/deploy";
import { testIf } from "../support/shared";

jest.setTimeout(10 * MINUTES);

const s3 = s3Client({ region: "us-east-1" });
const project = new Project();
const sparkyard = (...args) => succeeds(project.sparkyard(...args));
const latest = (job) => readJson(s3, `s3://${MAIN_BUCKET}/${job}/latest.json`);

// The sandbox's drivers run on this machine, so the test steers them with files.
const isRaised = (name) => `os.path.exists("${join(project.dir, name)}")`;
const raise = (name) => project.write(name, "");

const jobs = [
  project.job(
    "source",
    `import os, sys, time, sparkyard
from pyspark import SparkContext
SparkContext(appName="operate-source")
sparkyard.progress("session is up")
while not ${isRaised("finish")}: time.sleep(0.2)
with sparkyard.open(sys.argv[1] + "/data/part-0", "w") as part: part.write("forty-two")
print("last words")`,
    { args: ["{output}"] },
  ),
  project.job("reader", 'import sys, sparkyard\nprint("read", sparkyard.open(sys.argv[1] + "/data/part-0").read())', {
    after: ["source"],
    args: ["{source}"],
  }),
  project.job("broken", `import os, sys\nif not ${isRaised("mended")}: sys.exit("the input is upside down")`, {
    args: [],
  }),
  project.job("orphan", "pass", { args: [], after: ["broken"] }),
  project.job("yearly", "pass", { args: [], schedule: { cron: "30 2 29 2 *", timeZone: "Asia/Tokyo" } }),
];

/** Starts `sparkyard ui`, and gives the address that it prints. */
async function openUi(...args) {
  const ui = project.sparkyard("ui", ...args);
  await ui.printed("Ctrl-C");
  expect(ui.output()).toMatch(/ http:\/\/127\.0\.0\.1:\d+\//);
  return { ...ui, url: /http:\S+/.exec(ui.output())[0] };
}

let deploy: ReturnType<typeof start>;

beforeAll(async () => {
  await ensurePlatform();
  deploy = project.configure({ jobs }).deployJobs();
});

afterAll(async () => {
  raise("finish");
  await deploy?.done;
  const ours = `sparkyard.dev/job in (${jobs.map(({ name }) => name)})`;
  const kinds = "scheduledsparkapplications,sparkapplications";
  await succeeds(start("kubectl", ["-n", "spark-main", "delete", kinds, "-l", ours]));
}, 10 * MINUTES);

test("a running job has a live UI and a log to follow", async () => {
  await deploy.printed("source: session is up");
  const following = project.sparkyard("logs", "-f", "source");
  const ui = await openUi("source");
  expect(ui.output()).toContain("Live Spark UI of source");
  expect(await (await fetch(ui.url)).text()).toContain("operate-source - Spark Jobs");
  await following.printed("session is up");

  raise("finish");
  const log = await succeeds(following);
  expect(log.match(/^(progress: session is up|last words)$/gm)).toEqual(["progress: session is up", "last words"]);
  expect(await succeeds(ui)).toContain("The driver has ended");
});

test("a failure stops only its dependants, and a job reads the result of the one before it", async () => {
  raise("finish");
  const { code, output } = await deploy.done;
  expect(code).not.toBe(0);
  expect(output).toContain("Job broken failed: the input is upside down");
  expect(await sparkyard("logs", "reader")).toContain("read forty-two");
  expect(await listObjects(s3, MAIN_BUCKET, "orphan/")).toEqual([]);
});

test("status gives each job's state and the reason for it", async () => {
  const [json, text] = await Promise.all([sparkyard("status", "--json"), sparkyard("status")]);
  const uri = `s3://${MAIN_BUCKET}/source/${(await latest("source")).folder}/`;
  expect(Object.fromEntries(JSON.parse(json).jobs.map((job) => [job.name, job]))).toMatchObject({
    source: { state: "COMPLETED", reasons: [], result: { uri }, pastRuns: [{ state: "COMPLETED", result: uri }] },
    broken: { state: "FAILED", reasons: ["the input is upside down"], result: null },
    orphan: { state: "ABSENT", reasons: [expect.stringContaining("after broken")], run: null },
    yearly: {
      state: "SCHEDULED",
      schedule: { nextFiring: expect.stringMatching(/-02-28T17:30:00Z$/), lastFiring: null },
    },
  });
  expect(text).toMatch(/^broken +FAILED, submitted .*\n│ +the input is upside down$/m);
});

test("a mistake gets one line that says what to do", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  await until(() => taken.address());
  const cases = [
    [["logs", "sauce"], /^No job is named sauce; the jobs are source, .*\n$/],
    [["logs", "yearly"], /^yearly has not run yet; .*\n$/],
    [["ui", "source", "--port", String(taken.address().port)], /^Cannot use --port \d+: .*EADDRINUSE.*\n$/m],
  ];
  const outcomes = await Promise.all(cases.map(([args]) => project.sparkyard(...args).done));
  taken.close();
  expect(outcomes).toEqual(cases.map(([, message]) => ({ code: 1, output: expect.stringMatching(message) })));
});

test("rerun gives the new run's verdict, Ctrl-C leaves one going, and the next deploy would keep what it made", async () => {
  raise("mended");
  const left = project.sparkyard("rerun", "yearly");
  const mended = sparkyard("rerun", "broken");
  await left.printed("yearly: submitted");
  left.kill("SIGINT");
  expect(await left.done).toEqual({ code: 130, output: expect.stringContaining("yearly goes on in the cluster") });
  expect(await mended).toMatch(/broken: completed.*\nThe jobs after it were not run again: orphan/);
  await until(() => latest("yearly"));

  const stack = `-chdir=${join(sandboxDir, "cdktf.out/stacks/main-jobs")}`;
  const plan = await succeeds(start(terraformProgram(), [stack, "plan"]));
  expect(plan.match(/(?<=# kubernetes_manifest\.job-)[a-z]+/g)).toEqual(["orphan"]);
});

const browserPath = process.env.CHROMIUM ?? onPath("chromium");

testIf(browserPath)("the history server lists a finished run in a browser", async () => {
  const list = await openUi();
  const job = await openUi("source");
  const browser = await chromium.launch({ executablePath: browserPath });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(4 * MINUTES);
    await until(async () =>
      (await (await fetch(`${list.url}api/v1/applications?status=completed`)).text()).includes("operate-source"),
    );
    await page.goto(list.url);
    const row = page.locator("#history-summary-table tr", { hasText: "operate-source" }).first();
    expect(await row.innerText()).toContain((await latest("source")).applicationId);
    await page.goto(job.url);
    expect(await page.title()).toBe("operate-source - Spark Jobs");
  } finally {
    for (const ui of [list, job]) ui.kill("SIGINT");
    await browser.close();
  }
});

test("results downloads the latest result, and replaces nobody else's file", async () => {
  const out = join(project.dir, "out");
  const mine = project.write("out/source/data/part-0", "mine");
  expect((await project.sparkyard("results", "source", "--out", out).done).code).toBe(1);
  expect(readFileSync(mine, "utf8")).toBe("mine");
  await sparkyard("results", "source", "--out", `${out}2`);
  expect(readFileSync(`${out}2/source/data/part-0`, "utf8")).toBe("forty-two");
  expect(existsSync(`${out}2/report.html`)).toBe(true);
});

test("doctor passes the sandbox", async () => {
  const { output } = await project.sparkyard("doctor").done;
  for (const check of ["Terraform", "AWS CLI", "Credentials", "Region", "Cluster", "On-demand vCPUs"])
    expect(output).toMatch(new RegExp(`^ok +${check} `, "m"));
});
