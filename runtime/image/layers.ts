import { basename } from "node:path";
import { artifactName, GLUE_JAR } from "../../model/config/image";
import { UserError } from "../../model/errors";
import { GLUE_JAR_PATH } from "../../model/spark/tables";
import { downloadJars, type Jar, S3A_JARS } from "../toolchain/jars";
import { cachedLayer } from "./archive";
import type { Recipe } from "./recipe";
import { wheelLayers } from "./wheels";

export const SPARK_HOME = "/opt/spark";

/** The layer files to append to the base. What a project adds has layers of its own, so the large ones are reused. */
export async function buildLayers(recipe: Recipe): Promise<string[]> {
  const added = addedJars(recipe);
  const wheels = await wheelLayers(recipe);
  const jars = added.length > 0 ? [await jarLayer("image-added-jars", added)] : [];
  return [await jarLayer("image-jars", S3A_JARS), ...wheels, ...jars];
}

function addedJars({ jars }: Recipe): Jar[] {
  for (const { coordinates } of S3A_JARS) {
    const clash = jars.find((jar) => artifactName(jar) === artifactName(coordinates));
    if (clash) throw new UserError(`image.jars has ${clash}; remove it, since the image holds ${coordinates}`);
  }
  return jars.map((coordinates) => ({ coordinates }));
}

function jarLayer(name: string, jars: readonly Jar[]): Promise<string> {
  return cachedLayer(name, jars, async () => {
    const entries = [];
    for (const jar of jars) {
      // Two groups may publish files of one name.
      const prefix = `${SPARK_HOME}/jars/${jar.coordinates.split(":")[0]}_`;
      for (const file of await downloadJars([jar]))
        entries.push({ path: jar.coordinates === GLUE_JAR ? GLUE_JAR_PATH : prefix + basename(file), file });
    }
    return { entries, stored: true };
  });
}
