/** `npm test [-- SUITE... [-- ARGS]]`: installs what the suites need and runs them, three at a time. */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import pLimit from "p-limit";
import { reportFailure, UserError } from "../model/errors";
import { pythonEnv } from "../runtime/toolchain/python";
import { sparkTools } from "../runtime/toolchain/spark";
import { packagePath } from "../runtime/util/paths";

const [names, extra] = ((args) =>
  args.includes("--") ? [args.slice(0, args.indexOf("--")), args.slice(args.indexOf("--") + 1)] : [args, []])(
  process.argv.slice(2),
);
const jest = (folder: string) => ["jest", "--roots", `test/${folder}`, "--runInBand", ...extra];
const inSandbox = (...args: string[]) => ["node", "bin/sparkyard.cjs", "sandbox", ...args];

/** The longest come first, so that all lanes end at about the same time. */
const SUITES: Record<string, string[][]> = {
  deploy: [inSandbox("--", ...jest("deploy"))],
  upgrade: [inSandbox("--", ...jest("upgrade"))],
  lint: [
    ["biome", "ci", "--error-on-warnings", "."],
    ["tsc", "--noEmit"],
    ["ruff", "check", "."],
    ["ruff", "format", "--check", "."],
    ["mypy"],
  ],
  unit: [jest("unit")],
  pods: [inSandbox("--pods", "--", ...jest("pods"))],
  company: [
    [
      "env",
      "SPARKYARD_CONFIG=examples/company/sparkyard.config.ts",
      `PSEUDONYM_KEY=${randomUUID()}`,
      ...inSandbox("--", ...jest("company")),
    ],
  ],
  yarn: [jest("yarn")],
  package: [jest("package")],
  python: [["pytest", "-q", ...extra]],
  image: [jest("image")],
  spark: [jest("spark")],
  runs: [jest("runs")],
  sandbox: [jest("sandbox")],
  terraform: [jest("terraform")],
};
/** What plain `npm test` runs. It needs neither root nor the public data. */
const QUICK = ["upgrade", "runs", "lint", "unit", "python"];

async function runSuite(name: string, env: NodeJS.ProcessEnv, live: boolean) {
  const started = Date.now();
  const output: Buffer[] = [];
  let passed = true;
  console.log(`== ${name}: started`);
  for (const [command, ...args] of SUITES[name]) {
    const child = spawn(command, args, {
      env,
      cwd: packagePath(),
      stdio: live ? "inherit" : ["ignore", "pipe", "pipe"],
    });
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => output.push(chunk));
    if ((await once(child, "close"))[0] !== 0) passed = false;
  }
  const verdict = `== ${name}: ${passed ? "passed" : "FAILED"} in ${Math.round((Date.now() - started) / 1000)} s`;
  console.log(`${Buffer.concat(output)}${verdict}`);
  return { passed, verdict };
}

async function main() {
  const unknown = names.find((name) => name !== "all" && !SUITES[name]);
  if (unknown)
    throw new UserError(`No suite is named ${unknown}; the suites are all, ${Object.keys(SUITES).join(", ")}`);
  const chosen = Object.keys(SUITES).filter((name) =>
    names.length > 0 ? names.includes("all") || names.includes(name) : QUICK.includes(name),
  );

  const crds = packagePath("../shared/data/k8s");
  if (!existsSync(crds))
    console.log("The public data is not in ../shared/data, so tests that read it are skipped, or fail under .ci/run.");
  const { JAVA_HOME } = (await sparkTools()).env;
  const python = await pythonEnv("dev", ["jobs", "spark", "dev"]);
  const env = {
    ...process.env,
    ...((existsSync(crds) || process.env.SPARKYARD_NO_SKIPS) && { SPARKYARD_CRDS: crds }),
    JAVA_HOME,
    PATH: [packagePath("node_modules/.bin"), join(python, "bin"), process.env.PATH].join(delimiter),
  };
  const lane = pLimit(3);
  const results = await Promise.all(chosen.map((name) => lane(runSuite, name, env, chosen.length === 1)));
  if (chosen.length > 1) console.log(`\n${results.map(({ verdict }) => verdict).join("\n")}`);
  const failed = results.filter(({ passed }) => !passed).length;
  console.log(`suites: ${results.length - failed} passed, ${failed} failed`);
  process.exitCode = failed > 0 ? 1 : 0;
}

main().catch(reportFailure);
