import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { HISTORY_SERVER } from "../../model/names";
import { driverPodName } from "../../model/spark/application";
import { type Kube, paths } from "../../runtime/clients/kube";
import { driverOf } from "../../runtime/runs/applications";
import { type Deployed, openCluster, openEnvironment } from "../deployed";
import { forward, type PodPort } from "../operate/forward";
import { historyServerPod, isRunning } from "../operate/history-server";
import { serveHistory } from "../operate/local-history";
import { openJob } from "../operate/submission";
import { example, whole } from "../options";

const DRIVER_PORT = 4040;
const POLL_MS = 2000;

interface Page extends PodPort {
  readonly kube: Kube;
  readonly title: string;
  readonly path: string;
  /** What to say once the pod has ended. */
  readonly farewell: string;
}

export function define(command: Command): void {
  command
    .argument("[job]", "its driver's live UI while it runs, else the history server")
    .option("--port <number>", "the port on 127.0.0.1; the default is a free one", whole(1, 65535))
    .addHelpText("after", example("sparkyard ui", "sparkyard ui housing --port 4040"))
    .action(ui);
}

async function ui(name: string | undefined, { port = 0 }: { port?: number }): Promise<void> {
  if (name === undefined) return showHistory(await openEnvironment(), port);
  const { deployed, kube, app } = await openJob(name);
  if (!app || !isRunning(await driverOf(kube, app)))
    return showHistory(deployed, port, (app?.status?.terminationTime && app.status.sparkApplicationId) || undefined);
  return show(port, {
    kube,
    namespace: app.metadata.namespace,
    pod: driverPodName(app),
    port: Number(app.spec.sparkConf?.["spark.ui.port"] ?? DRIVER_PORT),
    title: `Live Spark UI of ${name}`,
    path: "/",
    farewell: `The driver has ended; see its history with: sparkyard ui ${name}`,
  });
}

/** The cluster's history server may read only the logs of its owner's main. */
async function showHistory(deployed: Deployed, port: number, applicationId?: string): Promise<void> {
  const [title, path] = ["Spark history server", applicationId ? `/history/${applicationId}/jobs/` : "/"];
  if (!deployed.env.isMain || deployed.config.cluster)
    return serveHistory(deployed, { port, applicationId }, (url) => announce(title, url + path));
  const kube = await openCluster(deployed);
  return show(port, {
    kube,
    namespace: HISTORY_SERVER.namespace,
    pod: await historyServerPod(deployed, kube, applicationId),
    port: HISTORY_SERVER.port,
    path,
    title,
    farewell: "The history server has stopped, or was restarted to list new runs. Run the command again.",
  });
}

async function show(port: number, page: Page): Promise<void> {
  const forwarding = await forward(page.kube, page, port);
  announce(page.title, forwarding.url + page.path);
  try {
    while (isRunning(await page.kube.get(paths.pods(page.namespace, page.pod)))) await sleep(POLL_MS);
    console.log(page.farewell);
  } finally {
    forwarding.close();
  }
}

function announce(title: string, url: string): void {
  console.log(`${title}: ${url}\nCtrl-C closes it.`);
}
