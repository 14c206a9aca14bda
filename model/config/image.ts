import { z } from "zod";
import { badProp } from "../errors";
import type { Job } from "../job";
import { usesTables } from "../job/input";
import { engineOf } from "../job/resources";
import { SPARK_VERSION } from "../spark/versions";

export const OFFICIAL_BASE = `docker.io/library/spark:${SPARK_VERSION}-scala2.13-java21-python3-ubuntu` as const;

const REFERENCE = /^([a-z\d][a-z\d.-]*(:\d+)?\/)?[a-z\d][a-z\d._/-]*(?=[:@])(:\w[\w.-]{0,127})?(@sha256:[\da-f]{64})?$/;
/** An official Spark image, which has no S3A jars and no NumPy. */
export const STOCK_IMAGE =
  /^((([\w-]+\.)?docker\.io\/)?(library\/|apache\/)?|public\.ecr\.aws\/docker\/library\/|ghcr\.io\/apache\/(spark-docker\/)?)spark(-py|-r)?($|[:@])/;
/** A package of an index, with any extras, versions and markers. */
export const REQUIREMENT =
  /^[a-z\d]([\w.-]*[a-z\d])? *(\[[\w., -]*\] *)?(\(?[<>=!~][\w.*+!<>=~, ]*(-\w[\w.]*)?\)? *)?(;[\w .<>=!~'"()-]+)?$/i;
const COORDINATES = /^\w[\w.-]*:\w[\w.-]*:\w[\w.+-]*(:jar:\w[\w.-]*)?$/;

/** The name in a requirement such as `Scikit_Learn==1.7.2`, spelt as PyPI compares it. */
export function packageName(requirement: string): string {
  return requirement
    .replace(/[^\w.-].*/s, "")
    .replace(/[_.-]+/g, "-")
    .toLowerCase();
}

export function isRequirementsFile(entry: string): boolean {
  return /^[^-].*\.(txt|in)$/i.test(entry);
}

/** Maven coordinates without their version. */
export function artifactName(coordinates: string): string {
  return coordinates.split(":").toSpliced(2, 1).join(":");
}

export interface EcrAddress {
  readonly registry: string;
  readonly account: string;
  readonly region: string;
  readonly repository: string;
}

/** The parts of an image's reference, if it is in ECR. */
export function ecrAddress(reference: string): EcrAddress | undefined {
  const [, registry, account = "", region = "", repository = ""] =
    /^((\d{12})\.dkr\.ecr\.([a-z\d-]+)\.[^/]+)\/?([^:@]*)/.exec(reference) ?? [];
  return registry ? { registry, account, region, repository } : undefined;
}

/** Spark brings these itself, and a second copy could disagree with its jars. */
export const SPARK_PACKAGES: readonly string[] = ["pyspark", "py4j"];

const reference = z.string().regex(REFERENCE, 'give an image with a tag or digest, such as "example.com/team/spark:7"');

const requirement = z
  .string()
  .refine(
    (text) => isRequirementsFile(text) || REQUIREMENT.test(text),
    'give a package, such as "scipy" or "scipy==1.15.3", or a file such as "requirements.txt"',
  )
  .refine(
    (text) => isRequirementsFile(text) || !SPARK_PACKAGES.includes(packageName(text)),
    "remove it, since Spark brings its own",
  );

const jar = z
  .string()
  .regex(COORDINATES, 'give Maven coordinates such as "org.postgresql:postgresql:42.7.7"')
  .refine((text) => !/(:LATEST|:RELEASE|-SNAPSHOT)(:|$)/.test(text), "give a released version, which cannot change");

export const imageSchema = z
  .strictObject({
    /**
     * Python packages to add, such as `"scipy==1.15.3"`, or requirements files, such as `"requirements.txt"`. Their
     * exact versions are written to `sparkyard.lock`, which you should commit.
     * @default []
     */
    pythonPackages: z.array(requirement, 'give a list, such as ["requirements.txt"]').default([]),
    /**
     * Jars to add, as `group:artifact:version`. List their dependencies too, since those are not added automatically.
     * @default []
     */
    jars: z
      .array(jar)
      .refine((all) => new Set(all.map(artifactName)).size === all.length, "name each artifact once")
      .default([]),
    /**
     * The image to build on. It must have the same layout, Spark version and Python version as the official one.
     * @default "docker.io/library/spark:4.1.2-scala2.13-java21-python3-ubuntu"
     */
    base: reference.default(OFFICIAL_BASE),
    /**
     * A finished image to run as it is. `pythonPackages` and `jars` then apply only to runs outside Kubernetes.
     * @default the image that the deploy builds
     */
    uri: reference
      .refine(
        (text) => !STOCK_IMAGE.test(text),
        "a stock Spark image has no S3A jars and no NumPy, so give it as image.base instead",
      )
      .optional(),
  })
  .refine(({ base, uri }) => !uri || base === OFFICIAL_BASE, {
    path: ["base"],
    error: "nothing is built when image.uri is set, so remove one of the two",
  });

export type ImageSettings = z.output<typeof imageSchema>;

/** The `image` settings as a user writes them. */
export type ImageProps = z.input<typeof imageSchema>;

/** Iceberg's own AWS SDK. Its Glue client fails unless this comes before the SDK of S3A on the class path. */
export const GLUE_JAR = "org.apache.iceberg:iceberg-aws-bundle:1.12.0";
const ICEBERG_JAR = "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0";
export const TABLE_JARS: readonly string[] = [GLUE_JAR, ICEBERG_JAR];
export const COMET_JAR = "org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0";

/** The SHA-256 of each jar that a job's settings can bring. */
export const JAR_PINS: Readonly<Record<string, string>> = {
  [COMET_JAR]: "5055c43dca9e8cce83c33b1ff25646d1436c94698ca48beb3475bf60843b8d37",
  [GLUE_JAR]: "dd7e49ffa4ac9b215bed846581991259e3aec9bb2fa08d6cec029c46cd66d957",
  [ICEBERG_JAR]: "3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82",
};

/** The jars that these jobs' settings need, in any environment. */
export function jobJars(jobs: readonly Job[]): string[] {
  const withPreviews = jobs.flatMap((job) => [job, { ...job, inputs: job.preview?.inputs ?? {} }]);
  const usesComet = jobs.some((job) => engineOf(job) === "comet");
  return [...(withPreviews.some(usesTables) ? TABLE_JARS : []), ...(usesComet ? [COMET_JAR] : [])];
}

/** The image's settings with the jars that the jobs need. */
export function withJobJars<Image extends Pick<ImageSettings, "jars">>(image: Image, jobs: readonly Job[]): Image {
  const needed = jobJars(jobs);
  const own = image.jars.filter((jar) => !needed.includes(jar));
  const clash = own.find((jar) => needed.map(artifactName).includes(artifactName(jar)));
  if (clash)
    throw badProp("config", "a jar in image.jars", clash, `remove it, since the jobs bring ${needed.join(" and ")}`);
  return { ...image, jars: [...needed, ...own] };
}
