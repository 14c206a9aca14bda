import { statSync } from "node:fs";
import type { Command } from "commander";
import prettyBytes from "pretty-bytes";
import type { Config } from "../../model/config";
import { currentEnvironment } from "../../model/environment";
import { UserError } from "../../model/errors";
import { repositoryName } from "../../model/names";
import { planFleet } from "../../model/sizing";
import { awsAccess } from "../../runtime/clients/aws";
import { loadConfig } from "../../runtime/deploy/config";
import { currentSandbox } from "../../runtime/deploy/sandbox-target";
import { step as pushToEcr } from "../../runtime/deploy/steps/push";
import { repositoryOf } from "../../runtime/image/crane";
import { loginFor } from "../../runtime/image/ecr";
import { buildLayers } from "../../runtime/image/layers";
import { pushImage } from "../../runtime/image/push";
import { imageRecipe, imageTag, type Recipe } from "../../runtime/image/recipe";
import { lockPackages } from "../../runtime/toolchain/lock";
import { example } from "../options";

// This loads cdktf, which --help does without.
const sandboxes = (): typeof import("../../stacks/sandbox") => require("../../stacks/sandbox");

export function define(command: Command): void {
  command.addHelpText("after", example("sparkyard image build", "sparkyard image push"));
  command
    .command("lock")
    .description("choose exact versions for image.pythonPackages, as a run or a deploy would, and list them")
    .option("--upgrade", "take the newest versions allowed, not those already locked")
    .addHelpText("after", example("sparkyard image lock", "sparkyard image lock --upgrade"))
    .action(lock);
  command
    .command("build")
    .description("build the layers that go on the base image, and list them; needs no account")
    .addHelpText("after", example("sparkyard image build"))
    .action(build);
  command
    .command("push")
    .description("build the image and push it")
    .argument("[repository]", "where to, with or without a tag; the default is the environment's ECR repository")
    .addHelpText("after", example("sparkyard image push", "sparkyard image push registry.example.com/team/spark"))
    .action(push);
}

/** What a deploy from this shell would build. */
function recipeOf(config: Config): Recipe {
  const { image } = sandboxes().sandboxConfig(config);
  if (image.uri) throw new UserError(`The config gives a finished image, ${image.uri}; remove image.uri to build one`);
  return imageRecipe(image, currentSandbox()?.pods?.architecture ?? planFleet(config).architecture);
}

async function lock(options: { upgrade?: boolean }): Promise<void> {
  const config = loadConfig();
  const pins = await lockPackages(config.image.pythonPackages, planFleet(config).architecture, options);
  console.log(pins.join("\n") || "image.pythonPackages adds nothing to the image.");
}

async function build(): Promise<void> {
  const recipe = recipeOf(loadConfig());
  const layers = await buildLayers(recipe);
  console.log(`Tag       ${imageTag(recipe)}\nPlatform  linux/${recipe.architecture}\nBase      ${recipe.base}`);
  for (const layer of layers) console.log(`Layer     ${layer} (${prettyBytes(statSync(layer).size)})`);
}

async function push(target: string | undefined): Promise<void> {
  const config = loadConfig();
  const recipe = recipeOf(config);
  const aws = awsAccess(config);
  const sandbox = currentSandbox();
  if (sandbox && !sandbox.pods)
    throw new UserError("This sandbox has no registry; start one with: sparkyard sandbox --pods");
  if (!target) return pushToEcr({ aws, recipe, repository: repositoryName(config, currentEnvironment(config)) });
  const reference = repositoryOf(target) === target ? `${target}:${imageTag(recipe)}` : target;
  const logins = await Promise.all([recipe.base, reference].map((image) => loginFor(image, aws)));
  console.log(`The image is ${reference}@${await pushImage(recipe, reference, ...logins)}`);
}
