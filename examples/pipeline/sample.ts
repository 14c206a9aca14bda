import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { HEADER, pickups } from "../../jobs/uber/sample";
import type { SampleWriter } from "../../model/job/input";

/** 500 invented pickups on each day of May 2014. */
const writeSample: SampleWriter = (dir) => {
  const next = pickups(1);
  const rows = Array.from({ length: 31 * 500 }, (_, i) => next().replace(/^"\d+\/\d+/, `"5/${1 + (i % 31)}`));
  return writeFile(join(dir, "may.csv"), [HEADER, ...rows, ""].join("\n"));
};

export default writeSample;
