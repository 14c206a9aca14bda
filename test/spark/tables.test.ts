/** Jobs with tables and named outputs: as a cluster submits them against moto, and under `sparkyard run`. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  CreateDatabaseCommand,
  CreateTableCommand,
  GetDatabasesCommand,
  UpdateTableCommand,
} from "@aws-sdk/client-glue";
import { CreateBucketCommand, DeleteObjectCommand, HeadObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { tableStatements } from "../../constructs/iam/glue-grants";
import { locationStatements } from "../../constructs/iam/grants";
import { defineJob } from "../../model/job";
import { locationsOf, tablesOf, writingKeys } from "../../model/job/locations";
import { outputFolders, warehouseOf } from "../../model/job/output";
import { mapValues } from "../../model/objects";
import { toS3a } from "../../model/s3-uri";
import { applicationSpec } from "../../model/spark/manifest";
import { currentSnapshot, findTable, glueBeside } from "../../runtime/clients/glue";
import { listObjects, readJson, s3Client } from "../../runtime/clients/s3";
import { createDatabases, findSources } from "../../runtime/deploy/sources";
import { bundleOf, programOf } from "../../runtime/deploy/sources/bundle";
import { sourcesOf } from "../../runtime/deploy/sources/declared";
import { dropDatabases } from "../../runtime/deploy/sources/tables";
import { javaTools } from "../../runtime/toolchain/jars";
import { pythonEnv } from "../../runtime/toolchain/python";
import { sparkTools } from "../../runtime/toolchain/spark";
import { exec } from "../../runtime/util/exec";
import { packagePath } from "../../runtime/util/paths";
import { type LocalAws, startAws } from "../../sandbox/aws";
import { driverLaunch } from "../../sandbox/operator/host/spark";
import { sandboxSpark } from "../../sandbox/spark";
import { decide, glueArn, permissionsFor } from "../support/s3-policy";

jest.setTimeout(600_000);

const [region, bucket] = ["us-east-1", "own"];
const KEY = "arn:aws:kms:us-east-1:123456789012:key/11111111-2222-3333-4444-555555555555";
const dir = mkdtempSync(join(tmpdir(), "sparkyard-tables-"));
const program = (name: string) => packagePath("test/programs/tables", name);
const shell = { ...process.env };
let aws: LocalAws;
let s3: ReturnType<typeof s3Client>;

beforeAll(async () => {
  aws = await startAws({ dir, cluster: { server: "https://127.0.0.1:1", caData: "" } });
  const keys = { AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test", AWS_EC2_METADATA_DISABLED: "true" };
  Object.assign(process.env, keys, { AWS_ENDPOINT_URL: aws.endpoint, AWS_DEFAULT_REGION: region });
  s3 = s3Client({ region });
  for (const Bucket of [bucket, "lake"]) await s3.send(new CreateBucketCommand({ Bucket }));
  const DatabaseInput = { Name: "brought", LocationUri: "s3://lake/warehouse/" };
  await glueBeside(s3).send(new CreateDatabaseCommand({ DatabaseInput }));
});
afterAll(async () => {
  process.env = shell;
  await aws.stop();
  rmSync(dir, { recursive: true });
});

/** Does what a deploy and the operator do for a job, and returns its last message and what it asked of AWS. */
async function submit(job) {
  await findSources(s3, sourcesOf(job, bucket));
  await createDatabases(s3, sourcesOf(job, bucket));
  const scratch = mkdtempSync(join(dir, "run-"));
  const bundle = bundleOf(programOf(job));
  writeFileSync(join(scratch, "bundle.zip"), bundle.zip());
  const spec = applicationSpec(job, {
    launcher: bundle.launcher,
    bundle: `file:${scratch}/bundle.zip`,
    inputs: {},
    output: `s3a://${bucket}/${job.name}`,
    fingerprint: "f",
    outputs: mapValues(outputFolders(job, bucket), toS3a),
    catalogs: { glue: { region, warehouse: warehouseOf(bucket) } },
    cluster: { image: "", region, kmsKeys: writingKeys(job, { bucket }) },
  });
  const spark = await sandboxSpark({ pythonPackages: [], jars: [] } as any, aws);
  const terminationLog = join(scratch, "message");
  const app = { metadata: { name: job.name }, spec } as any;
  const { command, args, env } = driverLaunch(spark, app, "id", { scratch, terminationLog, port: 0, env: {} });
  rmSync(aws.s3Log, { force: true });
  const { status, stderr } = spawnSync(command, args, { env, cwd: scratch, encoding: "utf8", maxBuffer: 2 ** 28 });
  const requests = readFileSync(aws.s3Log, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return {
    status,
    requests,
    message: existsSync(terminationLog) ? readFileSync(terminationLog, "utf8") : stderr.slice(-3000),
  };
}

function policyOf(job) {
  const Statement = [
    ...locationStatements("aws", locationsOf([job], { bucket })),
    ...tableStatements({ partition: "aws", region, id: "123456789012" }, tablesOf([job])),
  ];
  return [JSON.parse(JSON.stringify({ Version: "2012-10-17", Statement }))];
}

async function denied(job, permissions: [string, string][]) {
  const distinct = [...new Set(permissions.map((pair) => pair.join(" ")))];
  const verdicts = await Promise.all(
    distinct.map((pair) => decide(policyOf(job), ...(pair.split(" ") as [string, string]))),
  );
  return distinct.filter((_, i) => verdicts[i] !== "Allowed");
}

/** The rows of each table, by a client that shares no code with Spark. */
async function readWithPyIceberg(...tables: string[]) {
  const code = `
import json, sys
from pyiceberg.catalog import load_catalog
catalog = load_catalog("glue", **{"type": "glue", "glue.endpoint": sys.argv[1], "s3.endpoint": sys.argv[1], "s3.region": "${region}"})
rows = lambda name: catalog.load_table(name).scan().to_arrow().to_pylist()
print(json.dumps([sorted(f"{row['day']}{row['n']}" for row in rows(name)) for name in sys.argv[2:]]))`;
  const python = join(await pythonEnv("dev", ["jobs", "spark", "dev"]), "bin/python");
  return JSON.parse(await exec(python, ["-c", code, aws.endpoint, ...tables], { env: process.env }));
}

const DAYS = ["mon1", "mon2", "thu5", "tue3", "wed4"];

describe("a Python job", () => {
  const job = defineJob({
    name: "trials",
    program: program("trials.py"),
    outputs: {
      days: { table: "web.days" },
      saved: { table: "brought.saved", location: "s3://lake/warehouse/saved" },
      shared: { table: "web.shared" },
      export: "s3://lake/exports/daily/",
    },
    kmsKeys: { saved: KEY },
  });
  let run: Awaited<ReturnType<typeof submit>>;
  let result: string;
  let seen: any;

  beforeAll(async () => {
    run = await submit(job);
    result = /^result: (.*)/.exec(run.message)?.[1] as string;
    if (!result) throw new Error(run.message);
    seen = await readJson(s3, `${result}metrics.json`);
  });

  test("a repeated day leaves no duplicates, and two writers lose nothing, as PyIceberg reads them", async () => {
    const appended = ["a", "b"].flatMap((writer) => [0, 1, 2, 3, 4, 5, 6, 7].map((n) => writer + n));
    expect(await readWithPyIceberg("web.days", "web.shared", "brought.saved")).toEqual([DAYS, appended, ["mon1"]]);
  });

  test("tables lie where Athena can read them, under the output's key", async () => {
    expect((await findTable(s3, "web.days"))?.metadata).toMatch(/^s3:\/\/own\/tables\/web.db\/days\/metadata\//);
    const files = await listObjects(s3, "lake", "warehouse/saved/");
    expect(files.map(({ key }) => key)).toContainEqual(expect.stringMatching(/\.parquet$/));
    for (const { key: Key } of files)
      expect((await s3.send(new HeadObjectCommand({ Bucket: "lake", Key }))).SSEKMSKeyId).toBe(KEY);
  });

  test("its record has the snapshots that the deploy sees", async () => {
    const { wrote } = (await readJson(s3, `${result}_run.json`)) as any;
    expect(wrote.tables["web.days"]).toMatch(/^\d{6,}$/);
    expect(wrote.tables["web.days"]).toBe(await currentSnapshot(s3, "web.days"));
  });

  test("a folder's readers see what the manual says, during a write and after it has failed", () => {
    const old = ["mon1", "tue3"];
    expect(seen).toEqual({
      saved: ["mon1"],
      overwritten: old,
      dynamic: { during: old, after: old },
      append: { during: old, after: old },
      whole: { during: [], after: [] },
    });
  });

  test("its grants allow every request that it made", async () => {
    const needed = run.requests.flatMap(permissionsFor);
    expect(needed.map(([action]) => action)).toEqual(expect.arrayContaining(["glue:CreateTable", "glue:UpdateTable"]));
    expect(await denied(job, needed)).toEqual([]);
  });
});

describe("a jar that is killed while it overwrites a table", () => {
  const jar = join(dir, "copy.jar");
  const job = defineJob({
    name: "copy",
    program: jar,
    mainClass: "Copy",
    inputs: { from: { table: "web.days" } },
    outputs: { to: { table: "web.copy" }, folder: "copied" },
    args: ["{from}", "{to}", "{folder}"],
  });
  let run: Awaited<ReturnType<typeof submit>>;

  beforeAll(async () => {
    const [bin, classes] = [join(await javaTools(), "bin"), join(dir, "classes")];
    const jars = join((await sparkTools()).sparkHome, "jars/*");
    await exec(join(bin, "javac"), ["-proc:none", "-cp", jars, "-d", classes, program("Copy.java")]);
    await exec(join(bin, "jar"), ["--create", "--file", jar, "-C", classes, "."]);
    run = await submit(job);
    if (run.status !== 137) throw new Error(run.message);
  });

  test("leaves it as it was, though a new file was written", async () => {
    expect(await readWithPyIceberg("web.copy")).toEqual([DAYS]);
    const files = await listObjects(s3, bucket, "tables/web.db/copy/data/");
    const writes = new Set(files.map(({ key }) => /[\da-f-]{36}(?=-0-\d+\.parquet)/.exec(key)?.[0]));
    expect(writes.size).toBe(2);
  });

  test("has overwritten one partition of a folder at a time", async () => {
    const keys = (await listObjects(s3, bucket, "copied/day")).map(({ key }) => key.split("/")[1]);
    expect(keys).toEqual(["day=mon", "day=tue"]);
  });

  test("is allowed all that it did, and not to change its input", async () => {
    expect(await denied(job, run.requests.flatMap(permissionsFor))).toEqual([]);
    const forbidden: [string, string][] = [
      ["glue:UpdateTable", glueArn("table/web/days")],
      ["glue:DeleteTable", glueArn("table/web/copy")],
      ["glue:GetTable", glueArn("table/web/shared")],
      ["s3:PutObject", "arn:aws:s3:::own/tables/web.db/days/data/x.parquet"],
      ["s3:DeleteObject", "arn:aws:s3:::own/tables/web.db/days/metadata/x.json"],
    ];
    expect(await denied(job, forbidden)).toHaveLength(forbidden.length);
  });
});

describe("a deploy's look at tables", () => {
  const job = (settings: object) => defineJob({ name: "etl", program: program("load.py"), ...settings });
  const content = async (each, jobs?) => (await findSources(s3, sourcesOf(each, bucket, jobs))).content;
  const create = (Name: string, Location: string, metadata?: object) => {
    const Key = `${Name}/metadata/1.metadata.json`;
    const Parameters = metadata && { table_type: "ICEBERG", metadata_location: `s3://lake/${Key}` };
    const TableInput = { Name, Parameters, StorageDescriptor: { Location } };
    return Promise.all([
      s3.send(new PutObjectCommand({ Bucket: "lake", Key, Body: JSON.stringify(metadata ?? {}) })),
      glueBeside(s3).send(new CreateTableCommand({ DatabaseName: "brought", TableInput })),
    ]);
  };

  test("a snapshot decides the fingerprint, unless a job of the deploy writes the table", async () => {
    await create("zones", "s3://lake/zones", { "current-snapshot-id": 1 });
    const zones = { table: "brought.zones", location: "s3://lake/zones" };
    const [reader, writer] = [job({ inputs: { zones } }), job({ outputs: { zones } })];
    const nightly = job({ outputs: { zones }, schedule: { cron: "0 2 * * *" } });
    const both = job({ inputs: { old: zones }, outputs: { zones } });
    const look = () =>
      Promise.all([content(reader), content(reader, [nightly]), content(reader, [writer]), content(both)]);
    const before = await look();
    const Body = '{"current-snapshot-id" : 2}';
    await s3.send(new PutObjectCommand({ Bucket: "lake", Key: "zones/metadata/1.metadata.json", Body }));
    expect((await look()).map((each, i) => each !== before[i])).toEqual([true, true, false, false]);
  });

  test("so does an input's folder, less what the deploy writes inside it", async () => {
    const each = job({ inputs: { all: "s3://lake/wide/" }, outputs: { clean: "s3://lake/wide/clean" } });
    const after = async (Key: string) => {
      await s3.send(new PutObjectCommand({ Bucket: "lake", Key, Body: "1" }));
      return content(each);
    };
    const before = await content(each);
    expect(await after("wide/clean/part-0")).toBe(before);
    expect(await after("wide/raw.csv")).not.toBe(before);
  });

  test("a table that the job could not use is refused, with the way forward", async () => {
    await create("old", "s3://lake/old", { "current-snapshot-id": -1 });
    await create("hive", "s3://lake/hive/");
    await create("apart", "s3://lake/apart", { properties: { "write.data.path": "s3://lake/data" } });
    await create("gone", "s3://lake/gone", {});
    await s3.send(new DeleteObjectCommand({ Bucket: "lake", Key: "gone/metadata/1.metadata.json" }));
    for (const [settings, message] of [
      [
        { outputs: { t: { table: "brought.gone", location: "s3://lake/gone" } } },
        "--database-name brought --name gone",
      ],
      [{ inputs: { t: { table: "brought.old" } } }, 'write { table: "brought.old", location: "s3://lake/old" }'],
      [
        { inputs: { t: { table: "brought.hive" } } },
        "not an Iceberg table; give its files as the input: s3://lake/hive/",
      ],
      [
        { inputs: { t: { table: "brought.apart", location: "s3://lake/apart" } } },
        "write.data.path set to s3://lake/data",
      ],
      [{ inputs: { t: { table: "none.such" } } }, "job etl: input t: Glue has no table none.such"],
      [
        { outputs: { t: { table: "brought.new" } } },
        "output t: brought.new would be created in s3://lake/warehouse/new",
      ],
      [{ outputs: { t: { table: "web.new", location: "s3://lake/x" } } }, "remove its location"],
    ] as const)
      await expect(content(job(settings))).rejects.toThrow(message);
  });

  test("the sandbox's Glue refuses an update of a table that has changed since, as AWS does", async () => {
    await create("raced", "s3://lake/raced");
    const update = { DatabaseName: "brought", TableInput: { Name: "raced" }, VersionId: "1" };
    await glueBeside(s3).send(new UpdateTableCommand(update));
    await expect(glueBeside(s3).send(new UpdateTableCommand(update))).rejects.toHaveProperty(
      "name",
      "ConcurrentModificationException",
    );
  });

  test("dropping an environment's copies leaves all other databases", async () => {
    const outputs = { a: { table: "p__pv_1__web.t" }, b: { table: "p__pv_12__web.t" } };
    await createDatabases(s3, sourcesOf(job({ outputs }), bucket));
    await dropDatabases(s3, "p__pv_1__");
    const { DatabaseList = [] } = await glueBeside(s3).send(new GetDatabasesCommand({}));
    expect(DatabaseList.map(({ Name }) => Name).sort()).toEqual(["brought", "p__pv_12__web", "web"]);
  });
});

test("sparkyard run writes copies in the project, which later runs read beside a table in Glue", async () => {
  const project = mkdtempSync(join(dir, "project-"));
  const jobs = [
    {
      name: "load",
      program: program("load.py"),
      inputs: { raw: "raw.csv" },
      params: { day: "{date}" },
      outputs: { visits: { table: "site.visits" }, export: "s3://lake/visits/" },
      schedule: { cron: "0 2 * * *" },
    },
    {
      name: "total",
      program: program("total.py"),
      inputs: { visits: { table: "site.visits" }, export: "s3://lake/visits", days: { table: "web.days" } },
      outputs: { totals: { table: "site.totals" } },
      args: ["{visits}", "{export}", "{totals}"],
    },
  ];
  writeFileSync(join(project, "sparkyard.config.ts"), `export default ${JSON.stringify({ jobs })}`);
  writeFileSync(join(project, "raw.csv"), "north,1\nsouth,2\n");
  for (const name of ["load", "total"]) {
    const args = [packagePath("bin/sparkyard.cjs"), "run", name, "--output", name];
    await exec(process.execPath, args, { cwd: project, env: process.env });
  }
  const json = (file: string) => JSON.parse(readFileSync(join(project, "total", file), "utf8"));
  expect(json("metrics.json")).toEqual({ north: 1, south: 2, exported: 2 });
  expect(json("_run.json").read.tables["web.days"]).toBe(await currentSnapshot(s3, "web.days"));
  expect([await findTable(s3, "site.visits"), await listObjects(s3, "lake", "visits")]).toEqual([undefined, []]);
});
