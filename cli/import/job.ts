/** Turns settings into a job. Each is carried over only if the job then passes every check; all else is noted. */
import { posix } from "node:path";
import { messageOf, UserError } from "../../model/errors";
import { defineJob, type JobProps } from "../../model/job";
import { merge } from "../../model/objects";
import { checkJob } from "../../model/spark/check";
import { SPARK_VERSION } from "../../model/spark/versions";
import { PROVIDED, REMEDIES, SECRET, type Setting } from "./settings";

export interface ImportedJob {
  readonly props: JobProps;
  /** What was not carried over, by its remedy. */
  readonly left: Map<string, string[]>;
  /** What was carried over, but needs a look. */
  readonly doubts: Map<string, string[]>;
  /** What Sparkyard sets itself. */
  readonly provided: string[];
}

const POD = /^spark\.(driver|executor)\.(cores|memory|memoryOverhead)$/;
const ENV = /^(?:env|spark\.(?:executorEnv|kubernetes\.driverEnv|yarn\.appMasterEnv))\.(.+)$/;
const URI = /^(?!file:)[a-z][a-z\d]+:/;
const REQUEST = /^spark\.kubernetes\.(driver|executor)\.request\.cores$/;
/** A time zone needs its schedule, and a request for cores refines their number. */
const LAST = /^timeZone$|\.request\.cores$/;
const FIRST = ["name", "spark.app.name", "program", "class", "arg"];

