import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../../model/errors";
import type { Job } from "../../model/job";
import { duration } from "../format";
import { clusters } from "./clusters";
import { detections } from "./detections";
import { graph } from "./graph";
import { html, type Markup } from "./html";
import { barPanel, figures, type Section, tablePanel, toBars } from "./parts";
import { previews } from "./preview";
import { regression } from "./regression";
import { type JobRuns, runPanels } from "./runs";
import { STYLE } from "./style";

/** The first release named the record `run.json`, and metrics that lie beside rows are `_metrics.json`. */
const RECORD_FILES = ["_run.json", "run.json"];
const METRICS_FILES = ["metrics.json", "_metrics.json"];

/** Each answers only for metrics of its own shape. */
const KINDS = [regression, clusters, detections];

const count = z.number().optional().catch(undefined);
const commonMetrics = z.object({
  rowsRead: count,
  rowsSkipped: count,
  trainRows: count,
  testRows: count,
  seconds: count,
  skipped: z.record(z.string(), z.number()).catch({}),
});
const runRecord = z.object({
  samples: z.array(z.string()).catch([]),
  finishedAt: z.iso.datetime({ offset: true }).optional().catch(undefined),
  seconds: count,
});

export type ReportedJob = Pick<Job, "name" | "after" | "schedule"> & JobRuns;

/** Writes one self-contained page about the results `outDir/<job>/`, and returns its path. `all` are in run order. */
export async function writeReport(
  outDir: string,
  jobs: readonly string[],
  all: readonly ReportedJob[] = [],
): Promise<string> {
  const runsOf = (job: string): JobRuns => all.find(({ name }) => name === job) ?? { history: [] };
  const sections = await Promise.all(jobs.map((job) => jobSection(job, join(outDir, job), runsOf(job))));
  const page = html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Sparkyard report</title>
<style>${STYLE}</style>
</head>
<body>
<header><h1>Sparkyard report</h1><nav>${jobs.map((job) => html`<a href="#${job}">${job}</a>`)}</nav></header>
<main>${graph(all, (job) => runsOf(job).history[0]?.state)}${sections}</main>
</body>
</html>
`;
  const path = join(outDir, "report.html");
  await writeFile(path, page.text);
  return path;
}

async function jobSection(job: string, result: string, runs: JobRuns): Promise<Markup> {
  const [record, metrics] = await Promise.all([readFirst(result, RECORD_FILES), readFirst(result, METRICS_FILES)]);
  const { samples, finishedAt, seconds } = runRecord.parse(record ?? {});
  const common = commonMetrics.parse(metrics ?? {});
  const known = await knownSection(result, metrics);
  const section = known ?? plainSection(metrics, record);
  const tables = known || !existsSync(result) ? [] : await previews(result);
  const time = seconds ?? common.seconds;
  const finished = finishedAt && `Finished ${new Date(finishedAt).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const skipped = toBars(common.skipped);
  return html`
<section id="${job}">
<header>
<h2>${job}</h2>
${samples.length > 0 && html`<span class="sample">Sample data (${samples.join(", ")})</span>`}
<span class="note">${record || metrics ? finished : "No completed run"}</span>
</header>
${figures({
  ...section.figures,
  "Rows read": common.rowsRead,
  Skipped: common.rowsSkipped,
  "Training rows": common.trainRows,
  "Test rows": common.testRows,
  Time: time === undefined ? undefined : duration(time),
})}
<div class="panels">${section.panels}${skipped.length > 0 && barPanel("Skipped, by reason", skipped)}</div>
<div class="tables">${tables}</div>
${await runPanels(runs)}
</section>`;
}

async function knownSection(result: string, metrics: unknown): Promise<Section | undefined> {
  return (await Promise.all(KINDS.map((kind) => kind(result, metrics)))).find(Boolean);
}

function plainSection(metrics: object | undefined, record: object | undefined): Section {
  const table = metrics ? tablePanel("Metrics", metrics) : record && tablePanel("Run", record);
  return { figures: {}, panels: table ? [table] : [] };
}

/** A user's program may write anything, and that should not cost the other jobs their report. */
async function readFirst(result: string, names: readonly string[]): Promise<object | undefined> {
  const name = names.find((each) => existsSync(join(result, each)));
  if (!name) return undefined;
  try {
    const value: unknown = JSON.parse(await readFile(join(result, name), "utf8"));
    return value && typeof value === "object" && !Array.isArray(value) ? value : { value };
  } catch (error) {
    return { [`${name} cannot be read`]: messageOf(error) };
  }
}
