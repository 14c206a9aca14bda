import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { chooseJob, type JobChoices } from "../../cli/run/job";
import { runInOrder } from "../../cli/run/upstream";
import { defineConfig } from "../../model/config";
import { defineJob } from "../../model/job";
import { checkScript } from "../../model/job/sql";
import { sourcesOf } from "../../runtime/deploy/sources/declared";

const dir = mkdtempSync(join(tmpdir(), "sparkyard-sql-"));
afterAll(() => rmSync(dir, { recursive: true }));

function put(name: string, text: string) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

describe("a script's names", () => {
  const job = defineJob({ name: "daily", program: "daily.sql", params: { least: 1 }, schedule: "manual" });

  test("braces in comments, strings, quoted names and Spark's variables are no placeholders", () => {
    const script = String.raw`-- it's {a}
      /* {b} /* {c} */ it's {d} */ SELECT /*+ COALESCE({least}) */ '\'{e}', "{f}", r'\', r'{least}', ${"`{g}'`, ${h}"},
      {date-1:%Y/%m}, {output}`;
    expect(() => checkScript(job, script)).not.toThrow();
    expect(() => checkScript(job, `${script},\r\n{lest}`)).toThrow("daily.sql, line 4: {lest} names nothing");
  });

  test("a name in quotes, and a date without a schedule, are refused", () => {
    expect(() => checkScript(job, "SELECT\n'day={date-1}'")).toThrow("line 2: {date-1} is in a string");
    expect(() => checkScript({ ...job, schedule: undefined }, "SELECT {date}")).toThrow("A date needs a schedule");
  });

  test("synth reads the script", () => {
    expect(() => sourcesOf({ ...job, program: put("typo.sql", "SELECT {lest}") })).toThrow("{lest} names nothing");
  });
});

describe("run --upstream", () => {
  const out = join(dir, "out");
  const sql = (name: string) => ({ name, program: put(`${name}.sql`, "SELECT 1") });
  const config = defineConfig({
    jobs: [
      { ...sql("clean"), inputs: { raw: "s3://acme-lake/{date}/" }, params: { n: 1 }, schedule: "manual" },
      { ...sql("train"), inputs: { labels: put("labels.csv", "a") }, params: { n: 1, on: true, of: ["a"] } },
      { ...sql("score"), after: ["clean", "train"] },
      { ...sql("later"), after: ["score"] },
    ],
  });
  beforeEach(() => {
    jest.spyOn(console, "log").mockImplementation(() => {});
  });
  afterEach(() => jest.restoreAllMocks());

  function choose(choices: Partial<JobChoices> = {}) {
    const given = { master: "local", upstream: out, date: "2027-03-01", input: [join(dir, "raw")], ...choices };
    const { job, earlier } = chooseJob("score", given, config);
    return [...earlier, job];
  }

  test("each choice reaches the job that it is for, and all get one date", () => {
    expect(choose({ param: { "clean.n": "2.5", on: "false", of: "b,c" } })).toMatchObject([
      { name: "clean", inputs: { raw: join(dir, "raw") }, params: { n: 2.5, date: "2027-03-01" } },
      { name: "train", params: { n: 1, on: false, of: ["b", "c"] } },
      {
        name: "score",
        inputs: { clean: join(out, "clean"), train: join(out, "train") },
        params: { date: "2027-03-01" },
      },
    ]);
    expect(choose({ input: ["train=elsewhere"] }).map(({ name }) => name)).toEqual(["clean", "score"]);
    expect(() => choose({ param: { n: "many" } })).toThrow("give a number");
    expect(() => choose({ param: { "later.n": "1" } })).toThrow("for no job of this run");
    expect(() => choose({ upstream: undefined, input: [] })).toThrow("add --upstream");
  });

  test("a job runs again only when something that decides its result has changed, or that result has", async () => {
    let count = 0;
    const ran = async (choices?: Partial<JobChoices>, failing?: string) => {
      const names: string[] = [];
      await runInOrder(choose(choices), { config, dir: out }, async ({ name }) => {
        if (name === failing) throw new Error("failed");
        names.push(name);
        put(`out/${name}/_run.json`, String(count++));
        put(`out/${name}/data/rows`, readFileSync(join(dir, `${name}.sql`), "utf8"));
      });
      return names.join(" ");
    };
    put("raw/a.csv", "a");
    await expect(ran({}, "train")).rejects.toThrow("failed");
    expect(await ran()).toBe("train score");
    expect(await ran()).toBe("");
    put("raw/b.csv", "b");
    expect(await ran()).toBe("clean score");
    put("score.sql", "SELECT 2");
    expect(await ran()).toBe("score");
    rmSync(join(out, "train/data"), { recursive: true });
    expect(await ran()).toBe("train score");
    expect(await ran({ date: "2027-03-02" })).toBe("clean score");
    expect(await ran({ date: "2027-03-02", param: { "train.n": "3" } })).toBe("train score");
  });
});
