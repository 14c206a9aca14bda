import fc from "fast-check";
import { jobsNeededBy, withLocalOutputs } from "../../cli/run/outputs";
import { defineConfig } from "../../model/config";
import { GLUE_JAR, TABLE_JARS, withJobJars } from "../../model/config/image";
import { defineJob } from "../../model/job";
import { copiedDatabase, placeJobs } from "../../model/job/copies";
import { outputLocations, ungrantedUris } from "../../model/job/locations";
import { checkOutputs, inWritingOrder, liesIn } from "../../model/job/output";
import { applicationSpec } from "../../model/spark/manifest";
import { GLUE_JAR_PATH } from "../../model/spark/tables";
import { snapshotIn } from "../../runtime/clients/glue";

const job = (name: string, settings = {}) => defineJob({ name, program: "etl.py", ...settings });
const key = (id: string) => `arn:aws:kms:us-east-1:123456789012:key/${id}`;
const nightly = { schedule: { cron: "0 2 * * *" } };
const trips = { table: "mobility.trips" };

describe("declarations", () => {
  test.each([
    [{ outputs: { a: "s3://lake" } }, "outputs.a"],
    [{ outputs: { a: "s3://lake/" } }, "outputs.a"],
    [{ outputs: { a: "s3://lake/x/*" } }, "no wildcard"],
    [{ outputs: { a: "/tmp/x" } }, "outputs.a"],
    [{ outputs: { a: "hdfs:///x" } }, "outputs.a"],
    [{ outputs: { a: { table: "trips" } } }, "give database.name"],
    [{ inputs: { a: { table: "my-db.trips" } } }, "give database.name"],
    [{ inputs: { a: { table: "db.t; drop table x" } } }, "give database.name"],
    [{ inputs: { a: trips }, outputs: { a: trips } }, "distinct names"],
  ])("%j is refused", (settings, message) => expect(() => job("etl", settings)).toThrow(message));

  test("a table's name has no letter case, as in Glue", () => {
    expect(job("etl", { inputs: { a: { table: "Mobility.Trips" } } }).inputs.a).toEqual(trips);
  });

  test.each([
    [{ outputs: { a: "sparkyard/x" } }, "overlaps Sparkyard's own files"],
    [{ outputs: { a: "bucket:etl/x" } }, "overlaps the output of etl"],
    [{ outputs: { a: "s3://own/other" } }, "overlaps the output of other"],
    [{ outputs: { a: "x/../sparkyard" } }, "remove its empty, . and .. parts"],
    [{ outputs: { a: "tables", b: trips } }, "overlaps the table mobility.trips"],
    [{ output: "tables", outputs: { b: trips } }, "overlaps the output of etl"],
    [{ inputs: { a: { ...trips, location: "s3://l/a" } }, outputs: { b: trips } }, "two locations"],
    [{ outputs: { a: "s3://l/a", b: "s3://l/b" }, kmsKeys: { a: key("1"), b: key("2") } }, "one key for each bucket"],
    [{ outputs: { a: "{date:%Y}" }, ...nightly }, "start it with a folder"],
  ])("%j fails at synth", (settings, message) => {
    expect(() => checkOutputs([job("other"), job("etl", settings)], "own")).toThrow(message);
  });

  test("two jobs may write one table or folder", () => {
    const outputs = { a: trips, b: "shared" };
    expect(() => checkOutputs([job("a", { outputs }), job("b", { outputs })], "own")).not.toThrow();
  });

  test("a dated output is granted on any date", () => {
    const dated = job("etl", { ...nightly, outputs: { a: "s3://lake/d/{date-1:%Y/%m}/day={date}/" } });
    expect(outputLocations([dated], "own")[1].uri).toBe("s3://lake/d/????/??/day=????-??-??");
  });

  test("a parameter or an argument that no grant covers gets a warning", () => {
    const policyStatements = [{ Action: "s3:GetObject", Resource: "arn:aws:s3:::granted/a/*" }];
    const etl = job("etl", {
      outputs: { out: "s3://lake/out" },
      policyStatements,
      params: { a: "s3a://lake/out/x", b: ["s3://granted/a/b/c.csv", "s3://granted/b"], c: "s3://lake/in/1.csv" },
      args: ["--to=s3://lake/outside", "s3://granted/a"],
    });
    const named = ungrantedUris(etl, [etl, job("other", { inputs: { raw: "s3://lake/in" } })], "own");
    expect(named.map((warning) => /: (\S+ names \S+),/.exec(warning)?.[1])).toEqual([
      "params.b names s3://granted/b",
      "args[0] names s3://lake/outside",
    ]);
  });
});

