import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, UserError } from "../../model/errors";
import { isS3, parseS3 } from "../../model/s3-uri";
import { POD_IDENTITY_CONF, s3Conf } from "../../model/spark/manifest";
import { awsAccess } from "../../runtime/clients/aws";
import type { Run } from "./submit";

/** Settings and variables with which Spark reaches S3. */
export interface S3Access {
  readonly conf: Readonly<Record<string, string>>;
  readonly env: Readonly<Record<string, string>>;
}

type S3User = Pick<Run, "config" | "master" | "output"> & {
  readonly job: Pick<Run["job"], "name" | "outputs" | "kmsKeys" | "sparkConf">;
};

const OWN_CREDENTIALS = /^spark\.hadoop\.fs\.s3a\.(aws\.credentials\.provider|access\.key)$/;

/**
 * S3 as a deploy has it, with the config's region and the output's key. On this machine Spark gets the credentials
 * that every other command uses, so `account` and `assumeRole` hold. `isNeeded` means that the job is sure to use S3.
 */
export async function s3Access({ job, config, master, output }: S3User, isNeeded: boolean): Promise<S3Access> {
  const keys = Object.entries({ ...job.outputs, output }).flatMap(([name, place]) =>
    job.kmsKeys[name] && typeof place === "string" && isS3(place) ? [[parseS3(place).bucket, job.kmsKeys[name]]] : [],
  );
  const conf = s3Conf(config.region, Object.fromEntries(keys));
  const endpoint = process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL;
  if (endpoint) Object.assign(conf, { "fs.s3a.endpoint": endpoint, "fs.s3a.path.style.access": "true" });
  const forSpark = (settings: object): S3Access["conf"] =>
    Object.fromEntries(Object.entries(settings).map(([name, value]) => [`spark.hadoop.${name}`, value]));

  if (Object.keys(job.sparkConf ?? {}).some((name) => OWN_CREDENTIALS.test(name)))
    return { conf: forSpark(conf), env: {} };
  if (master === "yarn") {
    if (!isNeeded || !(config.account || config.assumeRole)) return { conf: forSpark(conf), env: {} };
    throw new UserError(
      "YARN's nodes would reach S3 with their own credentials, and not as the config's account and assumeRole say. " +
        "To choose theirs, give --conf spark.hadoop.fs.s3a.aws.credentials.provider=CLASS",
    );
  }
  const { s3Client }: typeof import("../../runtime/clients/s3") = require("../../runtime/clients/s3");
  const { credentials } = s3Client(awsAccess(config)).config;
  if (isNeeded) {
    await credentials().catch((error) => {
      throw error instanceof UserError ? error : new UserError(`${job.name} uses S3: ${messageOf(error)}`);
    });
  }
  return { conf: forSpark({ ...conf, ...POD_IDENTITY_CONF }), env: await serve(credentials) };
}

type Credentials = { accessKeyId: string; secretAccessKey: string; sessionToken?: string; expiration?: Date };

/** Serves credentials as Pod Identity does, on loopback and for a token, so that a long run has them renewed. */
async function serve(credentials: () => Promise<Credentials>): Promise<S3Access["env"]> {
  const token = randomUUID();
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== token) return void response.writeHead(403).end();
    try {
      const { accessKeyId, secretAccessKey, sessionToken: Token, expiration } = await credentials();
      // Iceberg's AWS SDK fails on credentials that never expire.
      const Expiration = expiration ?? new Date(Date.now() + 3_600_000);
      response.end(JSON.stringify({ AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, Token, Expiration }));
    } catch (error) {
      console.error(messageOf(error));
      response.writeHead(403).end();
    }
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    AWS_CONTAINER_CREDENTIALS_FULL_URI: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    AWS_CONTAINER_AUTHORIZATION_TOKEN: token,
  };
}
