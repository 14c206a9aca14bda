import { existsSync } from "node:fs";
import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { JAR_PINS } from "../../model/config/image";
import { UserError } from "../../model/errors";
import { exec } from "../util/exec";
import { fileSha256 } from "../util/files";
import { cached } from "./cache";
import { condaEnv } from "./conda";

export interface Jar {
  /** Maven coordinates: `group:artifact:version`. Dependencies are not followed. */
  readonly coordinates: string;

  /**
   * The file's SHA-256, checked after download.
   * @default not checked, unless `JAR_PINS` has it
   */
  readonly sha256?: string;
}

/** What Spark lacks to read and write S3. The versions must match the Hadoop inside Spark. */
export const S3A_JARS: readonly Jar[] = [
  {
    coordinates: "org.apache.hadoop:hadoop-aws:3.4.2",
    sha256: "d2d24e6b715b5656b9d238bf13b6682a07e2004dd36aad74a73aeb854319f4d9",
  },
  {
    coordinates: "software.amazon.awssdk:bundle:2.29.52",
    sha256: "62638f33045690c6bc5e496b54b0b2e89a9ad38cbedacdf6e017fea6bc85f55c",
  },
  {
    coordinates: "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1",
    sha256: "11029552e37408e41e689b20150f4b372e0b4f232de321ccafd0fcf443cdfb5a",
  },
  {
    coordinates: "org.apache.spark:spark-hadoop-cloud_2.13:4.1.2",
    sha256: "672d7d872f434cb7fe1c90f7edcd19b1e8c67a335a578288426fbd4db5096915",
  },
];

export const DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1";

const SYSTEM_TRUST_STORES = ["/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"];

/** A folder whose `bin` holds `java`, `javac` and `mvn`. */
export function javaTools(): Promise<string> {
  return condaEnv("java", ["openjdk=21.0.10", "maven=3.9.16"]);
}

export async function javaHome(): Promise<string> {
  return join(await javaTools(), "lib/jvm");
}

/** Downloads jars with Maven, so that the user's mirror settings apply, and returns their paths. */
export async function downloadJars(jars: readonly Jar[]): Promise<string[]> {
  const paths: string[] = [];
  for (const jar of jars) {
    const dir = await cached(`jar-${jar.coordinates.split(":")[1]}`, jar, (dir) => downloadJar(jar, dir));
    paths.push(...(await readdir(dir)).map((file) => join(dir, file)));
  }
  return paths;
}

/** Runs Maven, trusting the system's certificates so that company mirrors work. */
export async function maven(args: readonly string[], cwd: string): Promise<string> {
  const trust = SYSTEM_TRUST_STORES.find(existsSync);
  const options = [trust && `-Djavax.net.ssl.trustStore=${trust}`, process.env.MAVEN_OPTS].filter(Boolean);
  return exec(join(await javaTools(), "bin/mvn"), ["--quiet", "--batch-mode", ...args], {
    cwd,
    env: { ...process.env, JAVA_HOME: await javaHome(), MAVEN_OPTS: options.join(" ") },
  });
}

async function downloadJar({ coordinates, sha256 = JAR_PINS[coordinates] }: Jar, dir: string): Promise<void> {
  await mkdir(dir);
  await maven([`${DEPENDENCY_PLUGIN}:copy`, `-Dartifact=${coordinates}`, `-DoutputDirectory=${dir}`], dir);
  for (const file of sha256 ? await readdir(dir) : []) {
    const found = await fileSha256(join(dir, file));
    if (found !== sha256) throw new UserError(`${coordinates} has SHA-256 ${found}, not the pinned ${sha256}`);
  }
}
