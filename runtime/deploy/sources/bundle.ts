import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { zipSync } from "fflate";
import { sha256 } from "../../../model/digest";
import { badProp } from "../../../model/errors";
import type { Job } from "../../../model/job/schema";
import { checkScript } from "../../../model/job/sql";
import { isS3 } from "../../../model/s3-uri";
import { packagePath } from "../../util/paths";

export interface Program extends Pick<Job, "name" | "program" | "modules" | "files"> {
  /** The folder at which relative paths start. */
  readonly project: string;
}

export interface Bundle {
  /** Changes with any file's name or content, and with nothing else. */
  readonly digest: string;
  /** The driver's main file. */
  readonly launcher: string;
  /** Whether the user's Python or SQL matches. */
  mentions(pattern: RegExp): boolean;
  zip(): Uint8Array;
}

const OUR_PACKAGES = ["sparkyard", "sparkyard_launcher"];

/** Also refuses a SQL script that uses a name which the job lacks. */
export function programOf(job: Job): Program {
  const { name, program, modules, files } = job;
  if (program.endsWith(".sql") && existsSync(program)) checkScript(job, readFileSync(program, "utf8"));
  return { name, program, modules, files, project: process.cwd() };
}

/**
 * The launcher in `lib/`, and in `project/` the program, what it imports and the job's `files`, laid out as in the
 * project. `modules` lie beside the program. `contents.json` tells the launcher what is where.
 */
export function bundleOf(job: Program): Bundle {
  const program = isS3(job.program) ? undefined : existing(job, "program", job.program);
  const folder = join("project", program ? (within(job.project, dirname(program)) ?? "_program") : "");
  const code = [...codeOf(job, program)].map(([name, path]) => [join(folder, name), path] as const);
  const listed = job.files.map((given, i) => {
    const path = existing(job, `files[${i}]`, given);
    const [inProject, beside] = [within(job.project, path), program && within(dirname(program), path)];
    if (!inProject && !beside)
      throw badProp(`job ${job.name}`, `files[${i}]`, given, "give a file or folder inside the project's folder");
    return [inProject ? join("project", inProject) : join(folder, String(beside)), path] as const;
  });
  const ours = OUR_PACKAGES.map((name) => [join("lib", name), packagePath("runtime/launcher", name)] as const);
  // SQL finds a CSV file's layout as the shipped jobs do.
  if (job.program.endsWith(".sql")) ours.push(["lib/yard", packagePath("jobs/lib/yard")]);

  const files = new Map<string, Buffer>();
  for (const [place, root] of [...ours, ...code, ...listed]) {
    for (const file of filesOf(root)) {
      const [name, content] = [join(place, relative(root, file)), readFileSync(file)];
      if (files.get(name)?.equals(content) === false)
        throw badProp(`job ${job.name}`, "a path in files", relative(job.project, file), "a module takes its place");
      files.set(name, content);
    }
  }
  const layout = {
    importPath: [folder, ...code.map(([place]) => place).filter((place) => /\.(zip|egg|whl)$/.test(place))],
    links: linksTo(listed),
  };
  // Only messages use these, and they may differ between machines, so they are no part of the digest.
  const origins = Object.fromEntries(code.map(([place, path]) => [place, within(job.project, path) ?? path]));
  const launcher = packagePath("runtime/launcher/launch.py");
  const hashes = [...files].map(([name, content]) => `${name} ${sha256(content)}`).sort();
  const contents = Buffer.from(JSON.stringify({ ...layout, origins }));
  return {
    digest: sha256([sha256(readFileSync(launcher)), JSON.stringify(layout), ...hashes].join("\n")).slice(0, 16),
    launcher,
    mentions: (pattern) =>
      [...files].some(([name, text]) => /^project\/.*\.(py|sql)$/s.test(name) && pattern.test(`${text}`)),
    zip: () =>
      zipSync(
        { ...Object.fromEntries(files), [`${folder}/`]: new Uint8Array(), "contents.json": contents },
        { level: 1, mtime: "2000-01-01" },
      ),
  };
}

function existing({ name, project }: Program, prop: string, given: string): string {
  const path = resolve(project, given);
  if (!existsSync(path)) throw badProp(`job ${name}`, prop, given, "there is no such file or folder");
  return path;
}

/** The path from a folder to something in it. */
function within(folder: string, path: string): string | undefined {
  const found = relative(folder, path);
  return found.split("/")[0] === ".." ? undefined : found;
}

/** What lies in the program's folder in the bundle, by name. */
function codeOf(job: Program, program: string | undefined): Map<string, string> {
  const importName = (path: string): string => basename(path, ".py");
  const paths = program ? withLocalImports(program) : new Set<string>();
  for (const [i, given] of job.modules.entries()) {
    const path = existing(job, `modules[${i}]`, given);
    const rival = [...OUR_PACKAGES, ...paths].find((other) => other !== path && importName(other) === importName(path));
    if (rival) {
      const other = OUR_PACKAGES.includes(rival) ? "Sparkyard's own module" : relative(job.project, rival);
      throw badProp(`job ${job.name}`, `modules[${i}]`, given, `${other} has the same name; rename one`);
    }
    paths.add(path);
  }
  return new Map([...paths].map((path) => [basename(path), path]));
}

/** What the working folder holds, by name: the top of each path and, as with `--files`, each single file's own name. */
function linksTo(listed: readonly (readonly [place: string, path: string])[]): Record<string, string> {
  const tops = listed.map(([place]) => place.split("/", 2).join("/"));
  const singles = listed.filter(([, path]) => statSync(path).isFile()).map(([place]) => place);
  const unique = singles.filter((place) =>
    singles.every((other) => other === place || basename(other) !== basename(place)),
  );
  return Object.fromEntries([...unique, ...tops].map((place) => [basename(place), place]));
}

function filesOf(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => name !== "__pycache__" && !name.startsWith("."));
  return names.flatMap((name) => filesOf(join(path, name)));
}

/** Only what is imported, so that two jobs can share a folder and still rerun separately. */
function withLocalImports(program: string): Set<string> {
  const roots = new Set([program]);
  const isPython = (file: string): boolean => file.endsWith(".py");
  for (const root of roots) {
    const names = filesOf(root).filter(isPython).flatMap(importedNames);
    for (const name of names.filter((each) => !OUR_PACKAGES.includes(each))) {
      // Python takes a file before a folder that has no __init__.py, so both travel.
      for (const path of [name, `${name}.py`].map((candidate) => join(dirname(program), candidate))) {
        if (existsSync(path) && filesOf(path).some(isPython)) roots.add(path);
      }
    }
  }
  return roots;
}

function importedNames(file: string): string[] {
  const statements = readFileSync(file, "utf8").matchAll(
    /(?:^|[;:])\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([^\n;#]+))/gm,
  );
  return [...statements].flatMap(
    ([, from, list]) => from ?? (list ?? "").split(",").flatMap((part) => part.match(/\w+/)?.[0] ?? []),
  );
}
