import { readFileSync } from "node:fs";
import { changeJob, defineConfig, housing, uber } from "../../config";
import { packagePath } from "../../runtime/util/paths";
import config from "../../sparkyard.config";
import { addresses, resources, synthConfig } from "../../testing";

const main = synthConfig(config);
const preview = synthConfig(config, { environment: "feature/JIRA-12_Fix" });
const all = (type, stacks = main) => {
  const found = resources(stacks, type);
  expect(found).not.toHaveLength(0);
  return found as Record<string, any>[];
};
const applications = (stacks = main) => all("kubernetes_manifest", { jobs: stacks["main-jobs"] });
const statements = (stacks) => all("aws_iam_policy", stacks).flatMap(({ policy }) => JSON.parse(policy).Statement);

describe("snapshots", () => {
  test.each([...Object.entries(main), ...Object.entries(preview)])("%s", (_, stack) => {
    expect(stack).toMatchSnapshot();
  });

  test("name nothing of this machine", () => {
    expect(JSON.stringify([main, preview]).match(new RegExp(`.{0,40}${packagePath()}`))?.[0]).toBeUndefined();
  });

  test("resource addresses are stable", () => {
    expect(addresses(main)).toEqual(readFileSync(packagePath("test/addresses.txt"), "utf8").trim().split("\n"));
  });

  test("the sandbox's Terraform differs from AWS's only in these ways", () => {
    const leaves = (value, path = "") =>
      value && typeof value === "object"
        ? Object.entries(value).flatMap(([key, item]) => leaves(item, `${path}/${key}`))
        : [[path, value]];
    const open = { ...config, apiAccess: "private" as const };
    const aws = new Map<string, unknown>(leaves(synthConfig(open)));
    const local = new Map<string, unknown>(
      leaves(synthConfig(open, { sandbox: { stateDir: "/state", charts: "/charts" } })),
    );
    const changed = [...new Set([...aws.keys(), ...local.keys()])].filter((path) => aws.get(path) !== local.get(path));
    expect([...new Set(changed.map((path) => path.split("/").slice(0, 6).join("/")))].sort()).toMatchSnapshot();
  });
});

describe("the cluster", () => {
  test("runs EKS 1.36 on standard support only, with access entries, encrypted secrets and logs", () => {
    expect(all("aws_eks_cluster")).toMatchObject([
      {
        version: "1.36",
        upgrade_policy: { support_type: "STANDARD" },
        access_config: { authentication_mode: "API" },
        encryption_config: { resources: ["secrets"] },
        enabled_cluster_log_types: expect.arrayContaining(["api", "audit", "authenticator"]),
      },
    ]);
    expect(
      all("aws_eks_addon")
        .map((addon) => addon.addon_name)
        .sort(),
    ).toEqual(["coredns", "eks-pod-identity-agent", "kube-proxy", "vpc-cni"]);
  });

  test("opens its API only to the configured ranges", () => {
    expect(all("aws_eks_cluster")[0].vpc_config.endpoint_public_access).toBe(false);
    const [{ vpc_config }] = all("aws_eks_cluster", synthConfig({ ...config, apiAccess: ["203.0.113.7/32"] }));
    expect(vpc_config).toMatchObject({ endpoint_public_access: true, public_access_cidrs: ["203.0.113.7/32"] });
  });

  test("has Graviton2 nodes in private subnets, whose pods cannot use the node's role", () => {
    expect(
      all("aws_eks_node_group")
        .flatMap((group) => group.instance_types)
        .sort(),
    ).toEqual(["m6g.large", "r6g.xlarge"]);
    for (const group of all("aws_eks_node_group")) {
      expect(group.ami_type).toBe("AL2023_ARM_64_STANDARD");
      for (const subnet of group.subnet_ids) expect(subnet).toContain("private");
    }
    for (const template of all("aws_launch_template")) {
      expect(template.metadata_options).toMatchObject({ http_tokens: "required", http_put_response_hop_limit: 1 });
      expect(template.block_device_mappings).toMatchObject([{ ebs: { encrypted: "true" } }]);
    }
    expect(JSON.stringify(main.cluster.resource?.aws_iam_role_policy_attachment)).not.toMatch(/s3/i);
  });

  test("creates no network in an existing VPC", () => {
    const stacks = synthConfig({ ...config, network: { subnetIds: ["subnet-a", "subnet-b"] } });
    expect(addresses(stacks).filter((address) => /aws_(vpc|subnet|nat|route|eip)/.test(address))).toEqual([]);
    expect(all("aws_eks_cluster", stacks)[0].vpc_config.subnet_ids).toEqual(["subnet-a", "subnet-b"]);
  });
});

