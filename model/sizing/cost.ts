import type { Config } from "../config";
import type { Fleet } from ".";
import { sum } from "./amounts";
import type { InstanceType } from "./catalogue";
import { BASE_DISK_GIB } from "./node";

export const HOURS_PER_MONTH = 730;
const CONTROL_PLANE_USD_PER_HOUR = 0.1;
const NAT_AND_ADDRESS_USD_PER_HOUR = 0.045 + 0.005;
const KMS_KEY_USD_PER_MONTH = 1;
const GP3_USD_PER_GIB_MONTH = 0.08;
const DASHBOARD_USD_PER_MONTH = 3;
const METRIC_USD_PER_MONTH = 0.3;
const METRICS_PER_JOB = 3;
/** Its metric, its alarm, and a request a minute at $0.01 a thousand. */
const HEARTBEAT_USD_PER_MONTH = METRIC_USD_PER_MONTH + 0.1 + (HOURS_PER_MONTH * 60 * 0.01) / 1000;

/** Dollars per month while no job runs. */
export interface IdleCost {
  readonly controlPlane: number;
  /** The KMS key that encrypts the cluster's secrets. */
  readonly secretsKey: number;
  readonly systemNodes: number;
  readonly systemDisks: number;
  /** 0 in an existing VPC, whose way out is already paid for. */
  readonly natGateway: number;
  /** With `alerts`: the dashboard, the watcher's alarm, and each job's metrics as if it ran every hour. */
  readonly cloudWatch: number;
  readonly total: number;
}

/** A project that joins a cluster pays for none of it, and for monitoring only with a watcher of its own. */
export function idleCost(config: Config, system: InstanceType): IdleCost {
  const { network, alerts, cluster } = config;
  const { count } = config.systemNodes;
  const alerting = [config, ...Object.values(config.environments)].filter((env) => env.alerts);
  const metrics = sum(alerting.map(({ jobs = config.jobs }) => jobs.length)) * METRICS_PER_JOB * METRIC_USD_PER_MONTH;
  const watches = alerting.length > 0 && (!cluster || cluster.watcher);
  const own = (dollars: number): number => (cluster ? 0 : usd(dollars));
  const parts = {
    controlPlane: own(CONTROL_PLANE_USD_PER_HOUR * HOURS_PER_MONTH),
    secretsKey: own(KMS_KEY_USD_PER_MONTH),
    systemNodes: own(count * system.usdPerHour * HOURS_PER_MONTH),
    systemDisks: own(count * BASE_DISK_GIB * GP3_USD_PER_GIB_MONTH),
    natGateway: "cidr" in network ? own(NAT_AND_ADDRESS_USD_PER_HOUR * HOURS_PER_MONTH) : 0,
    cloudWatch: usd((watches ? (alerts ? DASHBOARD_USD_PER_MONTH : 0) + HEARTBEAT_USD_PER_MONTH : 0) + metrics),
  };
  return { ...parts, total: usd(sum(Object.values(parts))) };
}

export function diskUsdPerHour(diskGiB: number): number {
  return usd((diskGiB * GP3_USD_PER_GIB_MONTH) / HOURS_PER_MONTH);
}

/** Rounds to the five decimals of AWS's price list. */
export function usd(dollars: number): number {
  return Math.round(dollars * 1e5) / 1e5;
}

/** The estimates that a pull request compares. */
export interface CostSummary {
  readonly idleUsdPerMonth: number;
  /** By job. */
  readonly usdPerHour: Readonly<Record<string, number>>;
}

export function costSummary({ idle, jobs }: Fleet): CostSummary {
  return { idleUsdPerMonth: idle.total, usdPerHour: Object.fromEntries(jobs.map((job) => [job.name, job.usdPerHour])) };
}
