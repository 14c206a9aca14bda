import { databaseOf } from "../../model/job/output";
import type { IamAccount } from "../../model/names";
import { allow, inParts, type Statement } from "./policy";

/** An account's Glue catalog in one region. */
export interface Catalog extends IamAccount {
  readonly region: string;
}

/** Each table is `database.name`, where either part may hold a `*`. */
export interface TableAccess {
  readonly read?: readonly string[];
  readonly write?: readonly string[];
}

/** What Iceberg needs of Glue for these tables. No job may drop one. */
export function tableStatements(catalog: Catalog, { read = [], write = [] }: TableAccess): Statement[] {
  return [
    ...grant(catalog, ["glue:GetDatabase", "glue:GetTable"], [...read, ...write]),
    ...grant(catalog, ["glue:CreateTable", "glue:UpdateTable"], write),
  ];
}

/** What a deploy needs to look at, create and drop the databases that match a pattern. */
export function databaseStatements(catalog: Catalog, pattern: string): Statement[] {
  return [
    ...grant(catalog, ["glue:GetDatabase", "glue:GetDatabases", "glue:GetTable"], [`${pattern}.*`]),
    allow(
      ["glue:CreateDatabase", "glue:DeleteDatabase"],
      arns(catalog, ["catalog", `database/${pattern}`, `table/${pattern}/*`, `userDefinedFunction/${pattern}/*`]),
    ),
  ];
}

/** Glue wants an action allowed on the catalog and the database as well as on the table. */
function grant(catalog: Catalog, actions: readonly string[], tables: readonly string[]): Statement[] {
  const resources = tables.flatMap((table) => [
    "catalog",
    `database/${databaseOf(table)}`,
    `table/${table.replace(".", "/")}`,
  ]);
  return inParts(actions, arns(catalog, resources));
}

function arns({ partition, region, id }: Catalog, resources: readonly string[]): string[] {
  return resources.map((resource) => `arn:${partition}:glue:${region}:${id}:${resource}`);
}
