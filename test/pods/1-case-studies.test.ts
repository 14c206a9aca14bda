import { join } from "node:path";
import type { SparkApplication } from "../../model/spark/application";
import { JOB_LABEL } from "../../model/spark/manifest";
import { paths } from "../../runtime/clients/kube";
import { MINUTES, Project, succeeds } from "../support/deploy";
import { expectGoodResults, publicData } from "../support/quality";
import { describeWithData } from "../support/shared";
import { kube, namespace, podsOf, target } from "./support";

describeWithData("the three jobs as pods, on the public data", () => {
  const project = new Project({ SPARKYARD_CONFIG: process.env.SPARKYARD_CONFIG ?? "" });
  const out = join(project.dir, "out");
  let output: string;

  beforeAll(async () => {
    const data = publicData(join(project.dir, "data"));
    output = await succeeds(project.sparkyard("demo", "--pods", "--data", data, "--out", out));
  }, 30 * MINUTES);

  test("their results are as good as without pods", () => {
    expectGoodResults(out);
  });

  test.each(["housing", "uber", "detect"])("%s runs from the deploy's image, with two executor pods", async (job) => {
    const [app] = await kube.list<SparkApplication>(paths.applications(namespace), { labels: `${JOB_LABEL}=${job}` });
    expect(app.status?.executionAttempts).toBe(1);
    expect(output).toContain(`${job}: RUNNING, executors: 2`);

    const [driver] = await podsOf(job, "driver");
    expect(driver.spec?.serviceAccountName).toBe("spark");
    expect(driver.spec?.containers[0].resources?.requests?.cpu).toBe("1");
    const { imageID } = driver.status?.containerStatuses?.[0] ?? {};
    expect(imageID).toMatch(/^123456789012\.dkr\.ecr\.us-east-1\.amazonaws\.com\/sparkyard\/main@sha256:/);
    expect(driver.spec?.containers[0].image).toContain(`-${target.architecture}-`);
  });
});
