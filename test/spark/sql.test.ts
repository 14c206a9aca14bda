import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { packagePath } from "../../runtime/util/paths";

const FILES = {
  "sparkyard.config.ts": `export default { jobs: [
    { name: "clean-trips", program: "sql/clean.sql", inputs: { raw: "s3://acme-lake/raw/" }, params: { least: 0 },
      outputs: { trips: { table: "mobility.trips" } }, schedule: "manual" },
    { name: "daily", program: "sql/daily.sql", after: ["clean-trips"], inputs: { trips: { table: "mobility.trips" } } },
  ] };`,
  "my trips.csv": "Trips\r\n\r\nbase;fare\r\n=cmd;1,5\r\nZürich;2,25\r\nfree;0,0\r\n",
  "sql/clean.sql":
    "\ufeff-- Zürich's trips\r\nCREATE OR REPLACE TABLE {trips} AS SELECT *, {date-1} AS day FROM raw WHERE fare > {least};\r\n" +
    "SELECT count(*) AS seen FROM raw;\r\n",
  "sql/daily.sql": "SELECT {date} AS day, sum(fare) AS fares, any_value(seen) AS seen FROM {trips}, {clean-trips}",
};

const dir = mkdtempSync(join(tmpdir(), "sparkyard-sql-test-"));
beforeAll(() => {
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
});
afterAll(() => rmSync(dir, { recursive: true }));

function sparkyard(...args: string[]) {
  const env = { ...process.env, SPARKYARD_CONFIG: "", LC_ALL: "C" };
  const command = [packagePath("bin/sparkyard.cjs"), ...args];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { cwd: dir, env, encoding: "utf8" });
  return { status, stdout, stderr: stderr.replace(/^(Prepar(ing|ed)| {2}still preparing) .*\n/gm, "") };
}

test("a pipeline of SQL jobs runs here on one date, only once, and its table and results can be queried", () => {
  const choices = ["--input", "my trips.csv", "--param", "least=0.5", "--date", "2027-03-01"];
  const run = () => sparkyard("run", "daily", "--upstream", "--output", "out", ...choices);
  expect(run()).toMatchObject({
    status: 0,
    stderr: "",
    stdout: expect.stringMatching(/trips: running.*daily: running/s),
  });
  expect(JSON.parse(readFileSync(join(dir, "out/daily/metrics.json"), "utf8"))).toEqual({ rows: 1 });
  expect(run().stdout).toMatch(/^clean-trips: unchanged\ndaily: unchanged\n/);

  const query = "select t.*, d.* from mobility.trips t, daily d order by fare";
  expect(sparkyard("sql", "--local", "out", "--csv", query)).toEqual({
    status: 0,
    stderr: "",
    stdout: `base,fare,day,day,fares,seen
'=cmd,1.5,2027-02-28,2027-03-01,3.75,3
Zürich,2.25,2027-02-28,2027-03-01,3.75,3
`,
  });
});
