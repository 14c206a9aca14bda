import { EcrRepository } from "@cdktf/provider-aws/lib/ecr-repository";
import { Construct } from "constructs";
import { type ImageProps, type ImageSettings, imageSchema, jobJars, withJobJars } from "../../model/config/image";
import { badProp } from "../../model/errors";
import type { Job } from "../../model/job";
import type { Architecture } from "../../model/sizing/catalogue";
import { validate } from "../../model/validate";
import { imageRecipe, imageTag, type Recipe } from "../../runtime/image/recipe";
import { Account } from "../terraform/account";
import { Gate, Probe, Step } from "../terraform/steps";

export interface SparkImageSettings extends ImageProps {
  /** Present where pods do not run on the nodes that the stacks describe, as in the sandbox. */
  readonly runsOn?: Architecture;
}

export type PlacedSettings = ImageSettings & SparkImageSettings;

export interface ImageChoice {
  /** The name of the ECR repository. */
  readonly repository: string;

  /** @default the official Spark image with the S3A jars and the shipped jobs' Python packages */
  readonly settings?: SparkImageSettings;

  /**
   * The jobs that will run from the image. If any uses a table or Comet, the jars for that are added.
   * @default none that need more jars
   */
  readonly jobs?: readonly Job[];

  /**
   * The processor architecture of the nodes.
   * @default "arm64"
   */
  readonly architecture?: Architecture;
}

export interface SparkImageProps extends ImageChoice {
  /**
   * Let a destroy delete the repository while it holds images.
   * @default false
   */
  readonly destroyImages?: boolean;

  /**
   * Give this if only one cluster uses the repository. Each push then deletes images that are over a week old and that
   * nothing in the cluster uses.
   * @default none, and no image is removed
   */
  readonly clusterName?: string;

  /**
   * Give this if only one namespace of that cluster uses the repository.
   * @default any namespace
   */
  readonly namespace?: string;
}

/** The recipe for a choice, and the finished image if it gives one. */
function chosenImage({ settings = {}, jobs = [], architecture = "arm64" }: ImageChoice): {
  recipe: Recipe;
  uri?: string;
} {
  const { runsOn = architecture, ...given } = settings;
  const checked = withJobJars(validate(imageSchema, given, "image"), jobs);
  // Only the cdktf CLI sets this, so a snapshot test never reaches the network or writes the lock.
  const offline = !process.env.CDKTF_OUTDIR || Boolean(checked.uri);
  return { recipe: imageRecipe(checked, runsOn, { offline }), uri: checked.uri };
}

/** The image that pods name. It follows from the choice alone, so any stack can know it without reading another. */
export function imageUri(scope: Construct, choice: ImageChoice): string {
  const { recipe, uri } = chosenImage(choice);
  const { id, region, dnsSuffix } = Account.of(scope);
  return uri ?? `${id}.dkr.ecr.${region}.${dnsSuffix}/${choice.repository}:${imageTag(recipe)}`;
}

/**
 * An ECR repository for the Spark image. The deploy builds and pushes the image if it is missing. With `settings.uri`,
 * it only checks that image.
 *
 * @example
 * const image = new SparkImage(this, "image", {
 *   repository: "analytics-spark",
 *   settings: { pythonPackages: ["scikit-learn==1.7.2"], jars: ["org.postgresql:postgresql:42.7.7"] },
 * });
 */
export class SparkImage extends Construct {
  readonly repository: EcrRepository;
  readonly uri: string;
  /** Depend on this to start pods only once the image is there. */
  readonly ready: Gate | Step<"push">;
  /** Those that the build adds. Nothing is known of a finished image. */
  private readonly jars?: readonly string[];

  constructor(scope: Construct, id: string, props: SparkImageProps) {
    super(scope, id);
    const { repository, clusterName, namespace } = props;
    const { recipe, uri: finished } = chosenImage(props);
    const aws = Account.of(this).access;
    this.uri = imageUri(this, props);
    this.repository = new EcrRepository(this, "repository", {
      name: repository,
      imageTagMutability: "IMMUTABLE",
      imageScanningConfiguration: { scanOnPush: true },
      forceDelete: props.destroyImages ?? false,
    });
    if (finished) {
      const request = { aws, image: finished, architecture: recipe.architecture };
      this.ready = new Gate(this, "platform", new Probe(this, "platform-probe", "image-platform", request));
      return;
    }
    this.jars = recipe.jars;
    const probe = new Probe(this, "probe", "image", {
      aws,
      repository,
      tag: imageTag(recipe),
    });
    this.ready = new Step(this, "push", {
      name: "push",
      request: { aws, repository, recipe, clusterName, namespace, push: probe.answer("push") },
      trigger: probe.answer("push"),
      dependsOn: [this.repository],
    });
  }

  /** Refuses a job that needs a jar which this image lacks. */
  checkRuns(job: Job): void {
    const missing = jobJars([job]).find((jar) => this.jars && !this.jars.includes(jar));
    if (missing) throw badProp(this.node.path, "jobs", undefined, `list ${job.name} there, since it needs ${missing}`);
  }
}