describe("Spark nodes", () => {
  const spotty = changeJob(uber, { executors: { spot: true, dynamic: true, count: 6 } });
  const stacks = synthConfig(
    defineConfig({ nodeGroups: { spark: { instanceType: "r6gd.xlarge", zone: 1 } }, jobs: [spotty] }),
  );
  const groups = all("aws_eks_node_group", stacks).filter((group) => group.taint);
  const [{ manifest }] = applications(stacks);
  const { driver, executor, sparkConf } = manifest.spec;
  const groupOf = (pod) =>
    groups.find(
      (group) => group.labels["sparkyard.dev/group"] === pod.template.spec.nodeSelector["sparkyard.dev/group"],
    );

  test("scale from zero, and a redeploy never resets their size", () => {
    expect(groups).toHaveLength(2);
    for (const group of groups) {
      expect(group.scaling_config.min_size).toBe(0);
      expect(group.lifecycle.ignore_changes).toEqual(["scaling_config"]);
    }
  });

  test("have scratch space that pods request, on NVMe where present", () => {
    for (const pod of [driver, executor])
      expect(pod.template.spec.containers[0].resources.requests["ephemeral-storage"]).toBe("10Gi");
    const userData = all("aws_launch_template", stacks).map(({ user_data }) =>
      Buffer.from(user_data ?? "", "base64").toString(),
    );
    expect(userData.filter((text) => text.includes("strategy: RAID0"))).toHaveLength(2);
    expect(all("aws_launch_template").filter((template) => template.user_data)).toEqual([]);
  });

  test("are described to the autoscaler on the Auto Scaling group itself", () => {
    const tags = all("aws_autoscaling_group_tag", stacks).filter((tag) =>
      tag.autoscaling_group_name.includes("spark-spot"),
    );
    expect(
      Object.fromEntries(
        tags.map(({ tag }) => [tag.key.replace("k8s.io/cluster-autoscaler/node-template/", ""), tag.value]),
      ),
    ).toMatchObject({
      "resources/ephemeral-storage": expect.stringMatching(/^[1-9]\d+Mi$/),
      "label/sparkyard.dev/group": "spark-spot",
      "taint/sparkyard.dev/group": "spark-spot:NoSchedule",
    });
  });

  test("are not scaled down under a job, which is retried", () => {
    for (const pod of [driver, executor])
      expect(pod.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]).toBe("false");
    expect(manifest.spec.restartPolicy).toMatchObject({ type: "OnFailure", onFailureRetries: 1 });
  });

  test("keep the driver on demand, with a deadline", () => {
    expect(groupOf(driver)?.capacity_type).toBe("ON_DEMAND");
    expect(driver.template.spec.activeDeadlineSeconds).toBe(180 * 60);
  });

  test("give Spot executors several types of one size, and decommissioning", () => {
    const { capacity_type, instance_types } = groupOf(executor) ?? {};
    expect(capacity_type).toBe("SPOT");
    expect(instance_types.length).toBeGreaterThan(1);
    for (const type of instance_types) expect(type).toMatch(/\.xlarge$/);
    expect(sparkConf["spark.decommission.enabled"]).toBe("true");
  });

  test("keep a job in one zone", () => {
    expect(groupOf(driver)?.subnet_ids).toEqual([expect.stringContaining("private-1")]);
    expect(groupOf(executor)?.subnet_ids).toEqual(groupOf(driver)?.subnet_ids);
  });

  test("grow a dynamic job up to its count", () => {
    expect(manifest.spec.dynamicAllocation).toMatchObject({
      enabled: true,
      maxExecutors: 6,
      shuffleTrackingEnabled: true,
    });
    expect(executor.instances).toBeUndefined();
  });
});

describe("storage", () => {
  test("the bucket is private, encrypted, versioned and TLS only, and no rule expires a current object", () => {
    expect(Object.values(all("aws_s3_bucket_public_access_block")[0]).filter((value) => value === true)).toHaveLength(
      4,
    );
    expect(all("aws_s3_bucket_server_side_encryption_configuration")).toHaveLength(1);
    expect(all("aws_s3_bucket_versioning")[0].versioning_configuration.status).toBe("Enabled");
    expect(JSON.parse(all("aws_s3_bucket_policy")[0].policy).Statement).toMatchObject([
      { Effect: "Deny", Condition: { Bool: { "aws:SecureTransport": "false" } } },
    ]);
    expect(all("aws_s3_bucket_lifecycle_configuration")[0].rule).toMatchObject([
      { expiration: [{ expired_object_delete_marker: true }] },
    ]);
  });

  test("only a preview's, or data that the config gives up, can be destroyed", () => {
    expect(all("aws_s3_bucket")).toMatchObject([{ force_destroy: false, lifecycle: { prevent_destroy: true } }]);
    for (const stacks of [preview, synthConfig({ ...config, bucket: { destroyData: true } })]) {
      expect(all("aws_s3_bucket", stacks)).toMatchObject([
        { force_destroy: true, lifecycle: { prevent_destroy: false } },
      ]);
      expect(all("aws_ecr_repository", stacks)).toMatchObject([{ force_delete: true }]);
    }
  });
});

