import type { S3Client } from "@aws-sdk/client-s3";
import { parseArn } from "../model/arn";
import type { Config } from "../model/config";
import { jobsFor } from "../model/config/environment-jobs";
import { currentEnvironment, type Environment, environmentWithId } from "../model/environment";
import { messageOf, UserError } from "../model/errors";
import type { Job } from "../model/job";
import { bucketName, clusterName } from "../model/names";
import { type AwsAccess, awsAccess, clientSettings, identity } from "../runtime/clients/aws";
import { eksConnection } from "../runtime/clients/eks";
import { connect, type Kube } from "../runtime/clients/kube";
import { s3Client } from "../runtime/clients/s3";
import { findCluster } from "../runtime/deploy/cluster-changes";
import { loadConfig } from "../runtime/deploy/config";

/** An environment as a command finds it: by name, with no Terraform state. */
export interface Deployed {
  readonly config: Config;
  readonly env: Environment;
  readonly aws: AwsAccess;
  readonly account: string;
  readonly partition: string;
  readonly bucket: string;
  readonly jobs: readonly Job[];
  readonly s3: S3Client;
}

/** Opens the environment that `SPARKYARD_ENV` names, or else this one of the config's. */
export async function openEnvironment(
  wanted?: Pick<Environment, "id" | "name">,
  config = loadConfig(),
): Promise<Deployed> {
  const env = wanted ? environmentWithId(wanted.id, wanted.name, config) : currentEnvironment(config);
  const aws = awsAccess(config);
  const { id: account, arn } = await identity(clientSettings(aws)).catch((error) => {
    throw error instanceof UserError ? error : new UserError(`Cannot sign in to AWS: ${messageOf(error)}`);
  });
  return {
    config,
    env,
    aws,
    account,
    partition: parseArn(arn).partition,
    bucket: bucketName(config, env, account),
    jobs: jobsFor(config, env, account),
    s3: s3Client(aws),
  };
}

export async function openCluster({ config, aws }: Pick<Deployed, "config" | "aws">): Promise<Kube> {
  const name = clusterName(config);
  const cluster = await findCluster(aws, name);
  const remedy = config.cluster ? "check cluster.name and region in the config" : "create it with: cdktf deploy '*'";
  if (!cluster) throw new UserError(`There is no EKS cluster named ${name} in ${aws.region}; ${remedy}`);
  return connect(eksConnection(name, cluster.endpoint ?? "", cluster.certificateAuthority?.data ?? "", aws));
}
