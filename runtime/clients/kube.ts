/** A thin Kubernetes client, since the library's own takes most of a second to load. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, type RequestOptions, request } from "node:https";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { KubeConfig } from "@kubernetes/client-node";
import { messageOf, UserError } from "../../model/errors";
import { API_VERSION } from "../../model/spark/application";
import { exec } from "../util/exec";

const TIMEOUT_MS = 60_000;

export interface Connection {
  readonly server: string;
  /** The cluster's certificate authority, in base64. */
  readonly caData: string;
  readonly auth:
    | { readonly token: string }
    /** Read for each request, since Kubernetes renews a pod's token in place. */
    | { readonly tokenFile: string }
    | { readonly exec: { readonly command: string; readonly args: readonly string[] } };
}

export interface LogOptions {
  readonly container?: string;
  readonly follow?: boolean;
  readonly tailLines?: number;
  readonly sinceTime?: string;
  readonly timestamps?: boolean;
  readonly signal?: AbortSignal;
}

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

interface Credential {
  readonly token: string;
  readonly expirationTimestamp?: string;
}

/** A request that the API server refused or, without a `status`, never got or never answered. */
export class KubeError extends UserError {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** The REST path of one object, of a namespace's objects or, with no arguments, of all of them. */
export function resourcePath(prefix: string, plural: string): (namespace?: string, name?: string) => string {
  return (namespace, name) =>
    [
      prefix,
      ...(namespace === undefined ? [] : ["namespaces", namespace]),
      plural,
      ...(name === undefined ? [] : [name]),
    ].join("/");
}

export const paths = {
  namespaces: "/api/v1/namespaces",
  pods: resourcePath("/api/v1", "pods"),
  configMaps: resourcePath("/api/v1", "configmaps"),
  events: resourcePath("/api/v1", "events"),
  applications: resourcePath(`/apis/${API_VERSION}`, "sparkapplications"),
  scheduledApplications: resourcePath(`/apis/${API_VERSION}`, "scheduledsparkapplications"),
};

export function connect(connection: Connection): Kube {
  return new Kube(connection);
}

export class Kube {
  private readonly agent: Agent;
  /** Shared by all requests, since each call of the command starts a process. */
  private credential?: Promise<Credential>;

  constructor(private readonly connection: Connection) {
    this.agent = new Agent({ keepAlive: true, ca: Buffer.from(connection.caData, "base64") });
  }

  /** The object, or undefined when there is none. */
  get<T>(path: string): Promise<T | undefined> {
    return this.json<T>("GET", path).catch(ignoreMissing);
  }

  /** The objects that match the selectors, such as `"a=b,c"`; none when their kind is not installed. */
  async list<T>(path: string, select: { readonly labels?: string; readonly fields?: string } = {}): Promise<T[]> {
    const found = await this.get<{ items: T[] }>(
      withQuery(path, { labelSelector: select.labels, fieldSelector: select.fields }),
    );
    return found?.items ?? [];
  }

  /** Adds an object to the collection at `path`. An unknown field is an error. */
  create<T>(path: string, object: T): Promise<T> {
    return this.json("POST", withQuery(path, { fieldValidation: "Strict" }), object);
  }

  /** Fails as `create` would, in validation or in a webhook, but stores nothing. The name may be taken. */
  async rehearse(path: string, object: object): Promise<void> {
    await this.json("POST", withQuery(path, { fieldValidation: "Strict", dryRun: "All" }), object).catch((error) => {
      if (error.status !== 409) throw error;
    });
  }

  /** Applies a JSON merge patch, in which null removes a field, or a list of JSON Patch operations. */
  patch<T>(path: string, patch: object): Promise<T> {
    return this.json("PATCH", path, patch);
  }

  /** Merges into an object's status; given a `resourceVersion`, only if the object is unchanged since. */
  patchStatus<T>(path: string, status: object, resourceVersion?: string): Promise<T> {
    return this.patch(`${path}/status`, { metadata: { resourceVersion }, status });
  }

  /** Starts to delete an object, if there is one. */
  async delete(
    path: string,
    options: { gracePeriodSeconds?: number; propagationPolicy?: string; preconditions?: { uid?: string } } = {},
  ): Promise<void> {
    await this.json("DELETE", path, options).catch(ignoreMissing);
  }

