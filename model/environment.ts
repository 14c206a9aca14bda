import { sha256 } from "./digest";
import { badProp } from "./errors";

export const ENVIRONMENT_LABEL = "sparkyard.dev/environment";

/** On the namespaces of a project that has joined the cluster: its name. */
export const TEAM_LABEL = "sparkyard.dev/team";

/** The AWS tag that holds the config's name. */
export const PROJECT_TAG = "sparkyard:project";

/** The AWS tag that holds an environment's id. */
export const ENVIRONMENT_TAG = "sparkyard:environment";

/** The AWS tag of the nodes that one job has to itself. */
export const JOB_TAG = "sparkyard:job";

/** Starts the namespaces of the project that owns the cluster. */
export const NAMESPACE_PREFIX = "spark-";

/** Starts the id of every preview and of nothing else, so policies can match on it. */
export const PREVIEW_PREFIX = "pv-";

/** Before a name in `SPARKYARD_ENV`, it means the branch's preview. Git allows no colon in a branch's name. */
const PREVIEW_MARK = "preview:";

/** Whoever types one of these expects an environment that lasts. */
const LASTING_NAMES = ["prod", "production", "staging"];

/** `main`, one that the config declares, or a branch's preview. */
export interface Environment {
  /** As the user gave it: `main`, a key of `environments`, or any branch name. */
  readonly name: string;
  /** At most 29 lower-case letters, digits and single hyphens; distinct within a project. */
  readonly id: string;
  readonly isMain: boolean;
  /** A preview is thrown away with its data, and has no schedules, alerts or secrets of main's. */
  readonly isPreview: boolean;
  readonly namespace: string;
}

/** The part of a config that decides what a name means. */
export interface Naming {
  readonly name?: string;
  /** Present if the project joins a cluster. */
  readonly cluster?: object;
  readonly environments?: object;
}

/** What a value of `SPARKYARD_ENV` means. The default config owns its cluster and declares nothing. */
export function environmentNamed(name: string, config: Naming = {}): Environment {
  if (name === "main" || Object.hasOwn(config.environments ?? {}, name)) return environmentWithId(name, name, config);
  if (LASTING_NAMES.includes(name.toLowerCase())) {
    const remedy =
      `the config declares no such environment. For one that lasts, add environments: { ${name.toLowerCase()}: {} } to the config ` +
      `and use that spelling. For the preview of a branch of that name, run: sparkyard preview deploy ${name}`;
    throw badProp("environment", "SPARKYARD_ENV", name, remedy);
  }
  return previewNamed(name, config);
}

/** A branch's preview, even if a declared environment has the branch's name. */
export function previewNamed(given: string, config: Naming = {}): Environment {
  const name = given.startsWith(PREVIEW_MARK) ? given.slice(PREVIEW_MARK.length) : given;
  // Git allows blanks beyond ASCII in a name.
  if (/^[ \t\r\n]*$/.test(name))
    throw badProp("environment", "SPARKYARD_ENV", name, "give a branch name, or unset it for main");
  const words =
    name
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join("-").slice(0, 13).replace(/-$/, "");
  const id = PREVIEW_PREFIX + [slug, sha256(name).slice(0, 12)].filter(Boolean).join("-");
  return environmentWithId(id, name, config);
}

export function environmentWithId(id: string, name: string, config: Naming = {}): Environment {
  const namespace = namespacePrefix(config) + id;
  return { name, id, isMain: id === "main", isPreview: id.startsWith(PREVIEW_PREFIX), namespace };
}

/** No id and no name of a project that joins has two hyphens in a row, so no project's prefix starts another's namespace. */
export function namespacePrefix({ name, cluster }: Naming): string {
  return cluster ? `${name}--` : NAMESPACE_PREFIX;
}

/** Main, then those that the config declares. */
export function lastingEnvironments(config: Naming): Environment[] {
  return ["main", ...Object.keys(config.environments ?? {})].map((name) => environmentNamed(name, config));
}

/** Stands for all of a project's previews: its id and its namespace end in `*`. */
export function anyPreview(config: Naming): Environment {
  return environmentWithId(`${PREVIEW_PREFIX}*`, "previews", config);
}

/** All that rights are given for: each environment that lasts, then the previews as one. */
export function scopesOf(config: Naming): Environment[] {
  return [...lastingEnvironments(config), anyPreview(config)];
}

/** The environment that `SPARKYARD_ENV` names. */
export function currentEnvironment(config?: Naming): Environment {
  return environmentNamed(process.env.SPARKYARD_ENV ?? "main", config);
}

/** The value of `SPARKYARD_ENV` that names this environment, whatever the config declares. */
export function variableFor({ name, isPreview }: Environment): string {
  return isPreview ? PREVIEW_MARK + name : name;
}
