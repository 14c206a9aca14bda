/** The settings by which a project follows a company's rules. All are optional. */
import { z } from "zod";
import { keyArn, parseArn, policyArn, roleArn, topicArn } from "../arn";
import { badProp } from "../errors";
import { mirrorSchema } from "./mirror";

/** AWS allows 50 on a resource, and Sparkyard, EKS and the autoscaler add their own. */
export const MOST_TAGS = 35;

const tagKey = z
  .string()
  .min(1)
  .max(128)
  .refine((key) => !/^(aws|sparkyard):/i.test(key), "aws: and sparkyard: are reserved, so choose another key");

export const principal = z.union(
  [
    roleArn.refine(
      (arn) => !arn.includes(":role/AWSReservedSSO_"),
      'EKS needs an SSO role\'s whole path; give { permissionSet: "NAME" } instead',
    ),
    z.strictObject({ permissionSet: z.string().regex(/^[\w+=,.@-]{1,32}$/) }),
  ],
  'give a role\'s ARN with its whole path, or { permissionSet: "NAME" } for an SSO role',
);

/** A role's ARN, or the role that IAM Identity Center keeps in the account for a permission set. */
export type Principal = z.output<typeof principal>;

export const companySettings = {
  /**
   * Your AWS account's id. Deploys and commands refuse credentials for any other account.
   * @default that of the credentials
   */
  account: z
    .string()
    .regex(/^\d{12}$/, 'give twelve digits, such as "111122223333"')
    .optional(),
  /**
   * The ARN of a role that deploys and commands assume. SPARKYARD_ASSUME_ROLE replaces it, or turns it off if empty.
   * @default none
   */
  assumeRole: roleArn.optional(),
  /**
   * The ARN of the permissions boundary to put on every role that Sparkyard creates.
   * @default none
   */
  permissionsBoundary: policyArn.optional(),
  /**
   * The IAM path of every role and policy that Sparkyard creates. It cannot change while the cluster exists.
   * @default "/"
   */
  rolePath: z
    .string()
    .regex(/^\/([\w+=,.@-]+\/)*$/, 'give a path that starts and ends with /, such as "/data-platform/"')
    .default("/"),
  /**
   * Tags for every resource that takes them, including instances and volumes. Changing them replaces the nodes.
   * @default none
   */
  tags: z
    .record(tagKey, z.string().max(256))
    .refine((tags) => Object.keys(tags).length <= MOST_TAGS, `give at most ${MOST_TAGS}`)
    .default({}),
  /**
   * Roles that administer the cluster, besides the one that created it.
   * @default none
   */
  admins: z.array(principal).default([]),
  /**
   * Roles that can see the cluster's objects and logs, but no secrets, and can change nothing.
   * @default none
   */
  viewers: z.array(principal).default([]),
  /**
   * A private mirror to pull Helm charts and images from.
   * @default their publishers
   */
  mirror: mirrorSchema.prefault({}),
  /**
   * The SNS topic to notify when a run in main fails, overruns or is missed. Give `kmsKey` if the topic is encrypted.
   * @default none
   */
  alerts: z.strictObject({ topic: topicArn, kmsKey: keyArn.optional() }).optional(),
};

type Company = z.output<z.ZodObject<typeof companySettings>>;

/** Refuses settings that contradict each other. */
export function checkCompany({ account, assumeRole, admins, viewers }: Company): void {
  if (account && assumeRole && parseArn(assumeRole).account !== account)
    throw badProp("config", "assumeRole", assumeRole, `give a role in account ${account}`);
  const named = [...admins, ...viewers].map((each) => JSON.stringify(each));
  const twice = named.find((each, i) => named.indexOf(each) !== i);
  if (twice) throw badProp("config", "one of admins and viewers", JSON.parse(twice), "name each role once");
}

/** The account that a config is for, where it says. */
export function namedAccount({ account, assumeRole }: Pick<Company, "account" | "assumeRole">): string | undefined {
  return account ?? (assumeRole && parseArn(assumeRole).account);
}

export const SSO_PATH = "/aws-reserved/sso.amazonaws.com/";

/** Starts the name of a permission set's role. Sixteen hexadecimal digits follow. */
export function ssoRolePrefix(permissionSet: string): string {
  return `AWSReservedSSO_${permissionSet}_`;
}
