import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../runtime/util/paths";
import { attempts, MAIN_BUCKET, MINUTES, Project, sandboxDir, succeeds } from "../support/deploy";
import { expectGoodResults, PHOTOS, publicData } from "../support/quality";
import { denied, jobRequests, neededBy, rolePolicies } from "../support/replay";
import { decide } from "../support/s3-policy";
import { describeWithData } from "../support/shared";

jest.setTimeout(15 * MINUTES);

describeWithData("the shipped jobs on the public data", () => {
  const project = new Project({ SPARKYARD_CONFIG: packagePath("sparkyard.config.ts") });
  const out = join(project.dir, "out");
  const data = join(project.dir, "data");
  const demo = () => project.sparkyard("demo", "--data", data, "--out", out);
  beforeAll(() => void publicData(data));

  test("a chart that fails its first install stops the deploy before any job", async () => {
    const templates = join(sandboxDir, "charts/cluster-autoscaler/templates");
    mkdirSync(templates);
    writeFileSync(
      join(templates, "bad.yaml"),
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, namespace: nowhere}}",
    );
    const { code, output } = await demo().done.finally(() => rmSync(templates, { recursive: true }));
    expect(code).toBe(1);
    expect(output).toContain('namespaces "nowhere" not found');
    expect(await attempts()).toEqual({});
  });

  test("once it is mended, one deploy runs all three, showing their progress", async () => {
    const output = await succeeds(demo());
    for (const job of ["housing", "uber", "detect"])
      expect(output).toMatch(new RegExp(`${job}: RUNNING[^]*${job}: completed in`));
    expect(output).toContain(`detect: detecting objects in ${PHOTOS} photos`);
    expectGoodResults(out);
  });

  test("deploying again changes nothing and runs nothing", async () => {
    const before = await attempts();
    const output = await succeeds(demo());
    expect(output.match(/: 0 added, 0 changed, 0 destroyed/g)).toHaveLength(4);
    expect(await attempts()).toEqual(before);
  });

  describe("the role's policy", () => {
    const needed = () => neededBy(jobRequests());

    test("allows every S3 request that the jobs made", async () => {
      expect(needed().map(([action]) => action)).toEqual(
        expect.arrayContaining(["s3:GetObject", "s3:PutObject", "s3:ListBucket"]),
      );
      expect(await denied(needed())).toEqual([]);
    });

    test("denies writing an input or a program, and reading anything undeclared", async () => {
      const read = (part) => needed().find(([action, arn]) => action === "s3:GetObject" && part.test(arn))?.[1];
      for (const [action, resource] of [
        ["s3:PutObject", read(/inputs\/.*\.csv$/)],
        ["s3:DeleteObject", read(/inputs\/.*\.csv$/)],
        ["s3:PutObject", read(/bundle\.zip$/)],
        ["s3:GetObject", `arn:aws:s3:::${MAIN_BUCKET}/undeclared/file`],
        ["s3:GetObject", "arn:aws:s3:::sparkyard-pv-other-us-east-1-123456789012/predictions/latest.json"],
        ["s3:ListBucket", "arn:aws:s3:::sparkyard-pv-other-us-east-1-123456789012"],
      ]) {
        expect([action, resource, await decide(rolePolicies(), action, resource)]).toEqual([
          action,
          resource,
          "ImplicitlyDenied",
        ]);
      }
    });
  });
});
