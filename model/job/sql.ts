/** What is particular to a job whose program is a `.sql` script. */
import { badProp, UserError } from "../errors";
import { hasDate } from "./dates";
import { valueNames } from "./placeholders";
import type { Job } from "./schema";

const PLACEHOLDER = /(?<!\$)\{([A-Za-z][\w-]*|date[-+:][^{}\r\n]*)\}/g;
/** As Spark reads them: a line's comment, a raw string, a quoted name, a string, and the start of a comment. */
const NOT_CODE =
  /--(?:\\\r?\n|[^\r\n])*|\br(?:'[^']*'|"[^"]*")|`[^`]*`|('(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*")|\/\*(?!\+)/;
const TOKEN = new RegExp(`${NOT_CODE.source}|${PLACEHOLDER.source}`, "gis");

/** Refuses, before anything runs, a `{NAME}` that names nothing, and one in quotes, which would be compared as text. */
export function checkScript(job: Job, text: string): void {
  if (job.args?.length) throw badProp(`job ${job.name}`, "args", job.args, "a SQL script takes none; use params");
  const names = valueNames(job);
  const isDated = Boolean(job.schedule) || "date" in job.params;
  const isKnown = (name: string): boolean => names.includes(name) || (isDated && hasDate(`{${name}}`));
  const refuse = (index: number, cause: string): Error => {
    const line = text.slice(0, index).split(/\r\n?|\n/).length;
    return new UserError(`job ${job.name}: ${job.program}, line ${line}: ${cause}`);
  };
  const tokens = new RegExp(TOKEN);
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    const [token, string = "", name] = found;
    if (token === "/*") tokens.lastIndex = endOfComment(text, found.index);
    const quoted = [...string.matchAll(PLACEHOLDER)].find(([, inner = ""]) => isKnown(inner));
    if (quoted) {
      const remedy = "write it outside the quotes for its value, or put r before them to keep the text";
      throw refuse(found.index, `${quoted[0]} is in a string; ${remedy}`);
    }
    if (!name || isKnown(name)) continue;
    const listed = [...new Set([...names, ...(isDated ? ["date"] : [])])].map((each) => `{${each}}`).join(", ");
    const hint = hasDate(token)
      ? ". A date needs a schedule, here or on a job before this one, or a parameter date"
      : "";
    throw refuse(found.index, `${token} names nothing; the names are ${listed}${hint}`);
  }
}

/** Comments nest. */
function endOfComment(text: string, start: number): number {
  let depth = 0;
  for (const { 0: mark, index } of text.slice(start).matchAll(/\/\*(?!\+)|\*\//g)) {
    depth += mark === "/*" ? 1 : -1;
    if (depth === 0) return start + index + mark.length;
  }
  return text.length;
}
