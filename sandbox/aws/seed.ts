/** Gives the sandbox's account what a config takes for granted in a company's: roles, a topic and secrets. */

import { parseArn } from "../../model/arn";
import type { Config } from "../../model/config";
import { namedAccount, SSO_PATH, ssoRolePrefix } from "../../model/config/company";

export interface Seed {
  /** @default moto's */
  readonly account?: string;
  /** Each is a path and a name. */
  readonly roles: readonly string[];
  readonly topics: readonly { readonly region: string; readonly name: string }[];
  readonly secrets: readonly { readonly region: string; readonly name: string; readonly text: string }[];
}

/** A secret's value comes from the shell's variable of the same name. Without that, the secret does not exist. */
export function seedFor(config: Config, shell = process.env): Seed {
  const { assumeRole, admins, viewers, jobs } = config;
  const declared = Object.values(config.environments);
  const topics = [config, ...declared].flatMap(({ alerts }) => alerts?.topic ?? []);
  const everyJob = [...jobs, ...declared.flatMap((env) => env.jobs ?? [])];
  const named = [
    ...everyJob.flatMap((job) => [job.secrets, job.preview?.secrets]),
    ...declared.map((env) => env.secrets),
  ];
  const roles = [assumeRole ?? [], admins, viewers]
    .flat()
    .map((role) =>
      typeof role === "string"
        ? parseArn(role).resource.slice("role".length)
        : `${SSO_PATH}${ssoRolePrefix(role.permissionSet)}${"0".repeat(16)}`,
    );
  const place = (arn: string): { region: string; name: string } => {
    const { region, resource } = parseArn(arn);
    return { region, name: resource.replace(/^secret:/, "") };
  };
  const values = new Map<string, string | Record<string, string>>();
  for (const [variable, { arn, field }] of named.flatMap((each) => Object.entries(each ?? {}))) {
    const value = shell[variable];
    if (value !== undefined) values.set(arn, field ? { ...Object(values.get(arn)), [field]: value } : value);
  }
  return {
    account: namedAccount(config),
    roles: [...new Set(roles)],
    topics: [...new Set(topics)].map(place),
    secrets: [...values].map(([arn, value]) => ({
      ...place(arn),
      text: typeof value === "string" ? value : JSON.stringify(value),
    })),
  };
}
