import type { Construct } from "constructs";
import { VIEWERS_GROUP } from "../constructs/eks/cluster-access";
import { ExistingCluster } from "../constructs/eks/existing-cluster";
import { ClusterAutoscaler } from "../constructs/platform/autoscaler";
import { grantEverywhere, SEE_JOBS } from "../constructs/platform/cluster-role";
import { DeployerAccess } from "../constructs/platform/deployers";
import { HistoryServer } from "../constructs/platform/history-server";
import { SparkOperator } from "../constructs/platform/operator";
import { Watcher } from "../constructs/platform/watcher";
import { RBAC } from "../constructs/spark/service-account";
import { imageUri } from "../constructs/storage/image";
import { writingKeys } from "../model/job/locations";
import { servedBy } from "../model/joining";
import { clusterName, memberRole, roleName, SHARED_STACKS, watcherNamespace } from "../model/names";
import { mapValues } from "../model/objects";
import { nodePrices } from "../model/sizing/share";
import { deployScopes } from "../model/tenants";
import { SparkyardStack, type StackProps } from "./base";

/** The watcher, and the Kubernetes permissions of the roles that deploy a project's environments. */
export class WatcherStack extends SparkyardStack {
  readonly watcher: Watcher;
  protected readonly cluster: ExistingCluster;

  constructor(scope: Construct, props: StackProps) {
    super(scope, SHARED_STACKS.platform, props);
    const { config, fleet } = props;
    const { name, mirror, alerts } = config;
    const namespace = watcherNamespace(config);
    this.cluster = new ExistingCluster(this, "eks", { name: clusterName(config) });
    this.cluster.addKubernetesProvider();
    this.watcher = new Watcher(this, "watcher", {
      bucket: this.bucketName,
      kmsKey: config.bucket.kmsKey,
      clusterName: this.cluster.name,
      roleName: roleName(config, "watcher"),
      alerts,
      mirror,
      prices: config.cluster ? undefined : nodePrices(config),
      tolerations: config.cluster?.tolerations,
      serves: { project: name, namespace, ...servedBy(config, fleet, this.account.id) },
    });
    new DeployerAccess(this, "previews", {
      name: config.cluster ? `${name}--deployers` : "sparkyard-previews",
      memberRole: memberRole(config),
      scopes: deployScopes(config),
      watcherNamespace: namespace,
      quotas: mapValues(config.teams, ({ quota }) => quota),
    });
    this.keepForOthers(config);
  }
}

/** The operator, the autoscaler, the history server and the watcher, on a cluster that Sparkyard built. */
export class PlatformStack extends WatcherStack {
  readonly operator: SparkOperator;
  readonly autoscaler: ClusterAutoscaler;
  readonly history: HistoryServer;

  constructor(scope: Construct, props: StackProps) {
    super(scope, props);
    const { config } = props;
    const { name: clusterName, mirror } = config;
    const home = { bucket: this.bucketName, kmsKey: config.bucket.kmsKey };
    this.cluster.addHelmProvider();
    this.operator = new SparkOperator(this, "operator", { mirror });
    this.autoscaler = new ClusterAutoscaler(this, "autoscaler", {
      clusterName,
      roleName: roleName(config, "autoscaler"),
      kubernetesVersion: config.kubernetesVersion,
      mirror,
    });
    this.history = new HistoryServer(this, "history", {
      clusterName,
      roleName: roleName(config, "history"),
      ...home,
      image: imageUri(this, this.imageChoice),
      kmsKeys: config.jobs.flatMap((job) => writingKeys(job, home)[home.bucket] ?? []),
    });
    if (config.viewers.length > 0)
      grantEverywhere(this, "sparkyard-viewers", { apiGroup: RBAC, kind: "Group", name: VIEWERS_GROUP }, SEE_JOBS);
  }
}
