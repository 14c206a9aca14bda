import { type Command, Option } from "commander";
import { example, type Pairs, pair } from "../options";
import { query } from "../sql/query";
import { deployedData, localData } from "../sql/sources";

interface Options {
  readonly local?: string;
  readonly csv?: boolean;
  readonly json?: boolean;
  readonly conf?: Pairs;
  readonly verbose: boolean;
}

export function define(command: Command): void {
  command
    .argument("[query]", "Spark SQL; the default is standard input, or a prompt")
    .option("--local <dir>", "query the results of sparkyard run in this folder, and the local tables")
    .addOption(new Option("--csv", "print all rows as CSV").conflicts("json"))
    .option("--json", "print all rows as a JSON list")
    .option("--conf <key=value>", "set a Spark setting", pair)
    .option("--verbose", "show Spark's own log", false)
    .addHelpText(
      "after",
      example(
        'sparkyard sql "select * from mobility.daily order by day desc limit 7"',
        'sparkyard sql --local out --csv "select * from scores" > scores.csv',
      ),
    )
    .action(sql);
}

async function sql(text: string | undefined, { local, csv, json, conf, verbose }: Options): Promise<void> {
  const data = local === undefined ? await deployedData() : localData(local);
  const format = csv ? "csv" : json ? "json" : "table";
  process.exitCode = await query(data, { text, format, conf, verbose });
}
