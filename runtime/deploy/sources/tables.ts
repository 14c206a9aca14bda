/** A job's tables and their databases, as the deploy finds them in Glue. */
import {
  CreateDatabaseCommand,
  DeleteDatabaseCommand,
  GetDatabaseCommand,
  paginateGetDatabases,
} from "@aws-sdk/client-glue";
import type { S3Client } from "@aws-sdk/client-s3";
import { messageOf, UserError } from "../../../model/errors";
import { databaseOf, folderUri } from "../../../model/job/output";
import { unlessMissing } from "../../clients/aws";
import { findTable, glueBeside, readMetadata, snapshotIn } from "../../clients/glue";

export interface TableSource {
  readonly table: string;
  /** The folder that the jobs' role is granted. */
  readonly location: string;
  readonly isOutput: boolean;
  /** Whether it must exist now, and its snapshot is part of the fingerprint. */
  readonly isWatched: boolean;
}

/** With these a table keeps files outside its folder. */
const PATH_PROPERTIES = ["write.data.path", "write.metadata.path", "write.object-storage.path"];

/** Refuses a table that the job could not use, and returns its snapshot if that is watched. */
export async function lookAtTable(s3: S3Client, source: TableSource, bucket: string): Promise<string | null> {
  const { table, location, isOutput, isWatched } = source;
  const refused = (error: unknown): never => {
    throw new UserError(`${table} cannot be looked up in Glue: ${messageOf(error)}`, { cause: error });
  };
  const found = await findTable(s3, table).catch(refused);
  if (found && !found.metadata) {
    const remedy = isOutput
      ? "choose another name"
      : `give its files as the input${found.location && `: ${found.location}`}`;
    throw new UserError(`${table} is in Glue, but is not an Iceberg table; ${remedy}`);
  }
  if (!found && isWatched)
    throw new UserError(`Glue has no table ${table}. If a schedule is to create it, add this job once that has run`);
  if (!found && !isOutput) return null;

  const isGranted = (folder: string): boolean => `${folderUri(folder, bucket)}/`.startsWith(`${location}/`);
  const actual = folderUri(found?.location ?? (await newLocation(s3, table, bucket).catch(refused)), bucket);
  if (!isGranted(actual)) {
    const place = found ? `has its files in ${actual}` : `would be created in ${actual}`;
    const remedy =
      actual === folderUri({ table }, bucket)
        ? "remove its location"
        : `write { table: "${table}", location: "${actual}" }`;
    throw new UserError(`${table} ${place}, which is not granted to the job; ${remedy}`);
  }
  if (!found?.metadata) return null;

  const metadata = await readMetadata(s3, found.metadata).catch((error) => {
    if (!/^NoSuch/.test(error.cause?.name)) throw error;
    const drop = `aws glue delete-table --database-name ${table.replace(".", " --name ")}`;
    throw new UserError(`${table} is in Glue, but ${found.metadata} is gone; restore its files, or drop it: ${drop}`);
  });
  const { properties = {} } = JSON.parse(metadata);
  const apart = PATH_PROPERTIES.find((name) => properties[name] && !isGranted(properties[name]));
  if (apart) {
    const remedy = "give a location that holds both that and the table's folder";
    throw new UserError(
      `${table} has ${apart} set to ${properties[apart]}, which is not granted to the job; ${remedy}`,
    );
  }
  return isWatched ? snapshotIn(metadata) : null;
}

/** Where Iceberg would create a table. */
async function newLocation(s3: S3Client, table: string, bucket: string): Promise<string> {
  const [Name, name] = table.split(".");
  const folder = (await unlessMissing(glueBeside(s3).send(new GetDatabaseCommand({ Name }))))?.Database?.LocationUri;
  return folder ? `${folder.replace(/\/+$/, "")}/${name}` : folderUri({ table }, bucket);
}

/** Terraform does not own these, so that no destroy can drop one, and so that one may exist already. */
export async function createDatabases(s3: S3Client, tables: readonly TableSource[]): Promise<void> {
  const glue = glueBeside(s3);
  for (const Name of new Set(tables.filter(({ isOutput }) => isOutput).map(({ table }) => databaseOf(table)))) {
    if (await unlessMissing(glue.send(new GetDatabaseCommand({ Name })))) continue;
    await glue.send(new CreateDatabaseCommand({ DatabaseInput: { Name } })).catch((error) => {
      // Another job's step may have been quicker.
      if (error.name !== "AlreadyExistsException") throw error;
    });
  }
}

/** Drops the databases whose names start so, with their tables. Files stay. */
export async function dropDatabases(s3: S3Client, prefix: string): Promise<void> {
  const client = glueBeside(s3);
  const names: string[] = [];
  for await (const page of paginateGetDatabases({ client }, {}))
    names.push(...(page.DatabaseList ?? []).flatMap(({ Name }) => (Name?.startsWith(prefix) ? [Name] : [])));
  for (const Name of names) await unlessMissing(client.send(new DeleteDatabaseCommand({ Name })));
}
