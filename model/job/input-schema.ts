import { z } from "zod";

const hubFile = z.strictObject({
  /** A Hugging Face repository, such as `onnx-community/rtdetr_v2_r18vd-ONNX`. */
  hub: z.string().regex(/^[\w.-]+\/[\w.-]+$/, "give the repository as owner/name"),
  /** The file's path in the repository. */
  file: z.string().min(1),
  /**
   * The commit, branch or tag to download.
   * @default the repository's main branch at the first download
   */
  revision: z.string().optional(),
  /**
   * The SHA-256 that the file must have.
   * @default not checked
   */
  sha256: z.string().length(64).optional(),
});

const sample = z.strictObject({
  /** A module whose default export, a `SampleWriter`, generates the data. Results are marked as made from a sample. */
  sample: z.string().min(1),
});

const table = z.strictObject({
  /** An Iceberg table in the Glue catalog, as `database.name`. */
  table: z
    .string()
    .toLowerCase()
    .regex(
      /^[a-z]\w{0,179}\.[a-z_]\w{0,251}$/,
      "give database.name, each of letters, digits and _, starting with a letter",
    ),
  /**
   * The S3 folder that holds the table's files, so that the job can be granted access. Give it for a table that already
   * exists, or whose database has a location of its own.
   * @default tables/DATABASE.db/NAME in the environment's bucket
   */
  location: z
    .string()
    .regex(/^s3a?:\/\/[a-z\d.-]+\/[^*?[{/][^*?[{]*$/, "give the s3:// URI of the table's folder")
    .optional(),
});

export const inputSchema = z.union([z.string().min(1, "give a path or an S3 URI"), hubFile, sample, table], {
  error: "give a path, an S3 URI, { table }, { hub, file } or { sample }",
});

const PLACE = "give a prefix, bucket:PREFIX, an s3:// URI with a prefix, or { table }";

export const outputSchema = z.union(
  [
    z.string().regex(/^(s3a?:\/\/[a-z\d.-]+\/|bucket:)?(?!\/)([^*?:[\]{}]|\{date[^{}]*\})+$/, `${PLACE}; no wildcard`),
    table,
  ],
  { error: PLACE },
);

/**
 * Where a job's data comes from. A string is a file, folder or glob: `s3://bucket/key` and `bucket:key` (in the main
 * environment's bucket) are read in place; anything else is local, and is uploaded.
 */
export type Input = z.output<typeof inputSchema>;
export type HubFile = z.output<typeof hubFile>;
export type Sample = z.output<typeof sample>;
export type Table = z.output<typeof table>;

/** What a job writes in place: a table, an `s3://` folder, or a prefix in the environment's bucket. */
export type Output = z.output<typeof outputSchema>;
