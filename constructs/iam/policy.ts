import { literalJson } from "../terraform/literal";

/** One statement of an IAM policy, as AWS spells it. */
export interface Statement {
  readonly Sid?: string;
  readonly Effect: "Allow" | "Deny";
  readonly Principal?: "*" | Readonly<Record<string, string>>;
  readonly Action: readonly string[];
  readonly Resource?: readonly string[];
  readonly Condition?: Readonly<Record<string, Readonly<Record<string, string | readonly string[]>>>>;
}

export function allow(
  actions: readonly string[],
  resources: readonly string[],
  condition?: Statement["Condition"],
): Statement {
  return { Effect: "Allow", Action: actions, Resource: resources, Condition: condition };
}

/** Keeps a statement well inside the size of one managed policy. */
const RESOURCES_PER_STATEMENT = 20;

/** Allows the actions on each resource once, in as many statements as that takes. */
export function inParts(actions: readonly string[], resources: readonly string[]): Statement[] {
  const distinct = [...new Set(resources)].sort();
  const count = Math.ceil(distinct.length / RESOURCES_PER_STATEMENT);
  return Array.from({ length: count }, (_, i) =>
    allow(actions, distinct.slice(i * RESOURCES_PER_STATEMENT, (i + 1) * RESOURCES_PER_STATEMENT)),
  );
}

/** Each statement once, in an order that does not depend on the order given. */
export function distinct(statements: readonly Statement[]): Statement[] {
  const byText = new Map(statements.map((each) => [JSON.stringify(each), each]));
  return [...byText].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, statement]) => statement);
}

export function policyJson(statements: readonly Statement[]): string {
  return literalJson({ Version: "2012-10-17", Statement: statements });
}
