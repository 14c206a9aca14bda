/** What a role needs to run jobs. */
import { parseArn } from "../../model/arn";
import type { Job } from "../../model/job";
import type { S3Location, S3Locations } from "../../model/job/locations";
import { parseS3 } from "../../model/s3-uri";
import { allow, distinct, type Statement } from "./policy";
import { type S3Access, s3Statements } from "./s3-grants";

export function locationStatements(partition: string, places: S3Locations): Statement[] {
  return [...s3Statements(partition, s3Access(places)), ...keyStatements(places)];
}

export function s3Access({ read, write = [] }: S3Locations): S3Access {
  const uris = (each: readonly S3Location[]): string[] => each.map(({ uri }) => uri);
  return { read: uris(read), write: uris(write), replace: uris(write.filter(({ isReplaced }) => isReplaced)) };
}

/**
 * Each key, only through S3 and only for its places' buckets. With an S3 Bucket Key, KMS hears no more than the bucket,
 * so the prefixes are for S3's own statements to guard. A multipart upload decrypts too.
 */
export function keyStatements({ read, write = [] }: S3Locations): Statement[] {
  const grant = (actions: string[], places: readonly S3Location[]): Statement[] =>
    places.flatMap(({ uri, kmsKey }) => {
      if (!kmsKey) return [];
      const bucket = `arn:${parseArn(kmsKey).partition}:s3:::${parseS3(uri).bucket}`;
      return allow(actions, [kmsKey], {
        StringEquals: via("s3", kmsKey),
        StringLike: { "kms:EncryptionContext:aws:s3:arn": [bucket, `${bucket}/*`] },
      });
    });
  return distinct([...grant(["kms:Decrypt"], read), ...grant(["kms:Decrypt", "kms:GenerateDataKey"], write)]);
}

/** The jobs' secrets, and their own statements. A Sid must be unique in a policy, so none is kept. */
export function declaredStatements(jobs: readonly Job[]): Statement[] {
  const secrets = jobs.flatMap((job) => Object.values(job.secrets));
  return distinct([
    ...secrets.flatMap(({ arn, kmsKey }) => {
      // Secrets Manager ends an ARN with six characters of its own, which a user may leave out.
      const arns = [arn, `${arn}-??????`];
      const condition = kmsKey && {
        StringEquals: via("secretsmanager", kmsKey),
        StringLike: { "kms:EncryptionContext:SecretARN": arns },
      };
      return [
        allow(["secretsmanager:GetSecretValue"], arns),
        ...(condition ? [allow(["kms:Decrypt"], [kmsKey], condition)] : []),
      ];
    }),
    ...jobs.flatMap((job) => job.policyStatements.map(({ Sid: _, ...statement }) => statement)),
  ]);
}

/** The condition that a key is used by one service, on the caller's behalf. */
export function via(service: string, kmsKey: string): Record<string, string> {
  return { "kms:ViaService": `${service}.${parseArn(kmsKey).region}.amazonaws.com` };
}
