/** `{NAME}` in a job's `args`. `{{` is a literal brace, and so is one that encloses no name, as in JSON or a glob. */
import { badProp } from "../errors";
import type { Job } from "./schema";

const TOKEN = /\{\{|\}\}|\{([A-Za-z][\w-]*|date[-+:][^{}]*)\}|[{}]/g;

/** The names that a job's program gets a value for: as flags, or as placeholders. */
export function valueNames({ after, inputs, outputs, params }: Job): string[] {
  return ["output", ...after, ...Object.keys(inputs), ...Object.keys(outputs), ...Object.keys(params)];
}

/** The text with every literal brace doubled, which leaves the launcher nothing to decide. */
export function doubleBraces(text: string): string {
  let open = 0;
  return text.replace(TOKEN, (token, name?: string) => {
    if (name) return token;
    if (token === "{{") open += 1;
    // `}}` is one brace where it closes a `{{`, and two at the end of nested JSON.
    const isEscape = token === "{{" || (token === "}}" && open > 0);
    if (isEscape && token === "}}") open -= 1;
    return isEscape ? token : token + token;
  });
}

export function placeholdersIn(texts: readonly string[] = []): string[] {
  return texts.flatMap((text) => [...text.matchAll(TOKEN)].flatMap(([, name]) => name ?? []));
}

/** The text with a value for some of its placeholders. */
export function fillPlaceholders(text: string, fill: (name: string) => string | undefined): string {
  return text.replace(TOKEN, (token, name?: string) => (name && fill(name)) ?? token);
}

/** Until all jobs are known, any that comes after another may be in a pipeline, and so have a date. */
export function checkPlaceholders(
  job: Job,
  isDate: (placeholder: string) => boolean,
  mayHaveDate = Boolean(job.schedule) || job.after.length > 0,
): void {
  const known = valueNames(job);
  for (const [i, argument] of (job.args ?? []).entries()) {
    const unknown = placeholdersIn([argument]).find(
      (name) => !known.includes(name) && !(mayHaveDate && isDate(`{${name}}`)),
    );
    if (!unknown) continue;
    const hint = isDate(`{${unknown}}`) ? " ({date} needs a schedule, here or on a job before this one)" : "";
    const dates = mayHaveDate ? ", {date}" : hint;
    const names = known.map((name) => `{${name}}`).join(", ");
    const remedy = `{${unknown}} names nothing; give one of ${names}${dates}, or write {{ for a brace`;
    throw badProp(`job ${job.name}`, `args[${i}]`, argument, remedy);
  }
}
