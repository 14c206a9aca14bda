import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { UserError } from "../../model/errors";
import { BRIEF_JVM, type HostSpark } from "../../runtime/toolchain/host-spark";
import { submitEnv } from "../../runtime/toolchain/startup";
import { packagePath } from "../../runtime/util/paths";
import type { FileSystem } from "../results/file-system";
import { type Run, SparkLog } from "./submit";

/** The job's settings that say how to reach its files. */
const ACCESS = /^spark\.(hadoop\.|kerberos\.|yarn\.stagingDir$|driver\.extraClassPath$)/;

/** HDFS, S3 and YARN as the user's Hadoop settings and credentials reach them, by way of runtime/launcher/client.py. */
export class Hadoop implements FileSystem {
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;
  private readonly answers: AsyncIterator<string>;
  private readonly log: SparkLog;
  private settings?: Readonly<Record<string, string>>;

  constructor(run: Run, spark: HostSpark, onLog?: (line: string) => void) {
    const { PYTHONPATH, ...env } = submitEnv(spark, BRIEF_JVM);
    const given = Object.entries({ ...spark.conf, ...run.job.sparkConf });
    this.settings = Object.fromEntries(given.filter(([key]) => ACCESS.test(key)));
    this.child = spawn(spark.python, ["-B", packagePath("runtime/launcher/client.py")], {
      env,
      stdio: ["pipe", "inherit", "pipe", "pipe"],
    });
    this.closed = once(this.child, "close");
    // A client that has died shows as a missing answer.
    this.child.stdin?.on("error", () => {});
    this.log = new SparkLog(run, this.child.stderr as Readable, onLog);
    this.answers = createInterface({ input: this.child.stdio[3] as Readable })[Symbol.asyncIterator]();
  }

  qualified = (uri: string): Promise<string> => this.call("qualified", uri);
  kind = (uri: string): Promise<"file" | "folder" | null> => this.call("kind", uri);
  children = (uri: string): Promise<Record<string, boolean>> => this.call("children", uri);
  readText = (uri: string): Promise<string | null> => this.call("read_text", uri);
  write = (uri: string, text: string): Promise<void> => this.call("write", uri, text);
  move = (source: string, target: string): Promise<void> => this.call("move", source, target);
  delete = (uri: string): Promise<void> => this.call("delete", uri);

  /** Calls one of client.py's functions. Calls must not overlap. */
  async call<Result>(...request: unknown[]): Promise<Result> {
    const { settings } = this;
    this.settings = undefined;
    if (settings) await this.call("start", settings);
    this.child.stdin?.write(`${JSON.stringify(request)}\n`);
    const { done, value } = await this.answers.next();
    if (done) throw new UserError(`Hadoop's client ended early. Its log ends:\n${await this.log.tail()}`);
    const { error, result } = JSON.parse(value);
    if (error) throw new UserError(error);
    return result;
  }

  async close(): Promise<void> {
    this.child.stdin?.end();
    await this.closed;
  }
}
