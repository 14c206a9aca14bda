import type { Config } from "../../model/config";
import { mapValues } from "../../model/objects";
import { type Fleet, PRICES } from "../../model/sizing";

/** What `--json` prints, and what the tables are drawn from. */
export interface PlanReport extends Fleet, Pick<Config, "profile" | "region" | "concurrentPreviews"> {
  /** The cluster that the project joins. */
  readonly joins?: string;
  /** The quota of each team that the node groups leave room for. */
  readonly teams: Readonly<Record<string, Fleet["totalQuota"]>>;
  readonly idleUsdPerMonth: number;
  readonly prices: typeof PRICES;
  /** What the figures leave out or assume. */
  readonly notes: readonly string[];
}

export function planReport(config: Config, { jobs, ...fleet }: Fleet): PlanReport {
  const { profile, region, concurrentPreviews } = config;
  const notes = [
    `Costs are estimates from on-demand prices in ${PRICES.region} on ${PRICES.date}.`,
    region !== PRICES.region && `Your region is ${region}, where prices and the types on offer differ.`,
    Object.keys(config.instanceTypes).length > 0 && "Types described in the config have the prices given there.",
    jobs.some((job) => job.spotNodes > 0) && "Spot nodes are priced as on demand; they usually cost less.",
    Boolean(config.cluster) &&
      "The nodes are taken to be those that nodeGroups describes; the cluster's owner decides.",
    "$/hour counts instances without their disks. S3, images, logs and data transfer are not counted.",
    "Types are compared by the hour; they also differ in speed.",
  ].filter((note) => note !== false);
  const idleUsdPerMonth = fleet.idle.total;
  const sharing = { joins: config.cluster?.name, teams: mapValues(config.teams, ({ quota }) => quota) };
  return { profile, region, jobs, idleUsdPerMonth, ...fleet, ...sharing, concurrentPreviews, prices: PRICES, notes };
}
