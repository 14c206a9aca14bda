import { readdirSync, readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { parse } from "yaml";
import { nextSteps } from "../../cli/commands/bootstrap";
import { defineConfig } from "../../config";
import { condaProgram } from "../../runtime/toolchain/conda";
import { exec } from "../../runtime/util/exec";
import { packagePath } from "../../runtime/util/paths";

const files = readdirSync(packagePath(".github/workflows")).map((name) => packagePath(".github/workflows", name));
const texts = files.map((file) => readFileSync(file, "utf8"));
const workflows = texts.map((text) => parse(text));
const jobs = Object.assign({}, ...workflows.map((workflow) => workflow.jobs));
const steps = Object.values(jobs).flatMap((job) => job.steps ?? []);

test("actionlint finds nothing", async () => {
  expect(files).toHaveLength(3);
  expect(await exec(await condaProgram("actionlint", "1.7.12"), files)).toBe("");
}, 600_000);

test("no expression is spliced into a command, and the branch's name travels in the environment", () => {
  for (const { run = "" } of steps) expect(run).not.toContain("${{");
  expect(jobs.preview.steps.at(-1).env.SPARKYARD_ENV).toBe("${{ github.head_ref }}");
  expect(texts.join().match(/\$\{\{[^}]*(head_ref|head\.ref|ref_name)/g)).toHaveLength(1);
});

test("a fork gets neither credentials nor the runner that reaches the cluster", () => {
  expect(workflows.flatMap((workflow) => Object.keys(workflow.on))).not.toContain("pull_request_target");
  expect(texts.join()).not.toContain("secrets.");
  const { preview, ...others } = Object.assign(
    {},
    ...workflows.filter(({ on }) => "pull_request" in on).map((each) => each.jobs),
  );
  expect(preview.if).toContain("&& github.event.pull_request.head.repo.full_name == github.repository");
  expect(preview.if).not.toContain("||");
  expect(Object.values(others)).toMatchObject([{ "runs-on": "ubuntu-latest" }]);
  expect(JSON.stringify([others, workflows.map(({ permissions }) => permissions)])).not.toContain("write");
});

test("the workflows use just the variables that bootstrap prints", () => {
  const config = defineConfig({ jobs: [], environments: { staging: {} }, github: { repository: "acme/ml" } });
  const printed = nextSteps({ config, account: "1" }, "state", {}).match(/SPARKYARD_\w+/g);
  expect(new Set(texts.join().match(/(?<=vars\.)\w+/g))).toEqual(new Set(printed));
});

test("main is deployed only after the tests and every declared environment have passed", () => {
  const { environments, deploy } = jobs;
  const caller = workflows.find((workflow) => workflow.jobs.deploy).jobs.test;
  const tests = parse(readFileSync(packagePath(caller.uses), "utf8"));
  expect(tests.jobs.test.steps).toContainEqual({ run: "npm test" });
  expect(environments).toMatchObject({ needs: "test", environment: environments.env.SPARKYARD_ENV });
  expect(environments.if).not.toMatch(/always|cancelled|failure/);
  // With one, its token would not be that of the branch, which main's role trusts.
  expect(deploy.environment).toBeUndefined();
  expect(deploy.needs).toEqual(["test", "environments"]);

  const runs = (test: string, environments: string) =>
    runInNewContext(deploy.if, {
      needs: { test: { result: test }, environments: { result: environments } },
      vars: { SPARKYARD_MAIN_ROLE: "role" },
      cancelled: () => false,
      contains: (list, item) => list.includes(item),
      fromJSON: JSON.parse,
    });
  const results = ["success", "skipped", "failure", "cancelled"];
  const pairs = results.flatMap((test) => results.map((environments) => [test, environments] as const));
  expect(pairs.filter((pair) => runs(...pair))).toEqual([
    ["success", "success"],
    ["success", "skipped"],
  ]);
});
