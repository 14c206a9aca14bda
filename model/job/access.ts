/** The settings of a job that say what it may use besides its inputs and its output. */
import { z } from "zod";
import { keyArn, secretArn } from "../arn";

const variable = z.string().regex(/^[A-Za-z_]\w*$/, "use letters, digits and _, not starting with a digit");
const texts = z.union([z.string().transform((one) => [one]), z.array(z.string()).min(1)], "give a string or a list");

export const envSchema = z.record(variable, z.string());

const secret = z.strictObject({
  arn: secretArn,
  /**
   * The field to use, if the secret is a JSON object.
   * @default the whole text
   */
  field: z.string().min(1).optional(),
  /**
   * The ARN of the KMS key that encrypts the secret.
   * @default Secrets Manager's own key
   */
  kmsKey: keyArn.optional(),
});

export const secretsSchema = z.record(
  variable,
  z.union([secretArn.transform((arn): z.output<typeof secret> => ({ arn })), secret], {
    error: "give a Secrets Manager ARN, or { arn, field, kmsKey }; never the value itself",
  }),
);

export const kmsKeysSchema = z.record(z.string(), keyArn);

export const statementsSchema = z.array(
  z.strictObject({
    Sid: z.string().optional(),
    /** @default "Allow" */
    Effect: z.enum(["Allow", "Deny"]).default("Allow"),
    Action: texts,
    Resource: texts,
    Condition: z.record(z.string(), z.record(z.string(), z.union([z.string(), z.array(z.string())]))).optional(),
  }),
);
