import type { SparkEvent } from "./event-log";

/** What a query's plan says about Comet. */
export interface Plan {
  /** Why Comet left parts of it to the JVM. */
  readonly fallbacks: readonly string[];
  /** Whether it joins, aggregates or sorts columnar files, with no code of the program's own in between. */
  readonly suitsComet: boolean;
}

const HEADING = "== Extended Information (Comet) ==";
/** Comet's writers are experimental, so every write is the JVM's. */
const WRITES = /spark\.comet\.write\.|WriteFiles|AppendData|ReplaceData|Overwrite\w+ is not|Execute \w+Command/;

export function planOf({ physicalPlanDescription = "", sparkPlanInfo }: SparkEvent): Plan {
  const reasons: string[] = physicalPlanDescription.split(HEADING)[1]?.split("\n") ?? [];
  const nodes = nodeNames(sparkPlanInfo).join("\n");
  return {
    // The numbers that Spark gives to columns would make one reason look like many.
    fallbacks: reasons.filter((line) => line && !WRITES.test(line)).map((line) => line.replace(/#\d+L?/g, "")),
    suitsComet:
      /^(Scan parquet|BatchScan)/m.test(nodes) &&
      /Join|Aggregate|Sort|Window/.test(nodes) &&
      !/Python|Pandas|InArrow|Object$|^Scan (?!parquet)/m.test(nodes),
  };
}

function nodeNames({ nodeName, children }: SparkEvent): string[] {
  return [nodeName, ...children.flatMap(nodeNames)];
}
