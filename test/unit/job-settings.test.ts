import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Testing } from "cdktf";
import { Command } from "commander";
import * as plan from "../../cli/commands/plan";
import { chooseJob } from "../../cli/run/job";
import { defineConfig } from "../../model/config";
import { defineJob } from "../../model/job";
import { isDated, onDate } from "../../model/job/dates";
import { locationsOf } from "../../model/job/locations";
import { doubleBraces } from "../../model/job/placeholders";
import { demandOf } from "../../model/sizing/demand";
import { applicationSpec } from "../../model/spark/manifest";
import { addStacks } from "../../stacks/app";

const jobWith = (settings: object) => defineJob({ name: "etl", program: "etl.py", ...settings });
const cluster = { image: "image", region: "eu-west-1" };
const specOf = (settings: object) =>
  applicationSpec(jobWith(settings), { launcher: "", bundle: "", inputs: {}, output: "", cluster });

describe("args", () => {
  test.each([
    ["{raw}/x", "{raw}/x"],
    ["{{raw}", "{{raw}}"],
    ["{{raw}}", "{{raw}}"],
    ["{{{raw}}}", "{{{raw}}}"],
    ["day={01,02}", "day={{01,02}}"],
    ['{"a":{"b":"{raw}"}}', '{{"a":{{"b":"{raw}"}}}}'],
  ])("%s reaches the launcher as %s", (given, doubled) => expect(doubleBraces(given)).toBe(doubled));

  test("an unknown name is refused with those that there are", () => {
    const job = { inputs: { raw: "raw" }, params: { k: 1 }, after: ["clean"] };
    expect(() => jobWith({ ...job, args: ["{raw}", "{k}", "{clean}", "--to={ouptut}"] })).toThrow(
      'args[3] is "--to={ouptut}"; {ouptut} names nothing; give one of {output}, {clean}, {raw}, {k}, {date}, or write {{',
    );
    expect(() => jobWith({ args: ["{date-1}"] })).toThrow("{date} needs a schedule");
    expect(() => jobWith({ args: ["{date:%H}"], schedule: { cron: "0 2 * * *" } })).toThrow("names nothing");
  });

  test("a date makes a scheduled job a dated one, unless it is escaped", () => {
    const nightly = (...args: string[]) => jobWith({ args, schedule: { cron: "0 2 * * *" } });
    expect([isDated(nightly("{date-1}")), isDated(nightly("{{date}}", "{output}"))]).toEqual([true, false]);
    expect(onDate(nightly("{date-1:%Y/%m}", "{{date}}", "{output}"), "2027-01-01").args).toEqual([
      "2026/12",
      "{{date}}",
      "{output}",
    ]);
  });
});

test("a program in S3 may be read, with its key", () => {
  const kmsKey = "arn:aws:kms:us-east-1:123456789012:key/11111111-2222-3333-4444-555555555555";
  const job = jobWith({ program: "s3://ci/etl.jar", mainClass: "Etl", kmsKeys: { program: kmsKey } });
  expect(locationsOf([job], { bucket: "own" }).read).toContainEqual({ uri: "s3://ci/etl.jar", kmsKey });
  for (const program of ["s3://ci/*.py", "https://ci/etl.py"]) expect(() => jobWith({ program })).toThrow("s3:// URI");
});

test("sizes are taken as Spark and Kubernetes users type them", () => {
  for (const memory of ["4g", "4G", "4gb", "4096m", "4096M", "4096", "4Gi", "4096Mi", "4.0g", "4194304k"])
    expect([memory, specOf({ driver: { memory } }).driver.memory]).toEqual([memory, "4096m"]);
  for (const memory of ["4", "0g", "g", "4 gigs", "-1g", "4294967296"])
    expect(() => jobWith({ driver: { memory } })).toThrow("give a size with its unit");
  for (const cores of [0.5, "0.5", "500m"]) {
    expect(specOf({ executors: { cores } }).executor).toMatchObject({ cores: 1, coreRequest: "500m" });
    expect(demandOf(jobWith({ executors: { cores } })).executor.request.milliCpu).toBe(500);
  }
  for (const cores of [0, "", "two"]) expect(() => jobWith({ driver: { cores } })).toThrow("number of cores");
  expect(jobWith({ sparkConf: { a: 8, b: true } }).sparkConf).toEqual({ a: "8", b: "true" });
});

test("pods get the region, unless the job names another", () => {
  const envOf = (env: object) => specOf({ env }).executor.template?.spec?.containers[0]?.env;
  expect(envOf({})).toContainEqual({ name: "AWS_REGION", value: "eu-west-1" });
  expect(envOf({ AWS_REGION: "us-west-2" })).not.toContainEqual({ name: "AWS_REGION", value: "eu-west-1" });
});

test("containers and claims from overrides have the fields that the operator's webhook would add", () => {
  const volumes = [{ name: "disk", ephemeral: { volumeClaimTemplate: { spec: {} } } }];
  const spec = { containers: [{ name: "agent" }], initContainers: [{ name: "init" }], volumes };
  const { template } = specOf({ overrides: { driver: { template: { spec } } } }).driver;
  expect(template?.spec).toMatchObject({
    containers: [
      { resources: { requests: expect.anything() } },
      { name: "agent", resources: { requests: { cpu: "0", memory: "0" } } },
    ],
    initContainers: [{ resources: { requests: { cpu: "0", memory: "0" } } }],
    volumes: [{ ephemeral: { volumeClaimTemplate: { metadata: template?.metadata } } }],
  });
});

describe("plan, run and synth all refuse", () => {
  const dir = mkdtempSync(join(tmpdir(), "sparkyard-refusals-"));
  const saved = process.env.SPARKYARD_CONFIG ?? "";
  afterAll(() => {
    process.env.SPARKYARD_CONFIG = saved;
    rmSync(dir, { recursive: true });
  });

  test.each([
    ["sizes in sparkConf", { sparkConf: { "spark.executor.memory": "8g" } }, "set driver or executors instead"],
    ["overridden arguments", { overrides: { arguments: ["10"] } }, "set the job's args"],
    ["an overridden file", { overrides: { mainApplicationFile: "local:///pi.py" } }, "set the job's program"],
    ["packages", { sparkConf: { "spark.jars.packages": "a:b:1" } }, "image"],
    ["an output that is read back", { inputs: { all: "s3://lake/" }, output: "s3://lake/out" }, "would read it back"],
    ["an executor that fits no node", { executors: { memory: "9000g" } }, "job etl"],
  ])("%s", (title, settings, message) => {
    const config = { jobs: [{ name: "etl", program: "etl.py", ...settings }] };
    process.env.SPARKYARD_CONFIG = join(dir, `${title}.json`);
    writeFileSync(process.env.SPARKYARD_CONFIG, JSON.stringify(config));
    const command = new Command();
    plan.define(command);
    expect(() => command.parse([], { from: "user" })).toThrow(message);
    expect(() => chooseJob("etl", { master: "local" })).toThrow(message);
    expect(() => addStacks(Testing.app(), defineConfig(config), { environment: "main", sandbox: false })).toThrow(
      message,
    );
  });
});
