import { MANUAL } from "../../model/job/pipeline";
import { pastRunLines } from "./past";
import type { JobStatus } from "./status";

interface Row {
  readonly status: JobStatus;
  /** The name, with the branch that leads to it. */
  readonly label: string;
  /** The branches that pass by its details. */
  readonly margin: string;
}

export function statusText(statuses: readonly JobStatus[]): string {
  const rows = tree(statuses);
  const width = Math.max(...rows.map(({ label }) => label.length)) + 2;
  const lines = ({ status, label, margin }: Row): string[] => [
    label.padEnd(width) + summaryOf(status),
    ...detailsOf(status).map((line) => margin.padEnd(width) + line),
  ];
  return rows.flatMap(lines).join("\n");
}

/** Each job hangs from the last of those that it comes after. They come in run order. */
function tree(statuses: readonly JobStatus[], parent?: string, margin = ""): Row[] {
  const parentOf = ({ after }: JobStatus): string | undefined =>
    statuses.findLast(({ name }) => after.includes(name))?.name;
  const children = statuses.filter((status) => parentOf(status) === parent);
  return children.flatMap((status) => {
    const [branch, trunk] = !parent ? ["", ""] : status === children.at(-1) ? ["└─ ", "   "] : ["├─ ", "│  "];
    const below = tree(statuses, status.name, margin + trunk);
    const row = {
      status,
      label: margin + branch + status.name,
      margin: margin + trunk + (below.length > 0 ? "│" : ""),
    };
    return [row, ...below];
  });
}

function summaryOf({ state, run }: JobStatus): string {
  if (!run || state === "WAITING" || state === "MISSED") return state;
  const parts = [
    state,
    `submitted ${run.submittedAt}`,
    run.endedAt && `ended ${run.endedAt}`,
    run.date && `for ${run.date}`,
    run.tries > 1 && `try ${run.tries}`,
    run.executors > 0 && `executors: ${run.executors}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function detailsOf({ after, state, reasons, schedule, result, pastRuns }: JobStatus): string[] {
  const changed = result?.changedInputs ?? [];
  const details = [
    ...reasons.flatMap((reason) => reason.split("\n")),
    after.length > 1 && `after: ${after.join(", ")}`,
    schedule?.cron === MANUAL
      ? after.length === 0 && "schedule: manual"
      : schedule &&
        `schedule: ${schedule.cron} (${schedule.timeZone}), next ${schedule.nextFiring ?? "none"}, last ${schedule.lastFiring ?? "never"}`,
    result &&
      `${state === "COMPLETED" ? "result" : "earlier result"}: ${result.uri} (${result.seconds} s${result.samples.length > 0 ? ", on sample data" : ""})`,
    changed.length > 0 && `out of date: ${changed.join(", ")} changed after this result was made`,
    ...pastRuns.flatMap((past) => pastRunLines(past).map((line, i) => (i === 0 ? `run ${line}` : line))),
  ];
  return details.flatMap((line) => line || []);
}
