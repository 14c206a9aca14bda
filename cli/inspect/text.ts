import { PRICES } from "../../model/sizing";
import type { Place } from "../../runtime/runs/measurements/stage";
import { dollars, duration, formatNumber, size, table } from "../format";
import type { Inspection, Use } from ".";
import type { Finding } from "./findings";

const MOST_FALLBACKS = 5;

export function inspectionText(report: Inspection): string {
  const { job, run, state, cause, seconds, time, usd, usdPerMonth, use, findings, notes } = report;
  const parts = [
    usd !== null && `${duration(time.waiting)} waiting for nodes`,
    `${duration(time.starting)} starting`,
    `${duration(time.working)} working`,
  ];
  const monthly = usdPerMonth === null ? "" : `, or ${dollars(usdPerMonth)} a month on its schedule`;
  const summary = [
    `${job}, run ${run}: ${state}${cause && `: ${cause.split("\n").at(-1)}`}`,
    `Time: ${duration(seconds)} (${parts.filter(Boolean).join(", ")})`,
    usd !== null &&
      `Cost: about ${dollars(usd)}${monthly}. This is an estimate: its share of its nodes at list price in ${PRICES.region}.`,
  ];
  return [
    summary.filter(Boolean).join("\n"),
    table([
      ["Used of requested", "Cores, on average", "Peak heap", "Peak beside the heap"],
      useRow("Driver", use.driver),
      useRow(use.executors.count === 1 ? "Executor" : `Each of ${use.executors.count} executors`, use.executors),
    ]),
    findings.length > 0 ? `Findings, the costliest first\n${findings.map(findingText).join("\n")}` : "No findings.",
    fallbacksText(report),
    adviceText(report),
    notes.join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function placeText({ stage, line }: Place): string {
  return [stage !== undefined && `stage ${stage}`, line].filter(Boolean).join(", ");
}

function findingText(finding: Finding): string {
  const place = placeText(finding);
  return `  ${finding.kind}${place && ` (${place})`}\n    ${finding.message}`;
}

function fallbacksText({ fallbacks }: Inspection): string {
  const lines = fallbacks
    .slice(0, MOST_FALLBACKS)
    .map(
      (each) => `  ${each.reason}\n    In queries whose tasks took ${duration(each.taskSeconds)} (${placeText(each)})`,
    );
  return lines.length > 0 ? ["What Comet left to the JVM", ...lines].join("\n") : "";
}

function useRow(name: string, { cores, heapMiB, besideMiB }: Use): string[] {
  const cell = ({ used, asked }: Use["cores"], format: (value: number) => string): string =>
    `${used === null ? "?" : format(used)} of ${format(asked)}`;
  return [
    name,
    cell(cores, (value) => formatNumber(Number(value.toFixed(2)))),
    cell(heapMiB, size),
    cell(besideMiB, size),
  ];
}

function adviceText({ suggested, expected }: Inspection): string {
  if (!suggested || !expected) return "";
  const lines = Object.entries(suggested).map(([role, settings]) => {
    const fields = Object.entries(settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
    return `  ${role}: { ${fields.join(", ")} },`;
  });
  const { runs, usd, seconds, usdPerHour, usdPerHourNow } = expected;
  return [
    `Settings for the job, from ${runs === 1 ? "one run" : `the largest of ${runs} runs`}, with headroom`,
    ...lines,
    `They fit the nodes. The planner expects ${dollars(usdPerHour)} an hour in place of ${dollars(usdPerHourNow)}: about ${dollars(usd)} for a run of ${duration(seconds)}.`,
  ].join("\n");
}
