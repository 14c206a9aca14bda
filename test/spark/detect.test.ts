import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { detect } from "../../jobs/detect/job";
import { pythonEnv } from "../../runtime/toolchain/python";
import { exec } from "../../runtime/util/exec";
import { packagePath } from "../../runtime/util/paths";
import { describeWithData, sharedData } from "../support/shared";

jest.setTimeout(900_000);
const scratch = mkdtempSync(join(tmpdir(), "sparkyard-detect-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function run(name: string, input: string, ...params: string[]) {
  const output = join(scratch, name);
  const args = ["run", "detect", "--input", input, "--output", output, ...params.flatMap((p) => ["--param", p])];
  const { status, stderr } = spawnSync("node", [packagePath("bin/sparkyard.cjs"), ...args], { encoding: "utf8" });
  return { output, failure: status === 0 ? undefined : stderr };
}

function put(path: string, content: Buffer | string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();

test("a folder as people keep it", async () => {
  const local = JSON.stringify(packagePath("runtime/deploy/sources/local.ts"));
  const script = `require(${local}).localPath(${JSON.stringify(detect.inputs.input)}).then(console.log)`;
  const sample = (await exec("node", ["--require", "tsx/cjs", "-e", script])).trim();
  const photo = (name: string) => readFileSync(join(sample, `${name}.png`));
  const input = join(scratch, "my photos");
  const odd = "été [1] 50%/_DSC 12:30+#.png";
  const files = {
    "a/x.PNG": photo("chelsea"),
    "b/x.PNG": photo("astronaut"),
    [odd]: photo("coffee"),
    "cut.png": photo("coffee").subarray(0, 20_000),
    "empty.jpg": "",
    "huge.jpg": "",
    ".DS_Store": "Bud1",
    README: "Photos",
    "notes.txt": "Photos",
  };
  for (const [name, content] of Object.entries(files)) put(join(input, name), content);
  truncateSync(join(input, "huge.jpg"), 100_000_001);

  const { output, failure } = run("messy", input);
  expect(failure).toBeUndefined();
  const records = filesIn(join(output, "data"))
    .flatMap((part) =>
      readFileSync(join(output, "data", part), "utf8")
        .trimEnd()
        .split("\n"),
    )
    .map((line) => JSON.parse(line));
  expect(records).toHaveLength(6);
  expect(
    Object.fromEntries(records.map((record) => [record.path.replace(`file:${input}/`, ""), record])),
  ).toMatchObject({
    "a/x.PNG": { width: 451, height: 300, main: { classId: 16, label: "cat" } },
    "b/x.PNG": { main: { classId: 1, label: "person" } },
    [odd]: { objects: expect.arrayContaining([expect.objectContaining({ label: "cup" })]) },
    "cut.png": { main: null, error: expect.stringContaining("truncated") },
    "empty.jpg": { error: expect.stringContaining("unknown format") },
    "huge.jpg": { error: expect.stringContaining("over the limit") },
  });
  expect(filesIn(join(output, "annotated"))).toEqual(["a/x.PNG.jpg", "b/x.PNG.jpg", `${odd}.jpg`]);
  expect(readFileSync(join(output, "annotated/a/x.PNG.jpg"), "hex")).toMatch(/^ffd8ff.*ffd9$/);
  const metrics = JSON.parse(readFileSync(join(output, "metrics.json"), "utf8"));
  expect(metrics).toMatchObject({ rowsRead: 6, rowsSkipped: 3, photos: 3, filesIgnored: 3, classCounts: { cat: 1 } });
  expect(metrics.gallery.map(({ preview }) => preview)).toEqual(
    filesIn(output).filter((f) => f.startsWith("previews/")),
  );
  expect(metrics.gallery).toHaveLength(3);
});

test("the job fails when no photo can be read", () => {
  put(join(scratch, "broken/a.jpg"), "not a photo");
  expect(run("none", join(scratch, "broken")).failure).toMatch(/No photo in .*broken can be read.*a\.jpg/);
});

describeWithData("on COCO photos", () => {
  test("the default settings reach an F1 of 0.62, and 85% of main objects are true", async () => {
    const { output, failure } = run("coco", sharedData("real/images"), "annotate=false");
    expect(failure).toBeUndefined();
    expect(readdirSync(output)).not.toContain("annotated");
    const python = join(await pythonEnv("dev", ["jobs", "spark", "dev"]), "bin/python");
    const scorer = [packagePath("bench/detect_score.py"), output, sharedData("coco-instances.json")];
    const { f1, mains, mainsMatched } = JSON.parse(await exec(python, scorer));
    // The lowest threshold counts all that the run reported.
    expect(f1["0.5"]).toBeGreaterThanOrEqual(0.62);
    expect(mains).toBeGreaterThanOrEqual(60);
    expect(mainsMatched / mains).toBeGreaterThanOrEqual(0.85);
  });
});
