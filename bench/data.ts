import { createWriteStream } from "node:fs";
import { copyFile, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { cached } from "../runtime/toolchain/cache";
import { GENERATORS, type GeneratorName } from "./generators";

export const JOBS = ["housing", "uber"] as const;
export type JobName = (typeof JOBS)[number];

/** How generated rows lie in files. */
export interface Shape {
  /** @default one file */
  readonly fileBytes?: number;
  /**
   * Whether every file holds the same rows.
   * @default false
   */
  readonly replicated?: boolean;
  /** @default false */
  readonly gzip?: boolean;
}

export const USUAL: Shape = { fileBytes: 100e6 };

/** A folder of generated CSV files of about `megabytes` before compression, made once and kept in the cache. */
export function generated(name: GeneratorName, megabytes: number, shape: Shape): Promise<string> {
  const bytes = megabytes * 1e6;
  const files = Math.ceil(bytes / (shape.fileBytes ?? bytes));
  const { header, rows } = GENERATORS[name];
  return cached(`bench-${name}`, [megabytes, shape, Array.from({ length: 1000 }, rows())], async (dir) => {
    await mkdir(dir);
    const continuing = rows();
    for (let index = 0; index < files; index++) {
      const text = chunks(header, shape.replicated ? rows() : continuing, bytes / files);
      const file = createWriteStream(join(dir, `${name}-${index}.csv${shape.gzip ? ".gz" : ""}`));
      await (shape.gzip ? pipeline(text, createGzip({ level: 1 }), file) : pipeline(text, file));
    }
  });
}

/** Fills a folder with `total` photos. Each round of copies has a folder of its own, so that names stay the same. */
export async function repeat(source: string, total: number, target: string): Promise<void> {
  const names = await readdir(source);
  for (let copy = 0; copy * names.length < total; copy++) {
    await mkdir(join(target, String(copy)), { recursive: true });
    for (const name of names.slice(0, total - copy * names.length)) {
      await copyFile(join(source, name), join(target, String(copy), name));
    }
  }
}

function* chunks(header: string, row: () => string, bytes: number): Generator<string> {
  yield `${header}\n`;
  for (let written = 0; written < bytes; ) {
    const chunk = `${Array.from({ length: 500 }, row).join("\n")}\n`;
    written += chunk.length;
    yield chunk;
  }
}