  /** A pod's log as a stream of text. */
  logs(namespace: string, pod: string, { signal, ...query }: LogOptions = {}): Promise<Readable> {
    return this.stream(withQuery(`${paths.pods(namespace, pod)}/log`, query), signal);
  }

  /** The text of a response that may stay open, such as a watch's. */
  async stream(path: string, signal?: AbortSignal): Promise<Readable> {
    return (await this.send("GET", path, undefined, signal)).setEncoding("utf8");
  }

  /** The same connection for the library's own classes, such as `PortForward`. */
  async kubeConfig(): Promise<KubeConfig> {
    const config = new (await import("@kubernetes/client-node/dist/config.js")).KubeConfig();
    const { server, caData, auth } = this.connection;
    const user = { name: "sparkyard", ...auth };
    config.loadFromClusterAndUser({ name: "sparkyard", server, caData, skipTLSVerify: false }, user);
    return config;
  }

  private async json<T>(method: string, path: string, body?: unknown): Promise<T> {
    return JSON.parse(await this.read(await this.send(method, path, body, AbortSignal.timeout(TIMEOUT_MS))));
  }

  private read(response: IncomingMessage): Promise<string> {
    return text(response).catch((error) => this.unreachable(error));
  }

  private unreachable(error: unknown): never {
    throw new KubeError(`Cannot reach Kubernetes at ${this.connection.server}: ${messageOf(error)}`);
  }

  /** A new token if the last has expired, or is the one that was `refused`. */
  private async token(refused?: string): Promise<string> {
    const { auth } = this.connection;
    if ("token" in auth) return auth.token;
    if ("tokenFile" in auth) return readFileSync(auth.tokenFile, "utf8");
    const held = this.credential;
    const last = await held;
    if (last && last.token !== refused && !(Date.parse(last.expirationTimestamp ?? "") < Date.now())) return last.token;
    if (this.credential === held) this.credential = undefined;
    this.credential ??= exec(auth.exec.command, auth.exec.args, { timeout: TIMEOUT_MS })
      .then((output) => JSON.parse(output).status)
      .catch((error) => {
        this.credential = undefined;
        throw new KubeError(`Cannot get a Kubernetes token: ${messageOf(error)}`);
      });
    return (await this.credential).token;
  }

  private async send(
    method: string,
    path: string,
    body: unknown,
    signal?: AbortSignal,
    refused?: string,
  ): Promise<IncomingMessage> {
    const token = await this.token(refused);
    const payload = JSON.stringify(body) ?? "";
    const patchType = Array.isArray(body) ? "application/json-patch+json" : "application/merge-patch+json";
    const options: RequestOptions = {
      method,
      signal,
      agent: this.agent,
      headers: {
        "Content-Type": method === "PATCH" ? patchType : "application/json",
        "Content-Length": Buffer.byteLength(payload),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
    };
    const sent = request(this.connection.server + path, options).end(payload);
    // Once the response has begun, its own stream reports a failure.
    sent.on("error", () => {});
    const [response] = (await once(sent, "response").catch((error) => this.unreachable(error))) as [IncomingMessage];
    if (Number(response.statusCode) < 300) return response;
    const answer = await this.read(response);
    // A token dies with the credentials that signed it, which may be before the time that it gives.
    if (response.statusCode === 401 && refused === undefined) return this.send(method, path, body, signal, token);
    const status = response.statusCode === 403 && (await this.isUndeployed(path)) ? 404 : response.statusCode;
    const reason = response.headers["content-type"] === "application/json" ? JSON.parse(answer).message : answer.trim();
    throw new KubeError(`Kubernetes answered ${response.statusCode} to ${method} ${path}: ${reason}`, status);
  }

  /** Before its first deploy a team has no rights in its namespace, and is refused what an administrator finds missing. */
  private async isUndeployed(path: string): Promise<boolean> {
    const namespace = /\/namespaces\/([^/?]+)\/(?!rolebindings)/.exec(path)?.[1];
    const binding = resourcePath("/apis/rbac.authorization.k8s.io/v1", "rolebindings")(namespace, "sparkyard");
    return (
      Boolean(namespace) &&
      this.get(binding).then(
        (found) => !found,
        () => false,
      )
    );
  }
}

function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `${path}?${new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]))}`;
}

function ignoreMissing(error: unknown): undefined {
  if (error instanceof KubeError && error.status === 404) return undefined;
  throw error;
}
