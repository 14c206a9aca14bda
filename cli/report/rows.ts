import { existsSync } from "node:fs";
import { open, readdir, stat } from "node:fs/promises";
import { join } from "node:path";

const MOST_ROWS = 3000;
const WINDOWS = 600;
const WINDOW_BYTES = 128;
const LINE_BYTES = 1024;

/**
 * The first `columns` numbers of rows from all over a result's CSV parts. It reads a fixed number of evenly spaced
 * windows, so it takes no longer for terabytes than for megabytes.
 */
export async function sampleRows(result: string, columns: number): Promise<number[][]> {
  const folder = join(result, "data");
  const names = existsSync(folder)
    ? (await readdir(folder)).filter((name) => /^part-(?!.*\.parquet$)/.test(name)).sort()
    : [];
  const parts = await Promise.all(names.map(async (name) => ({ name, size: (await stat(join(folder, name))).size })));
  const stride = Math.max(WINDOW_BYTES, Math.ceil(parts.reduce((sum, { size }) => sum + size, 0) / WINDOWS));
  const lines: string[] = [];
  let offset = 0;
  for (const { name, size } of parts) {
    for (; offset < size; offset += stride) lines.push(...(await linesStartingAt(join(folder, name), offset)));
    offset = stride === WINDOW_BYTES ? 0 : offset - size;
  }
  const rows = lines
    .map((line) => line.split(",", columns).map(Number.parseFloat))
    .filter((row) => row.length === columns && row.every(Number.isFinite));
  const share = Math.min(1, MOST_ROWS / rows.length);
  return rows.filter((_, i) => Math.floor((i + 1) * share) > Math.floor(i * share));
}

/** The lines that start within one window. */
async function linesStartingAt(path: string, offset: number): Promise<string[]> {
  const file = await open(path);
  // The byte before the window tells whether a line starts on its first.
  const bytes = Buffer.alloc(1 + WINDOW_BYTES + LINE_BYTES, "\n");
  const skip = offset === 0 ? 1 : 0;
  await file.read(bytes, skip, bytes.length - skip, offset - 1 + skip).finally(() => file.close());
  const lines = bytes.toString("latin1").matchAll(/\n([^\n]*)/g);
  return [...lines].filter(({ index }) => index < WINDOW_BYTES).map(([, line = ""]) => line);
}
