/** examples/pipeline on the real pickups, as pods. May's file comes late, so the first night fails and is backfilled. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { CreateBucketCommand, HeadObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import { CreateTopicCommand, SNSClient, SubscribeCommand } from "@aws-sdk/client-sns";
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import example from "../../examples/pipeline/sparkyard.config";
import { changeJob } from "../../model/job";
import { fillDate } from "../../model/job/dates";
import { JOB_LABEL } from "../../model/spark/manifest";
import { paths } from "../../runtime/clients/kube";
import { listObjects, readJson, s3Client } from "../../runtime/clients/s3";
import { pastRunIds, readPastRun } from "../../runtime/runs/past-runs";
import { exec } from "../../runtime/util/exec";
import { ensurePlatform, MAIN_BUCKET, MINUTES, Project, succeeds, until } from "../support/deploy";
import { describeWithData, sharedData } from "../support/shared";
import { kube, logOf, namespace, podsOf } from "./support";

jest.setTimeout(20 * MINUTES);

const region = "us-east-1";
const [s3, sns, sqs] = [s3Client({ region }), new SNSClient({ region }), new SQSClient({ region })];
const project = new Project();
const RAW = "bucket:raw/uber/";
const KEY = "arn:aws:kms:us-east-1:123456789012:key/11111111-2222-3333-4444-555555555555";

/** It shares this deploy because it needs the same image. It fails unless Comet scanned its files and summed its table. */
const native = {
  name: "native",
  program: join(__dirname, "programs/native.py"),
  engine: "comet",
  retries: 0,
  executors: { count: 1, memory: "1g" },
  outputs: { totals: { table: "shop.totals" } },
  output: "s3://acme-lake/native",
  kmsKeys: { output: KEY },
  overrides: { executor: { deleteOnTermination: false } },
};

const month = (name) => readFileSync(sharedData(`real/uber/uber-raw-data-${name}14.csv.gz`));
const deliver = (name) =>
  s3.send(new PutObjectCommand({ Bucket: MAIN_BUCKET, Key: `raw/uber/${name}.csv.gz`, Body: month(name) }));
const runsOf = async (job) =>
  Promise.all((await pastRunIds(s3, MAIN_BUCKET, job)).map((id) => readPastRun(s3, MAIN_BUCKET, job, id)));
const ended = (job) => until(async () => (await runsOf(job)).find(({ alert }) => alert !== "due"), 900, 1000);

/** The pickups in the city on the day of May that a date replays, counted without Spark. */
function pickupsOn(date: string) {
  const lines = gunzipSync(month("may")).toString().split("\n");
  const points = lines.filter((line) => line.startsWith(`"5/${Number(date.slice(8))}/`)).map((line) => line.split(","));
  return points.filter(([, lat, lon]) => +lat >= 40.49 && +lat <= 40.92 && +lon >= -74.27 && +lon <= -73.68).length;
}

describeWithData("the example pipeline", () => {
  let QueueUrl: string;
  let night: string;
  const alerts = async () =>
    (
      await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 0 }))
    ).Messages?.map(({ Body }) => JSON.parse(Body));

  test("the deploy trains, and the clock starts the first night", async () => {
    await ensurePlatform();
    await deliver("apr");
    await s3.send(new CreateBucketCommand({ Bucket: "acme-lake" }));
    ({ QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: "on-call" })));
    const { TopicArn } = await sns.send(new CreateTopicCommand({ Name: "alerts" }));
    const Endpoint = `arn:aws:sqs:${region}:123456789012:on-call`;
    await sns.send(new SubscribeCommand({ TopicArn, Protocol: "sqs", Endpoint }));
    const changes = {
      clean: { inputs: { raw: RAW }, schedule: { cron: "* * * * *" } },
      train: { inputs: { input: RAW } },
    };
    const jobs = example.jobs.map((job) => changeJob(job, { executors: { count: 1 }, ...changes[job.name] }));
    project.configure({ jobs: [...jobs, native], alerts: { topic: TopicArn } });
    const deploy = project.sparkyard("deploy", "--yes");

    // One night is enough.
    const labels = `${JOB_LABEL}=clean`;
    const stopped = until(async () => (await kube.list(paths.applications(namespace), { labels }))[0], 900, 1000).then(
      async () => {
        const name = await exec("kubectl", [
          "get",
          "scheduledsparkapplications",
          "-n",
          namespace,
          "-l",
          labels,
          "-oname",
        ]);
        await exec("kubectl", ["patch", "-n", namespace, name.trim(), "--type=merge", '-p={"spec":{"suspend":true}}']);
      },
    );
    const [output] = await Promise.all([succeeds(deploy), stopped]);
    expect(output).toContain("train: completed");
    const clean = await ended("clean");
    expect(clean).toMatchObject({ state: "COMPLETED" });
    night = clean.date;
  });

  test("Comet reads S3 with the pod's identity, within the job's own memory, and the output has its key", async () => {
    const [executor] = await podsOf("native", "executor");
    expect(executor.spec.containers[0].resources.requests.memory).toBe("1433Mi");
    expect(await logOf(executor)).toContain("HadoopS3ACredentialProviderAdapter");
    const keys = (await listObjects(s3, "acme-lake", "native/")).map(({ key }) => key);
    const metrics = keys.find((key) => key.endsWith("/metrics.json"));
    expect(await readJson(s3, `s3://acme-lake/${metrics}`)).toMatchObject({ total: 499_500 });
    const part = new HeadObjectCommand({ Bucket: "acme-lake", Key: keys.find((key) => key.includes("/data/part-")) });
    expect((await s3.send(part)).SSEKMSKeyId).toBe(KEY);
  });

  test("a check fails in the middle, with no retry and no result, and one alert names the job that did not run", async () => {
    expect(await ended("totals")).toMatchObject({ state: "FAILED", date: night, tries: 1, result: null });
    expect(await ended("score")).toMatchObject({ state: "MISSED", date: night });
    expect(await readJson(s3, `s3://${MAIN_BUCKET}/totals/latest.json`)).toBeUndefined();
    const Message = expect.stringMatching(/check failed: rows.*score.*sparkyard rerun totals/s);
    expect(await alerts()).toEqual([expect.objectContaining({ Subject: "sparkyard: job totals failed", Message })]);
  });

  test("once the file has come, a backfill fills the tables and scores each of a date's trips", async () => {
    await deliver("may");
    const dates = [fillDate("{date-1}", night), night];
    await succeeds(project.sparkyard("rerun", "clean", "--date", dates.join(".."), "--downstream"));

    const query = `
      select day, summed, count(*) as trips, count(distinct trip_id) as ids, count(prediction) as scored
      from mobility.trips left join score using (trip_id)
        join (select day, sum(pickups) as summed from mobility.hourly group by day) using (day)
      group by all`;
    const found = JSON.parse(await succeeds(project.sparkyard("sql", "--json", query)));
    const wanted = dates.map((date) => {
      const [day, trips] = [`2014-05-${date.slice(8)}`, pickupsOn(date)];
      return { day, trips, ids: trips, summed: trips, scored: date === night ? trips : 0 };
    });
    expect(wanted[0].trips).toBeGreaterThan(9000);
    expect(new Set(found)).toEqual(new Set(wanted));
    expect(await alerts()).toHaveLength(1);
    expect(await succeeds(project.sparkyard("status"))).toMatch(/^clean .*^└─ totals +COMPLETED.*score +COMPLETED/ms);
  });
});
