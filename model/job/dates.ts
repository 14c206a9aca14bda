/** `{date}`, `{date-1}` and `{date-1:%Y/%m/%d}` in a job of a pipeline. For each run, the launcher fills them in. */
import { badProp } from "../errors";
import { mapValues } from "../objects";
import { fillPlaceholders, placeholdersIn, valueNames } from "./placeholders";
import type { Job } from "./schema";

const PLACEHOLDER = /\{date([+-]\d{1,4})?(?::((?:%[Ymd]|[^%{}*?[\]])+))?\}/g;
const LOOKALIKE = /\{\s*date(?![a-z_,])[^{}]*\}/i;
const DAY_MS = 86_400_000;

/** The day, as YYYY-MM-DD, that a moment falls on in a time zone. */
export function dayIn(timeZone: string, moment: Date): string {
  return moment.toLocaleDateString("sv", { timeZone });
}

export function isDay(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && Boolean(new Date(text).toJSON()?.startsWith(text));
}

/** Both ends are among them. */
export function daysFrom(first: string, last: string): string[] {
  const length = (Date.parse(last) - Date.parse(first)) / DAY_MS + 1;
  return Array.from({ length }, (_, i) => new Date(Date.parse(first) + i * DAY_MS).toISOString().slice(0, 10));
}

export function hasDate(value: unknown): boolean {
  return String(value).search(PLACEHOLDER) >= 0;
}

/** Whether a job's runs differ by their date. A SQL script is not read here, and may always use it. */
export function isDated(job: Job): boolean {
  const { schedule, inputs, outputs, params, args } = job;
  const inArgs = placeholdersIn(args).some((name) => !valueNames(job).includes(name));
  const usesDate = inArgs || [inputs, outputs, params].flatMap(Object.values).some(hasDate);
  return Boolean(schedule && (usesDate || job.program.endsWith(".sql") || schedule.pipeline?.followsDated));
}

export function fillDate(text: string, day: string): string {
  return fill(text, (offset) => new Date(Date.parse(day) + offset * DAY_MS).toISOString().slice(0, 10));
}

/** The job with a glob in place of each date, which covers whatever a run may read. */
export function onAnyDate(job: Job): Job {
  return changeTexts(job, (text) => fill(text, () => "????-??-??"));
}

/** A scheduled job as one run, on a day that by default is today in its zone. */
export function onDate(job: Job, day?: string): Job {
  const { schedule } = job;
  if (!schedule) return job;
  const date = day ?? dayIn(schedule.timeZone, new Date());
  const { schedule: _, ...once } = changeTexts(job, (text) => fillDate(text, date));
  // A SQL script's text is never changed, so it gets its date as a parameter.
  const takesDate = job.program.endsWith(".sql") && !valueNames(job).includes("date");
  return takesDate ? { ...once, params: { ...once.params, date } } : once;
}

/** Refuses what was meant as a date and would reach the program as it is. */
export function checkDates({ name, schedule, inputs, outputs, params, preview, output }: Job): void {
  if (!schedule) return;
  if (hasDate(output))
    throw badProp(`job ${name}`, "output", output, "remove the date; each gets its own folder there");
  for (const [flag, value] of [inputs, outputs, params, preview?.inputs ?? {}, preview?.params ?? {}].flatMap(
    Object.entries,
  )) {
    if (!LOOKALIKE.test(String(value).replace(PLACEHOLDER, ""))) continue;
    throw badProp(`job ${name}`, flag, value, "write {date}, {date-1}, or with %Y, %m and %d {date-1:%Y/%m/%d}");
  }
}

function fill(text: string, dayAt: (offset: number) => string): string {
  return text.replace(PLACEHOLDER, (_, offset = "0", format: string = "%Y-%m-%d") => {
    const parts = dayAt(Number(offset)).split("-");
    return format.replace(/%([Ymd])/g, (_, part) => String(parts["Ymd".indexOf(part)]));
  });
}

function changeTexts(job: Job, change: (text: string) => string): Job {
  const changed = <T>(value: T): T => {
    if (Array.isArray(value)) return value.map(change) as T;
    return typeof value === "string" ? (change(value) as T) : value;
  };
  if (!job.schedule) return job;
  const dateFor = (name: string): string | undefined =>
    valueNames(job).includes(name) ? undefined : change(`{${name}}`);
  return {
    ...job,
    inputs: mapValues(job.inputs, changed),
    outputs: mapValues(job.outputs, changed),
    params: mapValues(job.params, changed),
    ...(job.args && { args: job.args.map((argument) => fillPlaceholders(argument, dateFor)) }),
  };
}