describe("Spark's settings", () => {
  const cluster = { image: "image", region: "eu-west-1" };
  const placement = { launcher: "", bundle: "", inputs: {}, output: "", cluster, catalogs: { glue: cluster } };

  test("a job without tables gets no catalog and no jar", () => {
    expect(JSON.stringify(applicationSpec(job("etl"), placement))).not.toMatch(/iceberg/i);
    expect(withJobJars({ jars: [] }, [job("etl", { outputs: { a: "x" } })]).jars).toEqual([]);
  });

  test("a job's own extensions and class path are kept, after Iceberg's", () => {
    const sparkConf = { "spark.sql.extensions": "Own", "spark.driver.extraClassPath": "/own.jar" };
    expect(applicationSpec(job("etl", { inputs: { trips }, sparkConf }), placement).sparkConf).toMatchObject({
      "spark.sql.extensions": expect.stringMatching(/IcebergSparkSessionExtensions,Own$/),
      "spark.driver.extraClassPath": `${GLUE_JAR_PATH}:/own.jar`,
    });
  });

  test("a table that only a preview reads is in the image too, and another Iceberg is refused", () => {
    const jobs = [job("etl", { preview: { inputs: { trips } } })];
    expect(withJobJars(withJobJars({ jars: ["a:b:1"] }, jobs), jobs).jars).toEqual([...TABLE_JARS, "a:b:1"]);
    expect(() => withJobJars({ jars: [GLUE_JAR.replace(/[^:]+$/, "1.0")] }, jobs)).toThrow("remove it");
  });

  test("a snapshot's id keeps all its digits", () => {
    expect(snapshotIn('{"current-snapshot-id":8691813620755963362}')).toBe("8691813620755963362");
    for (const none of ["-1", "null"]) expect(snapshotIn(`{"current-snapshot-id":${none}}`)).toBeNull();
  });
});

test.each([
  ["s3a://lake/daily", "s3://lake/daily", true],
  ["s3://lake/daily/*.csv", "s3://lake/daily", true],
  ["s3://lake/daily/", "s3://lake/daily/day={date}", true],
  ["s3://lake/daily/day={date-1}/x", "s3://lake/daily/day={date}", true],
  ["s3://lake/daily/day=2027-01-*", "s3://lake/daily/day={date}", true],
  ["s3://lake/daily/day=2027-01-01", "s3://lake/daily/day={date}", true],
  ["s3://lake/daily/*", "s3://lake/daily/day={date}", true],
  ["s3://lake/daily/readme", "s3://lake/daily/day={date}", false],
  ["s3://lake/d/{date}/raw", "s3://lake/d/{date}/clean", false],
  ["s3://lake/daily-old", "s3://lake/daily", false],
  ["s3://lake/*", "s3://lake/daily", false],
  ["s3://lake/", "s3://lake/daily", false],
])("%s lies in %s: %s", (uri, folder, wanted) => expect(liesIn(uri, folder)).toBe(wanted));

