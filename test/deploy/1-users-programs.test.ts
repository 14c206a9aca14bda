import { readFileSync } from "node:fs";
import { join } from "node:path";
import { HeadObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { defineJob } from "../../model/job";
import { currentSnapshot } from "../../runtime/clients/glue";
import { readJson, s3Client } from "../../runtime/clients/s3";
import { findSources } from "../../runtime/deploy/sources";
import { sourcesOf } from "../../runtime/deploy/sources/declared";
import { clusterJobs, PUBLISHED, testClusterCases } from "../programs/cluster";
import { ensurePlatform, MINUTES, Project, succeeds } from "../support/deploy";
import { denied, jobRequests, neededBy } from "../support/replay";

jest.setTimeout(15 * MINUTES);

const s3 = s3Client({ region: "us-east-1" });
const project = new Project();
const earlierRequests = jobRequests().length;

/** The reader comes first and has no `after`, so only its inputs say that it must wait. */
const TABLE_JOBS = [
  {
    name: "total",
    program: "test/programs/tables/total.py",
    inputs: { visits: { table: "web.visits" }, export: "bucket:export" },
    outputs: { totals: { table: "web.totals" } },
    args: ["{visits}", "{export}", "{totals}", "s3://elsewhere/notes"],
    retries: 0,
  },
  {
    name: "load",
    program: "test/programs/tables/load.py",
    inputs: { raw: project.write("raw.csv", "north,1\nsouth,2\n") },
    params: { day: "mon" },
    outputs: { visits: { table: "web.visits" }, export: "export" },
    retries: 0,
  },
];
let deployed: string;

beforeAll(async () => {
  await ensurePlatform();
  deployed = await succeeds(project.configure({ jobs: [...(await clusterJobs()), ...TABLE_JOBS] }).deployJobs());
});

testClusterCases(project);

describe("tables", () => {
  test("a job reads the table and the folder that another has written in the same deploy", async () => {
    await succeeds(project.sparkyard("results", "total", "--out", project.dir));
    const json = (file: string) => JSON.parse(readFileSync(join(project.dir, "total", file), "utf8"));
    expect(json("metrics.json")).toEqual({ north: 1, south: 2, exported: 2 });
    expect(json("_run.json")).toMatchObject({
      read: { tables: { "web.visits": await currentSnapshot(s3, "web.visits") } },
      wrote: { tables: { "web.totals": expect.stringMatching(/^\d+$/) } },
    });
  });

  test("the deploy warns of a place that nothing grants", () => {
    expect(deployed).toContain(
      "job total: args[3] names s3://elsewhere/notes, which the job may neither read nor write",
    );
  });

  test("the next deploy has nothing to do for them", async () => {
    const plan = await succeeds(project.cdktf("diff", "main-jobs"));
    expect(plan.match(/# \S+job-(load|total)\S+.* (will|must) be/g)).toBeNull();
    // The job that failed would be submitted again.
    expect(plan).toMatch(/# \S+job-leak\S+.* (will|must) be/);
  });
});

test("the role's policy allows every S3 and Glue request that they made, the committer's included", async () => {
  const needed = neededBy(jobRequests().slice(earlierRequests));
  expect(needed.map(([action]) => action)).toEqual(
    expect.arrayContaining(["s3:DeleteObject", "s3:ListBucketMultipartUploads", "glue:UpdateTable"]),
  );
  expect(await denied(needed)).toEqual([]);
});

test("a program that is published anew changes the fingerprint, and one that is missing is named", async () => {
  const find = (key: string) =>
    findSources(s3, sourcesOf(defineJob({ name: "etl", program: `s3://${PUBLISHED.Bucket}/${key}` })));
  const before = await find(PUBLISHED.Key);
  await s3.send(new PutObjectCommand({ ...PUBLISHED, Body: "print(2)" }));
  expect((await find(PUBLISHED.Key)).content).not.toBe(before.content);
  await expect(find("absent.py")).rejects.toThrow("job etl: program: s3://team-ci/absent.py matches no object");
});

describe("sparkyard run on S3", () => {
  const key = "arn:aws:kms:us-east-1:123456789012:key/11111111-2222-3333-4444-555555555555";
  const local = new Project();
  const code = `
import sys, sparkyard
s3 = sparkyard.files.file_system(sys.argv[1])[0].getS3AInternals()
sparkyard.metrics(key=s3.shareCredentials("test").resolveCredentials().accessKeyId())`;
  const jobs = [local.job("whoami", code, { args: ["{output}"], kmsKeys: { output: key } })];
  const run = (config: object) =>
    local.configure({ ...config, jobs }).sparkyard("run", "whoami", "--output", `s3://${PUBLISHED.Bucket}/out`);

  test("refuses another account's credentials", async () => {
    const { code, output } = await run({ account: "999999999999" }).done;
    expect([code, output]).toEqual([1, expect.stringContaining("The config is for account 999999999999")]);
  });

  test("works as the config's role, and writes with the output's key", async () => {
    await succeeds(run({ assumeRole: "arn:aws:iam::123456789012:role/deployer" }));
    expect(await readJson(s3, `s3://${PUBLISHED.Bucket}/out/metrics.json`)).toEqual({
      key: expect.stringMatching(/^ASIA/),
    });
    const written = await s3.send(new HeadObjectCommand({ Bucket: PUBLISHED.Bucket, Key: "out/metrics.json" }));
    expect(written.SSEKMSKeyId).toBe(key);
  });
});