describe("jobs", () => {
  test("use one credentials provider and the spark account on every pod", () => {
    for (const { manifest } of applications()) {
      expect(manifest.spec.hadoopConf["fs.s3a.aws.credentials.provider"]).toMatch(
        /^[\w.]+ContainerCredentialsProvider$/,
      );
      for (const pod of [manifest.spec.driver, manifest.spec.executor]) {
        expect(pod.serviceAccount).toBe("spark");
        // The operator's webhook adds this where it is missing, and Terraform fails on any field that it did not send.
        expect(pod.template.metadata).toEqual({ creationTimestamp: expect.any(String) });
      }
    }
  });

  test("a hundred jobs' grants are spread over policies that IAM accepts", () => {
    const jobs = Array.from({ length: 100 }, (_, i) =>
      changeJob(housing, { name: `job-${i}`, output: `out-${i}`, inputs: { input: `s3://lake/in-${i}/` } }),
    );
    const { "main-jobs": stack } = synthConfig(defineConfig({ jobs }));
    const sizes = all("aws_iam_policy", { stack }).map(
      ({ policy }) => policy.replace(/\$\{[^}]+\}/g, "123456789012").length,
    );
    expect(sizes.length).toBeGreaterThan(1);
    expect(Math.max(...sizes)).toBeLessThan(6144);
    expect(
      statements({ stack })
        .flatMap(({ Resource }) => Resource)
        .filter((arn) => /\/(in|out)-\d+\/\*$/.test(arn)),
    ).toHaveLength(200);
  });

  test("an override keeps the rest of a container", () => {
    const containers = [{ name: "spark-kubernetes-driver", env: [{ name: "A", value: "b" }] }];
    const job = changeJob(housing, { overrides: { driver: { template: { spec: { containers } } } } });
    const [{ manifest }] = applications(synthConfig(defineConfig({ jobs: [job] })));
    expect(manifest.spec.driver.template.spec.containers).toMatchObject([
      { env: expect.arrayContaining(containers[0].env), securityContext: { allowPrivilegeEscalation: false } },
    ]);
  });
});

test.each([
  [{ region: "Ireland" }, /config: region is "Ireland"; give an AWS region/],
  [{ regoin: "eu-west-1" }, /config: regoin is "eu-west-1"; there is no such setting/],
  [{ apiAccess: ["10.0.0.1"] }, /config: apiAccess.* IPv4 range/],
  [{ jobs: [{ ...housing, executors: { memory: "lots" } }] }, /job housing: executors.memory is "lots"; give/],
  [{ jobs: [housing, housing] }, /two jobs have it/],
  [
    {
      jobs: [
        { ...housing, after: ["uber"] },
        { ...uber, after: ["housing"] },
      ],
    },
    /cycle: housing -> uber -> housing/,
  ],
  [{ jobs: [{ ...uber, schedule: { cron: "daily" } }] }, /job uber: schedule is "daily"/],
  [{ jobs: [{ ...uber, schedule: { cron: "0 0 * * *", timeZone: "Mars/Olympus" } }] }, /Mars\/Olympus/],
  [{ jobs: [{ ...uber, schedule: { cron: "30 2 * * *", timeZone: "Europe/Madrid" } }] }, /skipped or doubled/],
  [{ jobs: [housing, { ...uber, output: "predictions/uber" }] }, /overlaps the output of housing/],
  [{ jobs: [{ ...uber, inputs: { input: "bucket:" } }] }, /its input input would read it back/],
  [{ jobs: [{ ...uber, sparkConf: { "spark.executor.memory": "9g" } }] }, /set driver or executors instead/],
  [{ jobs: [{ ...uber, overrides: { deps: { pyFiles: ["s3a://b/x.py"] } } }] }, /job uber: deps.pyFiles/],
  [{ jobs: [{ ...uber, executors: { memory: "200g" } }] }, /uber/],
])("bad config %# is refused at synth with one message", (settings, message) => {
  expect(() => synthConfig(defineConfig({ jobs: [], ...settings } as never))).toThrow(message);
});
