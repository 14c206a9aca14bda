import { type ChildProcess, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../model/errors";

/** Kills its whole process group once our end of its standard input closes, which happens however we end. */
const TETHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-';

export interface Stoppable {
  stop(): Promise<void>;
}

export interface ServerOptions {
  /** @default the program's */
  readonly name?: string;
  /** The file that gets the server's output. */
  readonly log: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

/** A background process that cannot outlive this one. */
export class Server {
  /** Resolves to the exit code, or 128 after a signal. */
  readonly exited: Promise<number>;
  private readonly child: ChildProcess;

  constructor(
    private readonly command: string,
    args: readonly string[],
    private readonly options: ServerOptions,
  ) {
    const log = openSync(options.log, "a", 0o600);
    const { env, cwd } = options;
    this.child = spawn("/bin/sh", ["-c", TETHER, "sh", command, ...args], {
      env,
      cwd,
      detached: true,
      stdio: ["pipe", log, log],
    });
    closeSync(log);
    this.exited = once(this.child, "exit").then(([code]) => code ?? 128);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  /** Polls until `check` gives a truthy value; a rejection means "not yet". Fails with the log if the server ends. */
  async ready(check: () => Promise<unknown>, seconds = 180): Promise<this> {
    const deadline = Date.now() + seconds * 1000;
    while (!(await check().catch(() => false))) {
      if (this.child.exitCode !== null || this.child.signalCode !== null || Date.now() > deadline) {
        const tail = readFileSync(this.options.log, "utf8").trimEnd().split("\n").slice(-20).join("\n");
        throw new UserError(`${this.options.name ?? basename(this.command)} did not start:\n${tail}`);
      }
      await sleep(100);
    }
    return this;
  }

  async stop(): Promise<void> {
    this.child.stdin?.destroy();
    await this.exited;
  }
}

/** Starts a server, and keeps it down whenever `file` exists, so that a program in the sandbox can stage an outage. */
export async function withOutageFile(file: string, start: () => Promise<Server>): Promise<Stoppable> {
  let server: Server | undefined = await start();
  let stopped = false;
  const obey = async (): Promise<void> => {
    for (; !stopped; await sleep(250)) {
      if (existsSync(file)) server = await server?.stop().then(() => undefined);
      else server ??= await start();
    }
  };
  const obeying = obey().catch((error) => stopped || console.error(messageOf(error)));
  return {
    async stop(): Promise<void> {
      stopped = true;
      await obeying;
      await server?.stop();
    },
  };
}

export type Flags = Readonly<Record<string, string | number | boolean>>;

export function flagsOf(flags: Flags): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

/** Below the ports that Linux hands out by itself, any of which a connection could take before the server binds it. */
export async function freePort(): Promise<number> {
  const port = randomInt(12_000, 32_000);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}
