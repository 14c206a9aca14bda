import { environmentNamed } from "../../model/environment";
import type { Job } from "../../model/job";
import { outputUri } from "../../model/job/output";
import { type LastCost, lastCostKey } from "../../model/measurement";
import { FINGERPRINT_LABEL } from "../../model/spark/manifest";
import { paths } from "../../runtime/clients/kube";
import { readJson } from "../../runtime/clients/s3";
import { listOfJob } from "../../runtime/runs/applications";
import { latestResult } from "../../runtime/runs/result";
import { type Deployed, openCluster, openEnvironment } from "../deployed";
import { dollars, duration, percent } from "../format";
import { ABSENT, code, table } from "./markdown";

const ROWS_PER_JOB = 40;
const TEXT_LIMIT = 80;

type Figure = number | string | boolean;

/** A job's latest result in one environment. */
export interface Side {
  /** Its `metrics.json`. */
  readonly metrics?: unknown;
  /** Of the run that made it. */
  readonly seconds?: number;
  readonly usd?: number | null;
  /** What a reader must know of it, to follow the environment's name. */
  readonly note?: string;
}

/** Each job's latest metrics in the preview beside main's, as Markdown. */
export async function compareWithMain(preview: Deployed): Promise<string> {
  const main = await openEnvironment(environmentNamed("main"), preview.config);
  const kube = await openCluster(preview);
  const sections = preview.jobs.map(async (job, i) => {
    const inMain = main.jobs[i] as Job;
    const [run] = await listOfJob(kube, paths.applications(preview.env.namespace), job.name);
    const deployed = { fingerprint: run?.metadata.labels?.[FINGERPRINT_LABEL] };
    const section = comparison(job.name, await sideOf(main, inMain), await sideOf(preview, job, deployed));
    // As declared, since an input that only follows another job's copy is no difference.
    const { inputs, params, preview: own } = preview.config.jobs[i] as Job;
    const inPreview = [
      { ...inputs, ...own?.inputs },
      { ...params, ...own?.params },
    ];
    const same = !own?.date && JSON.stringify(inPreview) === JSON.stringify([inputs, params]);
    return same ? section : `${section}\n\nThe preview has its own inputs or parameters.`;
  });
  return (await Promise.all(sections)).join("\n\n") || "The config has no jobs.";
}

/** Given what is deployed, only its result counts: while a job runs, and after it fails, the latest is an earlier one's. */
async function sideOf({ s3, bucket }: Deployed, job: Job, deployed?: { fingerprint?: string }): Promise<Side> {
  const output = outputUri(job, bucket);
  try {
    const latest = await latestResult(s3, output);
    if (deployed && latest?.run !== deployed.fingerprint) return { note: "has no result for this commit yet" };
    if (!latest) return { note: "has no result" };
    const last = await readJson<LastCost>(s3, `s3://${bucket}/${lastCostKey(job.name)}`);
    const took = last?.result?.endsWith(`/${latest.folder}/`) ? { seconds: last.seconds, usd: last.usd } : {};
    const read = (file: string): Promise<unknown> => readJson(s3, `${output}/${latest.folder}/${file}`);
    // Where rows lie at a result's root, the underscore keeps Spark from reading the metrics as data.
    const metrics = (await read("metrics.json")) ?? (await read("_metrics.json"));
    if (metrics === undefined) return { ...took, note: "completed, and wrote no metrics.json" };
    return { ...took, metrics, note: latest.samples.length > 0 ? "ran on sample data" : undefined };
  } catch (error) {
    if (error instanceof SyntaxError) return { note: "wrote a metrics.json that is not JSON; NaN is the usual cause" };
    if ((error as Error).name === "AccessDenied") return { note: "keeps its result where this role may not read" };
    throw error;
  }
}

export function comparison(job: string, main: Side, preview: Side): string {
  const [before, after] = [new Map(figures(main.metrics)), new Map(figures(preview.metrics))];
  const names = [...new Set([...after.keys(), ...before.keys()])];
  const rows = names.slice(0, ROWS_PER_JOB).map((name) => {
    const [a, b] = [before.get(name), after.get(name)];
    return [code(name), shown(a), shown(b), change(a, b)];
  });
  const all = [
    ...measuredRow("Time", main.seconds, preview.seconds, duration),
    ...measuredRow("Estimated cost", main.usd, preview.usd, dollars),
    ...rows,
  ];
  return [
    `#### ${job}`,
    all.length > 0 && table(["Metric", "main", "preview", "Change"], all),
    names.length > rows.length && `${names.length - rows.length} more are in metrics.json.`,
    main.note && `Main ${main.note}.`,
    preview.note && `The preview ${preview.note}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function measuredRow(
  name: string,
  before: Side["usd"],
  after: Side["usd"],
  format: (value: number) => string,
): string[][] {
  const cells = [before, after].map((value) => (value ? format(value) : ABSENT));
  const ratio = before && after ? `${after < before ? "" : "+"}${percent(after / before - 1)}` : "";
  return before || after ? [[name, ...cells, ratio]] : [];
}

/** The single values in nested objects, by dotted name, the shallowest first. Lists are left out. */
function figures(value: unknown, prefix = ""): [string, Figure][] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [];
  const entries = Object.entries(value);
  return [
    ...entries.flatMap(([key, item]): [string, Figure][] => (typeof item === "object" ? [] : [[prefix + key, item]])),
    ...entries.flatMap(([key, item]) => figures(item, `${prefix}${key}.`)),
  ];
}

function shown(figure: Figure | undefined): string {
  if (figure === undefined) return ABSENT;
  if (typeof figure === "number") return number(figure, "auto");
  const text = String(figure);
  return code(text.length > TEXT_LIMIT ? `${text.slice(0, TEXT_LIMIT)}…` : text);
}

function change(before: Figure | undefined, after: Figure | undefined): string {
  if (typeof before !== "number" || typeof after !== "number" || before === after) return "";
  const difference = number(after - before, "always");
  const asPercent = { style: "percent", signDisplay: "always", maximumFractionDigits: 1 } as const;
  return before === 0
    ? difference
    : `${difference} (${((after - before) / Math.abs(before)).toLocaleString("en-US", asPercent)})`;
}

/** Six significant digits, or the whole part where that is longer. */
function number(value: number, signDisplay: "auto" | "always"): string {
  const digits = Math.abs(value) < 1e6 ? { maximumSignificantDigits: 6 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en-US", { ...digits, signDisplay });
}
