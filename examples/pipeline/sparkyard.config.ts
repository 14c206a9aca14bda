import { defineConfig, defineJob, uber } from "../../config";

// A folder or an s3:// URI with the Uber pickups of April and May 2014. Without one, the pickups are invented.
const raw = process.env.PICKUPS ?? { sample: "examples/pipeline/sample.ts" };
// The files end in 2014, so the run of any 7th replays 7 May 2014. With live data, write "{date-1}".
const day = "2014-05-{date:%d}";
const trips = { table: "mobility.trips" };

const clean = defineJob({
  name: "clean",
  program: "examples/pipeline/clean.py",
  schedule: { cron: "30 4 * * *", timeZone: "America/New_York" },
  inputs: { raw },
  params: { day },
  outputs: { trips },
});

const totals = defineJob({
  name: "totals",
  program: "examples/pipeline/totals.sql",
  after: ["clean"],
  inputs: { trips },
  params: { day },
  outputs: { hourly: { table: "mobility.hourly" } },
  // A day with no pickups stops the pipeline here.
  checks: { rows: { min: 1 } },
});

// It has no schedule and follows none, so the deploy runs it.
const train = defineJob({ ...uber, name: "train", output: "train", inputs: { input: raw }, params: { k: 8 } });

const score = defineJob({
  ...uber,
  name: "score",
  output: "score",
  after: ["totals", "train"],
  inputs: { input: trips },
  params: { modelFrom: "train", where: `day = '${day}'`, carry: ["trip_id"], format: "parquet" },
});

export default defineConfig({ jobs: [clean, totals, train, score] });
