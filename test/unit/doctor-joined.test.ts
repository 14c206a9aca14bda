/** What `doctor` makes of a cluster that Sparkyard did not build. The arguments are those that the operator's chart writes. */
import { namespacesVerdict, nodesVerdict, operatorVerdict } from "../../cli/doctor/joined";
import { scopesOf } from "../../model/environment";

const controller = (version: string, args: string[] = [], readyReplicas = 1) => ({
  metadata: { namespace: "spark-operator", labels: { "app.kubernetes.io/version": version } },
  spec: { template: { spec: { containers: [{ args: ["controller", "start", ...args] }] } } },
  status: { readyReplicas },
});

test.each([
  [[], "fail", "no Spark operator"],
  [[controller("2.0.2")], "fail", "no pod templates"],
  [[controller("2.5.2", [], 0)], "fail", "no pod that is ready"],
  [[controller("2.10.0")], "warn", "tested with 2.5.2"],
  [[controller("2.5.0")], "ok", "Version 2.5.0, in spark-operator"],
])("operator %# is judged", (controllers, level, message) => {
  expect(operatorVerdict(controllers)).toEqual({ level, message: expect.stringContaining(message) });
});

test.each([
  [[], "ok", "every"],
  [['--namespaces=""', "--namespace-selector=team=a"], "ok", "every"],
  [["--namespaces=default", "--namespace-selector=sparkyard.dev/environment"], "ok", "every"],
  [["--namespaces=default"], "fail", "does not watch ml--main, ml--pv-*"],
  [["--namespaces=default,ml--main"], "warn", "not watch ml--pv-*,"],
  [["--namespace-selector=team=a"], "warn", "may not watch ml--main"],
])("an operator with %j", (args, level, message) => {
  const verdict = namespacesVerdict([controller("2.5.2", args)], scopesOf({ name: "ml", cluster: {} }));
  expect(verdict).toEqual({ level, message: expect.stringContaining(message) });
});

const ARCH = "kubernetes.io/arch";
const taints = [{ key: "batch", effect: "NoSchedule" }];
const node = (arch: string, spec = {}) => ({ metadata: { name: "n", labels: { [ARCH]: arch, pool: "batch" } }, spec });
const pool = (values: string[], labels = { pool: "batch" }) => ({
  metadata: { name: "p" },
  spec: { template: { metadata: { labels }, spec: { taints, requirements: [{ key: ARCH, operator: "In", values }] } } },
});

test.each([
  [[node("arm64", { taints })], [], "ok", "The node n"],
  [[node("amd64")], [pool(["amd64", "arm64"])], "ok", "The NodePool p"],
  [[node("amd64")], [], "warn", "The image is for arm64"],
  [[], [pool(["amd64"])], "fail", "The image is for arm64"],
  [[], [pool(["arm64"], {})], "fail", "offers pool=batch"],
  [[node("arm64", { taints: [...taints, { key: "gpu", effect: "NoSchedule" }] })], [], "fail", "its taints: gpu"],
])("nodes %# are judged", (nodes, pools, level, message) => {
  const wanted = {
    nodeSelector: { pool: "batch", [ARCH]: "arm64" },
    tolerations: [{ key: "batch", operator: "Exists" }],
  };
  expect(nodesVerdict(wanted, nodes, pools)).toEqual({ level, message: expect.stringContaining(message) });
});
