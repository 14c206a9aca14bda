import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { sharedData } from "./shared";

/** test/spark/detect.test.ts has all the photos. */
export const PHOTOS = 4;

/** Makes a folder for `--data`, with the public tables and the first photos. */
export function publicData(data: string) {
  const photos = readdirSync(sharedData("real/images")).slice(0, PHOTOS);
  mkdirSync(join(data, "images"), { recursive: true });
  for (const path of ["housing", "uber", ...photos.map((name) => `images/${name}`)])
    symlinkSync(sharedData(`real/${path}`), join(data, path));
  return data;
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

function run(out: string, job: string) {
  const data = join(out, job, "data");
  const parts = readdirSync(data).filter((name) => name.startsWith("part-"));
  const lines = parts.flatMap((name) => readFileSync(join(data, name), "utf8").split("\n")).filter(Boolean);
  const metrics = JSON.parse(readFileSync(join(out, job, "metrics.json"), "utf8"));
  return { lines, metrics, rows: () => lines.map((line) => line.split(",").map(Number)) };
}

/** Checks the three jobs' results on the public data, recomputing each figure from the rows themselves. */
export function expectGoodResults(out: string) {
  const housing = run(out, "housing");
  const rmse = Math.sqrt(mean(housing.rows().map(([actual, prediction]) => (actual - prediction) ** 2)));
  expect(housing.lines.length).toBeGreaterThan(1800);
  expect(housing.metrics).toMatchObject({ rowsSkipped: 207, testRows: housing.lines.length });
  expect(rmse).toBeLessThan(83_000);
  expect(rmse / housing.metrics.rmse).toBeCloseTo(1, 4);

  const uber = run(out, "uber");
  const { centres } = uber.metrics;
  const distance = mean(uber.rows().map(([lat, lon, k]) => (lat - centres[k][0]) ** 2 + (lon - centres[k][1]) ** 2));
  expect(centres).toHaveLength(16);
  expect(uber.metrics).toMatchObject({ rowsRead: 1_216_951, testRows: uber.lines.length });
  expect(distance).toBeLessThan(0.00038);
  expect(distance / uber.metrics.meanSquaredDistance).toBeCloseTo(1, 4);

  const photos = run(out, "detect").lines.map((line) => JSON.parse(line));
  expect(photos).toHaveLength(PHOTOS);
  expect(photos.filter((photo) => photo.error)).toEqual([]);
  expect(photos.filter((photo) => photo.main).length).toBeGreaterThan(0.91 * PHOTOS);
  expect(readdirSync(join(out, "detect/annotated")).filter((name) => !name.startsWith("."))).toHaveLength(PHOTOS);
  expect(existsSync(join(out, "report.html"))).toBe(true);
  return { rmse, distance };
}
