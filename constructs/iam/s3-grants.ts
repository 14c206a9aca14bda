import { parseS3 } from "../../model/s3-uri";
import { inParts, type Statement } from "./policy";

/** Each is an S3 file, folder or glob. */
export interface S3Access {
  readonly list?: readonly string[];
  readonly read: readonly string[];
  readonly write?: readonly string[];
  /** The folders among `write` that may be deleted and made again. */
  readonly replace?: readonly string[];
}

const WRITE = [
  "s3:GetObject",
  "s3:PutObject",
  "s3:DeleteObject",
  "s3:AbortMultipartUpload",
  "s3:ListMultipartUploadParts",
];

/**
 * What S3A needs for these places and no others. Objects are granted by prefix. Listing is granted per bucket, since
 * without that S3 answers 403 instead of 404 for a missing key, and S3A asks for missing keys all the time.
 */
export function s3Statements(partition: string, { list = [], read, write = [], replace = [] }: S3Access): Statement[] {
  const buckets = (uris: readonly string[]): string[] =>
    uris.map((uri) => `arn:${partition}:s3:::${parseS3(uri).bucket}`);
  const objects = (uris: readonly string[]): string[] =>
    uris.flatMap((uri) => keyPatterns(parseS3(uri).key).map((pattern) => `${buckets([uri])[0]}/${pattern}`));
  // To make a folder, S3A checks that none above it is a file. Having deleted one, it leaves a marker for its parent.
  const above = replace.map((uri) => {
    const parts = escaped(parseS3(uri).key).split("/");
    return parts.slice(1).map((_, i) => [buckets([uri])[0], ...parts.slice(0, i + 1)].join("/"));
  });
  return [
    ...inParts(["s3:ListBucket"], buckets([...list, ...read, ...write])),
    ...inParts(["s3:ListBucketMultipartUploads"], buckets(write)),
    ...inParts(["s3:GetObject"], [...objects(read), ...above.flat()]),
    ...inParts(
      ["s3:PutObject"],
      above.flatMap((folders) => folders.slice(-1).map((parent) => `${parent}/`)),
    ),
    ...inParts(WRITE, objects(write)),
  ];
}

/** IAM knows only `*` and `?`, and reads `${…}` as a variable. The key as written is granted too: it may be no glob. */
function keyPatterns(key: string): string[] {
  const path = key.replace(/\/+$/, "");
  if (path === "") return ["*"];
  const globs = alternatives(path).map((glob) => glob.replace(/\[[^\]]+\]/g, "?"));
  return [path, ...globs].map(escaped).flatMap((glob) => [glob, `${glob}/*`]);
}

function escaped(key: string): string {
  return key.replaceAll("${", () => "${$}{");
}

function alternatives(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices === undefined ? [glob] : choices.split(",").flatMap((choice) => alternatives(before + choice + after));
}
