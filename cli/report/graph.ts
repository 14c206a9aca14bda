import type { Job } from "../../model/job";
import { MANUAL } from "../../model/job/pipeline";
import { html, type Markup } from "./html";

const BOX = { height: 32, gapAcross: 48, gapDown: 16, perCharacter: 8 };

/** The jobs that `after` joins, each to the right of those it follows. They come in run order. */
export function graph(
  jobs: readonly Pick<Job, "name" | "after" | "schedule">[],
  stateOf: (job: string) => string | undefined,
): Markup | undefined {
  const joined = jobs.filter(({ name, after }) => after.length > 0 || jobs.some((job) => job.after.includes(name)));
  if (joined.length === 0) return undefined;
  const width = 24 + BOX.perCharacter * Math.max(...joined.map(({ name }) => name.length));
  const places = new Map<string, { column: number; x: number; y: number }>();
  for (const { name, after } of joined) {
    const column = Math.max(-1, ...after.map((earlier) => places.get(earlier)?.column ?? -1)) + 1;
    const row = [...places.values()].filter((place) => place.column === column).length;
    places.set(name, { column, x: 1 + column * (width + BOX.gapAcross), y: 32 + row * (BOX.height + BOX.gapDown) });
  }
  const arrows = joined.flatMap(({ name, after, schedule }) =>
    after.map((earlier) => {
      const [from, to] = [places.get(earlier), places.get(name)];
      if (!from || !to) return undefined;
      const [x, end, half] = [from.x + width, to.x - 2, BOX.gapAcross / 2];
      // One that passes a column runs in the gap above its boxes.
      const lane = to.y - (BOX.height + BOX.gapDown) / 2;
      const curve = (x: number, y: number, toY: number): string =>
        `C${x + half},${y} ${x + half / 2},${toY} ${x + 2 * half - 2},${toY}`;
      const path =
        to.column - from.column > 1
          ? `${curve(x, from.y, lane)}H${end - 2 * half + 2}${curve(end - 2 * half + 2, lane, to.y)}`
          : curve(x, from.y, to.y);
      const startsIt = !schedule || schedule.pipeline?.after.includes(earlier);
      return html`<path d="M${x},${from.y}${path}m-6,-4l6,4l-6,4" stroke-dasharray="${startsIt ? "none" : "4 3"}"/>`;
    }),
  );
  const boxes = [...places].map(([name, { x, y }]) => {
    const state = stateOf(name);
    const kind = state === undefined ? "" : state === "COMPLETED" ? "good" : "bad";
    return html`<a href="#${name}" class="${kind}"><title>${name}: ${state ?? "no run"}</title><rect x="${x}" y="${y - BOX.height / 2}" width="${width}" height="${BOX.height}" rx="6"/><text x="${x + width / 2}" y="${y + 5}">${name}</text></a>`;
  });
  const far = (axis: "x" | "y"): number => Math.max(...[...places.values()].map((place) => place[axis]));
  const schedules = joined.flatMap(({ name, schedule }) => {
    if (!schedule || schedule.pipeline?.after.length) return [];
    const when = schedule.cron === MANUAL ? "when asked" : `at ${schedule.cron} (${schedule.timeZone})`;
    return ` The pipeline of ${name} starts ${when}.`;
  });
  const dashes = schedules.length > 0 ? " A dashed arrow starts nothing: the job reads the latest result." : "";
  return html`<section><h2>Order of the jobs</h2><div class="scroll"><svg class="graph" width="${far("x") + width + 2}" height="${far("y") + BOX.height}">${arrows}${boxes}</svg></div><p class="note">A job is green if its last run completed, and red if it did not.${schedules.join("")}${dashes}</p></section>`;
}
