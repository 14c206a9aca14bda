import { defineJob, type Job } from "../job";
import { inRunOrder } from "../job/order";
import { mapValues } from "../objects";
import { validate } from "../validate";
import { checkCompany } from "./company";
import { checkEnvironments } from "./environment-checks";
import { OFFICIAL_BASE, withJobJars } from "./image";
import { mirrored } from "./mirror";
import { type Config, type ConfigProps, configSchema } from "./schema";

export type { Config, ConfigProps } from "./schema";

/** Checks a config, fills in its defaults, and sorts its jobs so that each follows those that it comes after. */
export function defineConfig(props: ConfigProps): Config {
  const config = validate(configSchema, props, "config");
  checkCompany(config);
  const { image, mirror } = config;
  const base = image.base === OFFICIAL_BASE && !image.uri ? mirrored(OFFICIAL_BASE, mirror) : image.base;
  const checked = (jobs: readonly Job[]): Job[] => inRunOrder(jobs.map(defineJob));
  const environments = mapValues(config.environments, (each) => ({ ...each, jobs: each.jobs && checked(each.jobs) }));
  const jobs = checked(config.jobs);
  checkEnvironments({ ...config, jobs, environments });
  const everyJob = [jobs, ...Object.values(environments).map((each) => each.jobs ?? [])].flat();
  return { ...config, image: withJobJars({ ...image, base }, everyJob), jobs, environments };
}
