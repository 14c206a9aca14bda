/** The program of the watcher's pod. It sees every environment's runs to their end, whether or not a deploy waits. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../model/errors";
import { connect, type Kube } from "../clients/kube";
import { beat } from "./heartbeat";
import { RunReporter } from "./reporter";
import { SERVICE_ACCOUNT_FOLDER, type WatcherSettings } from "./settings";
import { Watcher } from "./watcher";

const PASS_EVERY_MS = 3000;
const BEAT_EVERY_MS = 60_000;

const complain = (error: unknown): void => console.error(`${new Date().toISOString()} ${messageOf(error)}`);

function inCluster(): Kube {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  const folder = process.env.SPARKYARD_SERVICE_ACCOUNT ?? SERVICE_ACCOUNT_FOLDER;
  return connect({
    server: `https://${host}:${port}`,
    caData: readFileSync(join(folder, "ca.crt"), "base64"),
    auth: { tokenFile: join(folder, "token") },
  });
}

async function main(settings: WatcherSettings): Promise<never> {
  const reporter = new RunReporter(settings, complain);
  const watcher = new Watcher(inCluster(), reporter, complain);
  const hasTopic = [settings, ...(settings.routes ?? [])].some(({ topic }) => topic);
  for (let beatAt = 0; ; await watcher.rest(PASS_EVERY_MS)) {
    try {
      await watcher.pass();
      if (!hasTopic || reporter.isStuck || watcher.isStuck || Date.now() < beatAt + BEAT_EVERY_MS) continue;
      beatAt = Date.now();
      beat({ region: settings.region }, settings.name).catch(complain);
    } catch (error) {
      complain(error);
    }
  }
}

void main(JSON.parse(process.env.SPARKYARD_WATCHER ?? ""));
