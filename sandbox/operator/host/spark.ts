/** How a pod's Spark process is started on this machine. */
import { availableParallelism, totalmem } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import type { V1Container } from "@kubernetes/client-node";
import type { SparkApplication } from "../../../model/spark/application";
import { submitArguments } from "../../../model/spark/submit";
import { GLUE_JAR_PATH } from "../../../model/spark/tables";

type Strings = Readonly<Record<string, string>>;

export interface HostSpark {
  /** The path of `spark-submit`. The history server starts through the `spark-class` beside it. */
  readonly sparkSubmit: string;
  /** Wins over the pod's variables. Of this process's own, only PATH is passed on. */
  readonly env: Readonly<NodeJS.ProcessEnv>;
  /** Wins over the application's settings. The history server gets it too. */
  readonly conf: Strings;
  /** This machine's copy of the image's file at `GLUE_JAR_PATH`. */
  readonly glueJar?: string;
  /** How many drivers run at once, if not `driverSlots()`. The others stay Pending. */
  readonly maxDrivers?: number;
}

/** What the node gives a container. */
export interface ContainerSetup {
  readonly scratch: string;
  readonly terminationLog: string;
  /** The loopback port that stands for the container's web port. */
  readonly port: number;
  /** The variables that the pod asks for. */
  readonly env: Strings;
}

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}

const LOOPBACK = "127.0.0.1";
const CLASS_PATH = "spark.driver.extraClassPath";

/** One driver per two cores but at least 2, and no more than one per 4 GiB of memory. */
export function driverSlots(): number {
  return Math.max(1, Math.floor(Math.min(Math.max(2, availableParallelism() / 2), totalmem() / 2 ** 32)));
}

export function driverLaunch(spark: HostSpark, app: SparkApplication, id: string, setup: ContainerSetup): Launch {
  const threads = Math.max(availableParallelism(), Number(app.spec.sparkConf?.["spark.task.cpus"] ?? 1));
  const conf = {
    "spark.driver.memory": "2g",
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.port": String(setup.port),
    "spark.hadoop.hadoop.tmp.dir": setup.scratch,
    // A local Spark takes its id from here, so the event log is named as the application's status says.
    "spark.test.appId": id,
    ...spark.conf,
    ...(app.spec.sparkConf?.[CLASS_PATH]?.startsWith(GLUE_JAR_PATH) && {
      // After Spark's own jars, which the class archive needs first, and before S3A's SDK.
      [CLASS_PATH]: spark.conf[CLASS_PATH]
        ?.split(delimiter)
        .toSpliced(1, 0, spark.glueJar ?? "")
        .join(delimiter),
    }),
  };
  const env = environment(spark, setup);
  return {
    command: spark.sparkSubmit,
    args: submitArguments(app, { master: `local[${threads}]`, conf }),
    env: { ...env, SPARK_SUBMIT_OPTS: withProperties(env.SPARK_SUBMIT_OPTS, { "java.io.tmpdir": setup.scratch }) },
  };
}

export function historyLaunch(spark: HostSpark, container: V1Container, setup: ContainerSetup): Launch {
  const [program = "", ...args] = [...(container.command ?? []), ...(container.args ?? [])];
  const env = environment(spark, setup);
  const jars = [spark.conf[CLASS_PATH], ...(spark.conf["spark.jars"]?.split(",") ?? [])];
  const properties = {
    "java.io.tmpdir": setup.scratch,
    "spark.hadoop.hadoop.tmp.dir": setup.scratch,
    "spark.history.store.path": join(setup.scratch, "store"),
    "spark.history.ui.port": String(setup.port),
    ...spark.conf,
  };
  return {
    command: join(dirname(spark.sparkSubmit), basename(program)),
    args,
    env: {
      ...env,
      SPARK_DAEMON_MEMORY: "1g",
      SPARK_DAEMON_CLASSPATH: jars.filter(Boolean).join(delimiter),
      SPARK_HISTORY_OPTS: withProperties(env.SPARK_HISTORY_OPTS, properties),
    },
  };
}

function environment(spark: HostSpark, { env, scratch, terminationLog }: ContainerSetup): NodeJS.ProcessEnv {
  return {
    HOME: scratch,
    LANG: "C.UTF-8",
    ...env,
    PATH: process.env.PATH,
    ...spark.env,
    TMPDIR: scratch,
    SPARK_LOCAL_DIRS: scratch,
    SPARK_LOCAL_IP: LOOPBACK,
    SPARKYARD_TERMINATION_LOG: terminationLog,
  };
}

/** Appends system properties, quoted as Spark's launcher reads them. The last of a name wins. */
function withProperties(options: string | undefined, properties: Strings): string {
  const quoted = Object.entries(properties).map(([key, value]) => `"-D${key}=${value.replace(/["\\]/g, "\\$&")}"`);
  return [options ?? "", ...quoted].join(" ").trim();
}
