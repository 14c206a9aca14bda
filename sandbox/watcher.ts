/** Plays the watcher's Deployment: its command runs on this machine, with its ConfigMap and its service account. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { AuthenticationV1TokenRequest, V1ConfigMap, V1Deployment, V1PodSpec } from "@kubernetes/client-node";
import { WATCHER } from "../model/names";
import { resourcePath } from "../runtime/clients/kube";
import type { LocalAws } from "./aws";
import type { ControlPlane } from "./kubernetes";
import { Loop } from "./loop";
import { Server, type Stoppable } from "./processes";

const TOKEN_SECONDS = 30 * 86_400;
const DEPLOYMENTS = resourcePath("/apis/apps/v1", "deployments")();

export function startWatcher(dir: string, controlPlane: ControlPlane, aws: LocalAws): Stoppable {
  const { kube } = controlPlane;
  /** By namespace, since a project that joins a cluster may bring its own. */
  const running = new Map<string, { server: Server; template: string }>();
  const pass = async (): Promise<void> => {
    const found = await kube.list<V1Deployment>(DEPLOYMENTS, { fields: `metadata.name=${WATCHER.name}` });
    const wanted = new Map(found.map(({ metadata, spec }) => [metadata?.namespace ?? "", spec?.template]));
    for (const [namespace, { server, template }] of running) {
      if (template === JSON.stringify(wanted.get(namespace))) continue;
      running.delete(namespace);
      await server.stop();
    }
    for (const [namespace, template] of wanted) {
      if (running.has(namespace) || !template?.spec) continue;
      const home = join(dir, namespace === WATCHER.namespace ? "watcher" : namespace);
      const server = await startPod(home, namespace, template.spec, controlPlane, aws);
      running.set(namespace, { server, template: JSON.stringify(template) });
      void server.exited.then(() => running.get(namespace)?.server === server && running.delete(namespace));
    }
  };
  // An API server that is away is asked again in a second.
  const loop = new Loop(kube, [], pass, () => {});
  return {
    async stop(): Promise<void> {
      await loop.stop();
      await Promise.all([...running.values()].map(({ server }) => server.stop()));
    },
  };
}

async function startPod(
  home: string,
  namespace: string,
  pod: V1PodSpec,
  { kube, server, caData }: ControlPlane,
  aws: LocalAws,
): Promise<Server> {
  const core = (plural: string, named?: string): string => resourcePath("/api/v1", plural)(namespace, named);
  const { command = [], env = [], volumeMounts: [mount] = [] } = pod.containers[0] ?? {};
  const program = await kube.get<V1ConfigMap>(core("configmaps", pod.volumes?.[0]?.configMap?.name));
  const { status } = await kube.create<AuthenticationV1TokenRequest>(
    `${core("serviceaccounts", pod.serviceAccountName)}/token`,
    {
      spec: { audiences: [], expirationSeconds: TOKEN_SECONDS },
    },
  );
  const files = { ...program?.binaryData, "ca.crt": caData, token: btoa(status?.token ?? "") };
  mkdirSync(home, { recursive: true });
  for (const [file, content] of Object.entries(files))
    writeFileSync(join(home, file), content, { encoding: "base64", mode: 0o600 });

  const { hostname, port } = new URL(server);
  const args = command
    .slice(1)
    .map((arg) => (mount && arg.startsWith(mount.mountPath) ? home + arg.slice(mount.mountPath.length) : arg));
  return new Server(process.execPath, args, {
    log: join(home, "watcher.log"),
    cwd: home,
    env: {
      ...Object.fromEntries(env.map((variable) => [variable.name, variable.value])),
      HOME: home,
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port || "443",
      SPARKYARD_SERVICE_ACCOUNT: home,
      AWS_ENDPOINT_URL: aws.endpoint,
      AWS_ACCESS_KEY_ID: "watcher",
      AWS_SECRET_ACCESS_KEY: "sandbox",
      AWS_EC2_METADATA_DISABLED: "true",
    },
  });
}
