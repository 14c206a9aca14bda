import type { Config } from "../../model/config";
import { jobsFor } from "../../model/config/environment-jobs";
import { type Environment, environmentNamed } from "../../model/environment";
import { tablesIn } from "../../model/job/input";
import { inputLocations, outputLocations, type S3Location } from "../../model/job/locations";
import { bucketName, deployRoleArn, type IamAccount, sparkRoleArn } from "../../model/names";
import { parseS3 } from "../../model/s3-uri";
import { keyStatements, s3Access } from "./grants";
import { distinct, type Statement } from "./policy";
import { s3Statements } from "./s3-grants";

export interface OwnerStatements {
  readonly roleArn: string;
  /** For the policy of each bucket that is not Sparkyard's, by its name. */
  readonly buckets: Readonly<Record<string, readonly Statement[]>>;
  /** For the policy of each key of those buckets, by its ARN. */
  readonly keys: Readonly<Record<string, readonly Statement[]>>;
}

/**
 * What the owner of data in another account must allow. A policy that named the role as its principal could not be saved
 * before the role exists and would lapse when the role is recreated, so each names the account, and the role in a
 * condition. Deploys list inputs, and read outputs and tables' metadata; where the config names no role for them, the whole account may.
 */
export function ownerStatements(config: Config, env: Environment, account: IamAccount): OwnerStatements {
  const { id, partition } = account;
  const roleArn = sparkRoleArn(config, env, account);
  const ci = config.github ? [deployRoleArn(config, env, account)] : [];
  const deployers = config.assumeRole && [config.assumeRole, ...ci];
  const to = (roles: readonly string[] | undefined, statements: readonly Statement[]): Statement[] =>
    statements.map(({ Effect, Action, Resource, Condition }) => ({
      Effect,
      Principal: { AWS: `arn:${partition}:iam::${id}:root` },
      Action,
      Resource,
      Condition: roles ? { ...Condition, ArnEquals: { "aws:PrincipalArn": roles } } : Condition,
    }));

  const jobs = jobsFor(config, env, id);
  const own = [env, environmentNamed("main")].map((each) => bucketName(config, each, id));
  const bucketOf = ({ uri }: S3Location): string => parseS3(uri).bucket;
  const outside = (places: S3Location[]): S3Location[] => places.filter((place) => !own.includes(bucketOf(place)));
  const [inputs, outputs] = [
    outside(inputLocations(jobs)),
    outside(outputLocations(jobs, bucketName(config, env, id))),
  ];
  const group = (
    by: (place: S3Location) => string | undefined,
    statements: (read: S3Location[], write: S3Location[]) => Statement[],
  ): Record<string, Statement[]> => {
    const names = [...new Set([...inputs, ...outputs].flatMap((place) => by(place) ?? []))].sort();
    const of = (name: string, places: S3Location[]): S3Location[] => places.filter((place) => by(place) === name);
    return Object.fromEntries(names.map((name) => [name, distinct(statements(of(name, inputs), of(name, outputs)))]));
  };
  const uris = (places: S3Location[]): string[] => places.map(({ uri }) => uri);
  const tables = jobs.flatMap((job) => tablesIn(job.inputs).map(([, { location }]) => location));
  const metadata = (places: S3Location[]): S3Location[] =>
    places.filter(({ uri }) => tables.includes(uri)).map((place) => ({ ...place, uri: `${place.uri}/metadata` }));
  return {
    roleArn,
    buckets: group(bucketOf, (read, write) => [
      ...to([roleArn], s3Statements(partition, s3Access({ read, write }))),
      ...to(
        deployers || undefined,
        s3Statements(partition, { list: uris(read), read: uris([...write, ...metadata(read)]) }),
      ),
    ]),
    keys: group(
      ({ kmsKey }) => kmsKey,
      (read, write) => [
        ...to([roleArn], keyStatements({ read, write })),
        ...to(deployers || undefined, keyStatements({ read: [...write, ...metadata(read)] })),
      ],
    ),
  };
}