describe("copies", () => {
  const jobs = [
    job("clean", {
      inputs: { raw: "s3://lake/raw/", zones: { table: "geo.zones" } },
      outputs: { trips: { ...trips, location: "s3://lake/trips" }, export: "s3://lake/export", own: "bucket:mine" },
      kmsKeys: { trips: key("lake"), export: key("lake"), raw: key("lake") },
    }),
    job("sum", {
      inputs: { trips, export: "s3://lake/export/*.csv" },
      params: { also: "s3://lake/export/x", not: "s3://lake/exports" },
      env: { TO: "s3a://main/mine" },
      args: ["--from=s3://lake/export"],
    }),
  ];
  const main = { bucket: "main", kmsKey: key("main") };
  const copy = { project: "my-app", id: "pv-fix-1", bucket: "pv" };

  test("main has a table's location and key wherever one job gave them", () => {
    const [clean, sum] = placeJobs(jobs, { main });
    expect(sum).toMatchObject({ inputs: { trips: { location: "s3://lake/trips" } }, kmsKeys: { trips: key("lake") } });
    expect(clean.outputs).toMatchObject({ export: "s3://lake/export", own: "s3://main/mine" });
  });

  test("another environment writes only in its own bucket and databases, and reads back what it wrote", () => {
    const [clean, sum] = placeJobs(jobs, { main, copy });
    const copied = {
      table: "my_app__pv_fix_1__mobility.trips",
      location: "s3://pv/tables/my_app__pv_fix_1__mobility.db/trips",
    };
    expect(clean.outputs).toEqual({ trips: copied, export: "s3://pv/lake/export", own: "s3://pv/mine" });
    expect(clean.inputs).toEqual({
      raw: "s3://lake/raw/",
      zones: { table: "geo.zones", location: "s3://main/tables/geo.db/zones" },
    });
    expect(clean.kmsKeys).toEqual({ raw: key("lake"), zones: key("main") });
    expect(sum.inputs).toEqual({ trips: copied, export: "s3://pv/lake/export/*.csv" });
    expect([sum.params, sum.env, sum.args]).toEqual([
      { also: "s3://pv/lake/export/x", not: "s3://lake/exports" },
      { TO: "s3://pv/mine" },
      ["--from=s3://pv/lake/export"],
    ]);
  });

  test("no two projects, environments or databases share a copy's name, and no job may write one", () => {
    const word = (pattern: RegExp) => fc.stringMatching(pattern);
    const parts = fc.tuple(word(/^a([a-]{0,3}a)?$/), word(/^a(-?a){0,2}$/), word(/^a(_?a){0,2}_?$/));
    const name = ([name, id, database]: string[]) => copiedDatabase({ name }, id, database);
    fc.assert(
      fc.property(
        fc.uniqueArray(parts, { selector: String, minLength: 30 }),
        (all) => new Set(all.map(name)).size === all.length,
      ),
      { seed: 1 },
    );
    expect(() => placeJobs([job("etl", { outputs: { a: { table: "p__staging__db.t" } } })], { main })).toThrow(
      "__ marks",
    );
  });

  describe("of a local run", () => {
    const config = defineConfig({ jobs });
    const local = (index: number, choices = {}) =>
      withLocalOutputs(jobs[index], config, { master: "local[1]", inputs: {}, ...choices });

    test("are in the project, unless the command line names a place", () => {
      expect(JSON.stringify(local(0).outputs)).not.toContain("s3:");
      expect(local(1).inputs.export).toBe(`${local(0).outputs.export}/*.csv`);
      expect(local(0, { write: { export: "s3://lake/try" } }).outputs.export).toBe("s3://lake/try");
      expect(local(1, { inputs: { export: "s3://lake/export" } }).inputs.export).toBe("s3://lake/export");
      expect(() => local(0, { write: { trips: "x" } })).toThrow("clean has export, own");
    });

    test("are made first by --upstream, unless the command line gives those inputs", () => {
      const needed = (given: object) => jobsNeededBy("sum", config, () => ({ ...given })).map(({ name }) => name);
      expect(needed({ trips: "table:a.b" })).toEqual(["clean"]);
      expect(needed({ trips: "table:a.b", export: "here" })).toEqual([]);
    });

    test("on YARN must be named, and cannot be tables", () => {
      const files = job("etl", { outputs: { a: "s3://lake/a" } });
      expect(() => withLocalOutputs(files, config, { master: "yarn", inputs: {} })).toThrow("--write a=URI");
      expect(() => local(0, { master: "yarn" })).toThrow("uses tables");
    });
  });
});

test("in a deploy a job waits for those that write its inputs, unless that would make a cycle", () => {
  const [a, b] = [{ table: "db.a" }, { table: "db.b" }];
  const order = (...jobs) => inWritingOrder(jobs, "own").map(({ job, after }) => [job.name, ...after].join("<"));
  const writer = job("writer", { outputs: { a, files: "s3://lake/daily/day=1" } });
  expect(order(job("reader", { inputs: { a } }), writer)).toEqual(["writer", "reader<writer"]);
  expect(order(job("reader", { inputs: { a: "s3://lake/daily" } }), writer)).toEqual(["writer", "reader<writer"]);
  expect(order(job("reader", { inputs: { a } }), { ...writer, ...nightly })).toEqual(["reader", "writer"]);
  expect(order(job("one", { inputs: { b }, outputs: { a } }), job("two", { inputs: { a }, outputs: { b } }))).toEqual([
    "one",
    "two<one",
  ]);
});