export function importJob(given: readonly Setting[], takenNames: readonly string[] = []): ImportedJob {
  const notes = { left: new Map<string, string[]>(), doubts: new Map<string, string[]>(), provided: [] as string[] };
  const note = (kind: "left" | "doubts", text: string, what: string): void =>
    void notes[kind].set(text, [...(notes[kind].get(text) ?? []), what]);
  const last = (key: string): Setting | undefined => given.findLast((each) => each.key === key);

  let props = start(given, takenNames, note);
  const carry = (setting: Setting, changes: object): void => {
    try {
      const changed = merge(props, changes);
      checkJob(defineJob(changed));
      props = changed;
      for (const doubt of doubtsAbout(setting)) note("doubts", doubt, setting.from);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      note("left", messageOf(error).replace(/^.*(?<=["\]}\w]); /s, ""), shown(setting));
    }
  };
  const settings = given.filter(({ key }) => !FIRST.includes(key));
  for (const setting of settings.toSorted((a, b) => Number(LAST.test(a.key)) - Number(LAST.test(b.key)))) {
    const { key, value, from } = setting;
    const winner = last(key) as Setting;
    const changes = changesFor(setting, (other) => last(other)?.value);
    if (PROVIDED.test(key)) notes.provided.push(from);
    else if (SECRET.test(key) && value) note("left", "keep it in Secrets Manager, and name it in secrets", from);
    else if (changes && winner.value !== value) note("left", `${winner.from} replaces it`, shown(setting));
    else if (key === "version") {
      if (!value.startsWith(SPARK_VERSION.slice(0, 4)))
        note("doubts", `jobs run on Spark ${SPARK_VERSION}`, shown(setting));
    } else if (key === "spark.files" || key === "spark.submit.pyFiles") {
      const list = key === "spark.files" ? "files" : "modules";
      for (const path of value.split(",").map((each) => each.trim().replace(/^file:(\/\/)?/, ""))) {
        const one = { ...setting, value: path };
        if (URI.test(path) || path.includes("#"))
          note("left", `copy it into the project, and list it in ${list}`, shown(one));
        else if (list === "modules" && !/\.(py|zip)$/.test(path))
          note("left", "list its package folders in modules", shown(one));
        else carry(one, { [list]: [...(Object(props)[list] ?? []), path] });
      }
    } else if (changes) carry(setting, changes);
    else note("left", REMEDIES.find(([pattern]) => pattern.test(key))?.[1] ?? "", shown(setting));
  }
  return { props, ...notes };
}

/** The name, the program and its arguments, without which there is no job. */
function start(
  given: readonly Setting[],
  takenNames: readonly string[],
  note: (kind: "left" | "doubts", text: string, what: string) => void,
): JobProps {
  const last = (key: string): Setting | undefined => given.findLast((each) => each.key === key);
  const [source, mainClass] = [last("program"), last("class")];
  if (!source) throw new UserError("it names no program");
  if (!/\.(py|jar)$/.test(source.value))
    throw new UserError(`its program, ${source.value}, is not a .py file or a .jar`);
  const file = posix.basename(source.value);
  const isJar = file.endsWith(".jar");
  const wanted = (last("name") ?? last("spark.app.name"))?.value ?? file.replace(/\.\w+$/, "");
  const name = jobName(wanted, takenNames);
  if (name !== wanted) note("doubts", `the job is named ${name}, as a name must be short, plain and unique`, wanted);
  if (isJar && !mainClass) note("doubts", "name the class that the jar's manifest gives", "mainClass");
  if (!isJar && mainClass) note("left", "a Python program has no class", shown(mainClass));
  const args = given.filter(({ key }) => key === "arg");
  for (const setting of args) for (const doubt of doubtsAbout(setting)) note("doubts", doubt, setting.from);

  const withProgram = (program: string): JobProps => ({
    name,
    program,
    ...(isJar && { mainClass: mainClass?.value || "Main" }),
    args: args.map(({ value }) => literalBraces(value)),
  });
  const place = source.value.replace(/^s3[an]:/, "s3:").replace(/^file:(\/\/)?/, "");
  if (!URI.test(place) || /^s3:\/\/[a-z\d.-]+\//.test(place)) {
    for (const doubt of doubtsAbout(source)) note("doubts", doubt, source.from);
    return withProgram(place);
  }
  note("doubts", `copy it into the project as ${file}, or give its s3:// URI`, shown(source));
  return withProgram(file);
}

/** What a setting becomes, or nothing if a job has no place for it. */
function changesFor({ key, value }: Setting, given: (key: string) => string | undefined): object | undefined {
  const dynamic = /^true$/i.test(given("spark.dynamicAllocation.enabled") ?? "");
  const hasMaximum = given("spark.dynamicAllocation.maxExecutors") !== undefined;
  const number = /^\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  const [, role, field = ""] = POD.exec(key) ?? [];
  if (role) return { [role === "driver" ? role : "executors"]: { [field]: field === "cores" ? number : value } };
  const requester = REQUEST.exec(key)?.[1];
  const cores = Number(value.replace(/m$/, "e-3"));
  if (requester && Math.ceil(cores) === Number(given(`spark.${requester}.cores`) ?? 1))
    return { [requester === "driver" ? requester : "executors"]: { cores } };
  const variable = ENV.exec(key)?.[1];
  if (variable) return variable === "__proto__" ? undefined : { env: { [variable]: value } };
  if (key === "retries") return { retries: number };
  if (key === "cron" || key === "timeZone") return { schedule: { [key]: value } };
  if (key === "spark.executor.instances") return dynamic && hasMaximum ? undefined : { executors: { count: number } };
  if (key === "spark.dynamicAllocation.enabled") return dynamic ? { executors: { dynamic } } : {};
  if (key === "spark.dynamicAllocation.maxExecutors" && dynamic) return { executors: { count: number } };
  return REMEDIES.some(([pattern]) => pattern.test(key)) ? undefined : { sparkConf: { [key]: value } };
}

function* doubtsAbout({ key, value }: Setting): Generator<string> {
  if (/\$[\w{(]|`.*`|\{\{.*\}\}|<[A-Z_]+>/.test(value)) yield "it looks like a variable, and nothing fills it in";
  if (key === "program") return;
  if (/\bs3[an]?:\/\//.test(value))
    yield "a job may use only the S3 locations that it declares; add it to inputs or outputs, and in args write {NAME}";
  else if (/^(hdfs|gs|abfss?|wasbs?|dbfs):/.test(value))
    yield "pods read S3; move the data there, and add it to inputs";
  else if (/^(local|file):|(^|[=:, ])\/\w/.test(value) && !/^spark\.(metrics|kubernetes)\./.test(key))
    yield "it names a path that a pod may lack";
}

/** In `args`, `{{` stands for a brace, and so does the `}}` that closes it. */
function literalBraces(text: string): string {
  let open = 0;
  return text.replace(/[{}]/g, (brace) => {
    if (brace === "}" && open === 0) return brace;
    open += brace === "{" ? 1 : -1;
    return brace + brace;
  });
}

function jobName(wanted: string, taken: readonly string[]): string {
  const plain = wanted
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-/, "")
    .replace(/^(?![a-z])/, "job-");
  for (let i = 1; ; i++) {
    const suffix = i > 1 ? `-${i}` : "";
    const name = plain.slice(0, 32 - suffix.length).replace(/-$/, "") + suffix;
    if (!taken.includes(name)) return name;
  }
}

function shown({ from, value }: Setting): string {
  return value ? `${from} = ${value}` : from;
}
