/** Two runs on Comet: one reads the sandbox's S3 with container credentials, and one an old file. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { sparkTools } from "../../runtime/toolchain/spark";
import { exec } from "../../runtime/util/exec";
import { packagePath } from "../../runtime/util/paths";
import { type LocalAws, startAws } from "../../sandbox/aws";
import { QUICK_JVM } from "../../sandbox/spark";

jest.setTimeout(900_000);

/** Spark 2 stored 1000-01-01 as the day that today's calendar calls 1000-01-06. */
const WRITE_INPUTS = `import datetime, pyarrow as a, pyarrow.parquet as p
p.write_table(a.table({"id": [1, 2, 39], "odd": [0.0, -0.0, float("nan")]}), "rows.parquet")
old = a.table({"day": [datetime.date(1000, 1, 6)]}, metadata={"org.apache.spark.version": "2.4.8"})
p.write_table(old, "old.parquet")`;
const OLD = `import sys
from pyspark.sql import SparkSession
days = SparkSession.builder.getOrCreate().read.parquet(sys.argv[1]).selectExpr("string(min(day))")
print("first:", days.collect()[0][0])
days.explain()`;

const cwd = mkdtempSync(join(tmpdir(), "sparkyard-comet-"));
let aws: LocalAws;
let answers: Record<string, Record<"comet" | "jvm", { rows: string[][]; plan: string }>>;
let old: string;
let report: { fallbacks: object[]; use: { executors: { heapMiB: object } } };

beforeAll(async () => {
  aws = await startAws({ dir: cwd, cluster: { server: "", caData: "" } });
  const credentials = { accessKeyId: "spark", secretAccessKey: "spark" };
  const s3 = new S3Client({ endpoint: aws.endpoint, region: "eu-west-1", credentials, forcePathStyle: true });
  await exec((await sparkTools()).python, ["-c", WRITE_INPUTS], { cwd });
  await s3.send(new CreateBucketCommand({ Bucket: "far" }));
  const Body = readFileSync(join(cwd, "rows.parquet"));
  await s3.send(new PutObjectCommand({ Bucket: "far", Key: "rows/a.parquet", Body }));

  const job = {
    name: "native",
    program: packagePath("test/spark/comet.py"),
    engine: "comet",
    inputs: { rows: "s3://far/rows/" },
    outputs: { totals: { table: "shop.totals" } },
  };
  const dates = { name: "old", program: "old.py", engine: "comet", inputs: { old: "old.parquet" }, args: ["{old}"] };
  writeFileSync(join(cwd, "old.py"), OLD);
  writeFileSync(join(cwd, "config.json"), JSON.stringify({ jobs: [job, dates] }));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("AWS_"))),
    ...{ AWS_ENDPOINT_URL: aws.endpoint, AWS_ACCESS_KEY_ID: "spark", AWS_SECRET_ACCESS_KEY: "spark" },
    ...{ AWS_EC2_METADATA_DISABLED: "true", SPARKYARD_CONFIG: "config.json", SPARK_SUBMIT_OPTS: QUICK_JVM },
  };
  const sparkyard = (...args) => exec(process.execPath, [packagePath("bin/sparkyard.cjs"), ...args], { cwd, env });
  await sparkyard("run", "native", "--output", "out", "--master", "local[2]");
  old = await sparkyard("run", "old", "--output", "old", "--master", "local[1]");
  answers = JSON.parse(readFileSync(join(cwd, "out/answers.json"), "utf8"));
  report = JSON.parse(await sparkyard("inspect", "./out", "--json"));
});

afterAll(async () => {
  await aws?.stop();
  rmSync(cwd, { recursive: true });
});

test("Spark has all that a driver's pod loads early", () => expect(answers.warmUpSteps).toBe(6));

// Comet's library is built only for Linux.
(process.platform === "linux" ? describe : describe.skip)("Comet", () => {
  test.each([
    ["a file", "CometNativeScan", "42"],
    ["a table", "CometHashAggregate", "0,2;1,0"],
    ["signed zeros", "CometHashAggregate", "2,0,2"],
  ])("gives the JVM's answer for %s", (name, operator, rows) => {
    const { comet, jvm } = answers[name];
    expect([comet.rows.join(";"), jvm.rows.join(";")]).toEqual([rows, rows]);
    expect(comet.plan).toContain(operator);
    expect(jvm.plan).not.toContain("Comet");
  });

  test("is told a bucket's own region, and leaves tables to Iceberg's reader", () => {
    expect(answers.region).toBe("eu-west-1");
    expect(answers["a table"].comet.plan).toContain("BatchScan");
  });

  test("reads Spark 2's dates through Spark's reader, and still does the rest", () => {
    expect(old).toContain("first: 1000-01-01");
    expect(old).toMatch(/old\.parquet is one.*CometHashAggregate/s);
  });

  test("has inspect say why a query stayed on the JVM, and count both halves of the memory", () => {
    expect(report.fallbacks).toContainEqual(
      expect.objectContaining({ reason: expect.stringMatching(/input_file_name/) }),
    );
    expect(report.use.executors.heapMiB).toMatchObject({ asked: 2048 });
  });
});
