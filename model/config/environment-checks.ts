import { parseArn } from "../arn";
import { lastingEnvironments } from "../environment";
import { badProp } from "../errors";
import { outputLocations } from "../job/locations";
import { bucketName } from "../names";
import { parseS3 } from "../s3-uri";
import { tenantsOf } from "../tenants";
import { MOST_TAGS, namedAccount } from "./company";
import { settingsFor } from "./environments";
import type { Config } from "./schema";

/** Refuses environments and teams that would share a name, a bucket or a role. */
export function checkEnvironments(config: Config): void {
  checkJoining(config);
  checkTeams(config);
  for (const [name, { tags, secrets, jobs = config.jobs }] of Object.entries(config.environments)) {
    const unused = Object.keys(secrets).find((variable) => !jobs.some((job) => Object.hasOwn(job.secrets, variable)));
    if (unused) throw badProp("config", `a name in environments.${name}.secrets`, unused, "no job has such a secret");
    if (Object.keys({ ...config.tags, ...tags }).length > MOST_TAGS)
      throw badProp("config", `environments.${name}.tags`, tags, `give at most ${MOST_TAGS}, counting main's`);
  }
  const taken = new Set([config.stateBucket]);
  const written = outputLocations(config.jobs, "main").map(({ uri }) => parseS3(uri).bucket);
  for (const tenant of tenantsOf(config)) {
    for (const env of lastingEnvironments(tenant)) {
      const at = `${tenant === config ? "" : `teams.${tenant.name}.`}${env.isMain ? "" : `environments.${env.id}.`}`;
      const { bucket, alerts } = settingsFor(tenant, env);
      for (const [prop, arn] of Object.entries({ "alerts.topic": alerts?.topic, "bucket.kmsKey": bucket.kmsKey })) {
        if (arn && parseArn(arn).region !== config.region)
          throw badProp("config", at + prop, arn, `give one in ${config.region}`);
      }
      const name = bucketName(tenant, env, namedAccount(config) ?? "ACCOUNT");
      // Main's bucket and the state's are compared where the account is known.
      if (at && taken.has(name)) throw badProp("config", `${at}bucket.name`, name, "it is in use; choose another");
      if (at && written.includes(name))
        throw badProp("config", `${at}bucket.name`, name, "main's jobs write to it; choose another");
      taken.add(name);
    }
  }
}

function checkJoining({ name, cluster, teams, admins, viewers }: Config): void {
  if (!cluster) return;
  if (["sparkyard", cluster.name].includes(name) || name.includes("--")) {
    const remedy = "a project that joins a cluster needs a name of its own: not the default, not the cluster's, no --";
    throw badProp("config", "name", name, remedy);
  }
  for (const [prop, value] of Object.entries({ teams, admins, viewers })) {
    if (Object.keys(value).length > 0)
      throw badProp("config", prop, value, "only the cluster's owner admits others; remove it, or cluster");
  }
  for (const prop of ["spotSelector", "tolerations", "watcher"] as const) {
    if (cluster[prop] && !cluster.nodeSelector) {
      const remedy = "it is for a cluster that Sparkyard did not build; remove it, or give cluster.nodeSelector too";
      throw badProp("config", `cluster.${prop}`, cluster[prop], remedy);
    }
  }
}

function checkTeams({ name: owner, teams, admins, viewers }: Config): void {
  const roles = new Set([...admins, ...viewers].map((role) => JSON.stringify(role)));
  for (const [name, team] of Object.entries(teams)) {
    if (["sparkyard", owner].includes(name) || name.includes("--"))
      throw badProp("config", "a name in teams", name, "give the name in the team's config, which must be its own");
    const own = Object.values(team.environments).flatMap((each) => each.roles);
    for (const role of [...team.roles, ...team.previewRoles, ...own]) {
      if (roles.has(JSON.stringify(role)))
        throw badProp("config", `a role of teams.${name}`, role, "EKS admits a role once, so name it in one place");
      roles.add(JSON.stringify(role));
    }
  }
}
