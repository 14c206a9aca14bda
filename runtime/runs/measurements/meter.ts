import type { V1Pod } from "@kubernetes/client-node";
import type { Role } from "../../../model/job/resources";
import { type Measurement, numbersIn } from "../../../model/measurement";
import { sum } from "../../../model/sizing/amounts";
import { type Pods, podsIn } from "../../../model/sizing/demand";
import { type NodePrice, podUsdPerHour } from "../../../model/sizing/share";
import type { SparkApplication } from "../../../model/spark/application";
import { ENGINE_SETTING } from "../../../model/spark/engine";
import { applicationConf } from "../../../model/spark/submit";
import { createdAt, sparkEnding } from "../applications";

const SIZES = /^spark\.((driver|executor)\.(cores|memory|memoryOverhead|instances)|dynamicAllocation\.maxExecutors)$/;

/** When a pod was made, got its node and let it go, in milliseconds since 1970. */
interface Stay {
  readonly role: Role;
  readonly created: number;
  readonly from?: number;
  readonly to?: number;
}

/** Measures a run from what the watcher hears of its pods. */
export class Meter {
  private readonly stays = new Map<string | undefined, Stay>();

  note(pod: V1Pod, isGone: boolean): void {
    const { metadata, spec, status } = pod;
    const scheduled = status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "True");
    const finished = sparkEnding(pod)?.finishedAt;
    const known = this.stays.get(metadata?.uid);
    this.stays.set(metadata?.uid, {
      role: metadata?.labels?.["spark-role"] === "driver" ? "driver" : "executor",
      created: createdAt(pod),
      from: spec?.nodeName ? new Date(scheduled?.lastTransitionTime ?? createdAt(pod)).getTime() : known?.from,
      to: finished ? new Date(finished).getTime() : (known?.to ?? (isGone ? Date.now() : undefined)),
    });
  }

  /** `prices` are by node group. */
  measure(
    app: SparkApplication,
    endedAt: Date,
    driver: V1Pod | undefined,
    prices: Readonly<Record<string, NodePrice>>,
  ): Measurement {
    const end = endedAt.getTime();
    const of = (role: Role): Stay[] => [...this.stays.values()].filter((stay) => stay.role === role);
    const held = ({ from = end, to = end }: Stay): number => Math.max(0, Math.min(to, end) - from) / 1000;
    const waited = ({ created, from, to = end }: Stay): number => Math.max(0, (from ?? to) - created) / 1000;
    const [drivers, executors] = [of("driver"), of("executor")];
    const driverSeconds = drivers.length > 0 ? sum(drivers.map(held)) : (end - createdAt(app)) / 1000;
    const usdOf = ({ role, group, count, request }: Pods): number => {
      // Executors leave no trace, so those that ran while no watcher did are taken to have lasted as long as the driver.
      const seconds = role === "executor" && executors.length > 0 ? sum(executors.map(held)) : count * driverSeconds;
      const price = prices[group];
      return price ? (podUsdPerHour(request, price) * seconds) / 3600 : Number.NaN;
    };
    const usd = sum(attempt(() => podsIn(app.metadata.name, app.spec).map(usdOf)) ?? [Number.NaN]);
    const first =
      executors.filter(({ from }) => from).sort((a, b) => Number(a.from) - Number(b.from))[0] ?? executors[0];
    const said = /^metrics: (.*)/m.exec((driver && sparkEnding(driver)?.message) ?? "")?.[1];
    return {
      applicationId: app.status?.sparkApplicationId ?? null,
      waitingSeconds: sum([...drivers, ...(first ? [first] : [])].map(waited)),
      usd: Number.isFinite(usd) ? Number(usd.toPrecision(4)) : null,
      conf: Object.fromEntries(
        Object.entries(attempt(() => applicationConf(app)) ?? {}).filter(
          ([key]) => SIZES.test(key) || key === ENGINE_SETTING,
        ),
      ),
      metrics: numbersIn(attempt(() => JSON.parse(said ?? "{}"))),
    };
  }
}

/** Anyone may have written a run's object and its driver's message, and a run must be recorded whatever they hold. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
