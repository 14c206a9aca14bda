import { CloudwatchMetricAlarm } from "@cdktf/provider-aws/lib/cloudwatch-metric-alarm";
import { ConfigMapV1 } from "@cdktf/provider-kubernetes/lib/config-map-v1";
import type { DeploymentV1 } from "@cdktf/provider-kubernetes/lib/deployment-v1";
import { Fn } from "cdktf";
import type { Construct } from "constructs";
import type { Config } from "../../model/config";
import { type Mirror, mirrored } from "../../model/config/mirror";
import { digest } from "../../model/digest";
import type { S3Location } from "../../model/job/locations";
import { SERVED_ANNOTATION, type Served } from "../../model/joining";
import { anyPreviewBucket, RUNS_PREFIX, WATCHER } from "../../model/names";
import { platformRequests } from "../../model/sizing/platform";
import type { Routing } from "../../model/tenants";
import { HEARTBEAT, type WatcherSettings } from "../../runtime/watcher/settings";
import { locationStatements, via } from "../iam/grants";
import { allow, distinct, type Statement } from "../iam/policy";
import { type BucketProps, bucketOf } from "../storage/bucket";
import { Account } from "../terraform/account";
import { clusterNameOf } from "../terraform/references";
import { Probe, Step } from "../terraform/steps";
import { grantEverywhere, SEE_JOBS, SPARK_API_GROUPS } from "./cluster-role";
import { addDashboard } from "./dashboard";
import { PlatformService, type ServiceProps } from "./platform-service";

const PROGRAM = { folder: "/sparkyard", file: "watcher.js.gz" };
const RUN_GZIPPED = "eval(zlib.gunzipSync(fs.readFileSync(process.argv[1])).toString())";
/** By the digest of its index for all architectures, since this pod may delete jobs. */
const IMAGE =
  "public.ecr.aws/docker/library/node:24.21.0-alpine@sha256:ebfe2f90462722a7a4de65e91990e97fe0d401c70e0e762c5b53302f905ec1c1";
const SILENT_MINUTES = 10;

const TEND_RUNS = [
  { apiGroups: [""], resources: ["namespaces"], verbs: ["list"] },
  { apiGroups: SPARK_API_GROUPS, resources: ["sparkapplications/status"], verbs: ["patch"] },
  { apiGroups: SPARK_API_GROUPS, resources: ["sparkapplications"], verbs: ["delete"] },
  { apiGroups: [""], resources: ["events"], verbs: ["create"] },
];

export interface WatcherProps extends ServiceProps, BucketProps {
  /**
   * The SNS topic to notify when a run fails, overruns or is missed.
   * @default none
   */
  readonly alerts?: Config["alerts"];

  /** @default none */
  readonly mirror?: Mirror;

  /**
   * For each node group, a node's hourly price and capacity. The watcher estimates each run's cost from them.
   * @default none, so that runs are recorded without a cost
   */
  readonly prices?: WatcherSettings["prices"];

  /**
   * Tolerations for the watcher's own pod.
   * @default none
   */
  readonly tolerations?: NonNullable<Config["cluster"]>["tolerations"];

  /**
   * The project that the watcher belongs to, and the environments and teams that it looks after.
   * @default a project named like the cluster, with its previews and no other environment or team
   */
  readonly serves?: Served & { readonly project: string; readonly namespace: string };
}

/**
 * A pod that saves each run's record and log, sends alerts, enforces deadlines and starts the jobs of pipelines. With
 * `alerts`, a CloudWatch alarm notifies the same topic if the watcher itself stops working.
 *
 * @example
 * new Watcher(this, "watcher", { cluster, bucket, alerts: { topic: alerts.arn } });
 */
export class Watcher extends PlatformService {
  readonly deployment: DeploymentV1;

  constructor(scope: Construct, id: string, props: WatcherProps) {
    const account = Account.of(scope);
    const [{ bucket }, { alerts, mirror, serves }] = [bucketOf(props), props];
    const { project: name = clusterNameOf(scope, props), namespace = WATCHER.namespace, ...served } = serves ?? {};
    const annotations = serves && { [SERVED_ANNOTATION]: JSON.stringify(served) };
    super(scope, id, props, { name: WATCHER.name, namespace, annotations }, statementsOf(account, name, props));
    const { metadata } = this;
    const rights = grantEverywhere(this, namespace, { kind: "ServiceAccount", ...metadata }, [
      ...SEE_JOBS,
      ...TEND_RUNS,
    ]);
    const built = new Probe(this, "build", "watcher", undefined);
    // It holds no secret, but would fill each plan that changes it.
    const binaryData = { [PROGRAM.file]: Fn.sensitive(built.answer("program")) };
    const program = new ConfigMapV1(this, "program", { metadata, binaryData });
    const settings: WatcherSettings & Routing = {
      name,
      region: account.region,
      accountId: account.id,
      mainBucket: bucket,
      topic: alerts?.topic,
      prices: props.prices,
      routes: serves?.routes,
    };
    this.deployment = this.deploy({
      usesApi: true,
      tolerations: props.tolerations,
      volume: [{ name: "program", configMap: { name: program.metadata.name } }],
      dependsOn: [rights],
      container: {
        image: mirrored(IMAGE, mirror),
        command: ["node", "--eval", RUN_GZIPPED, `${PROGRAM.folder}/${PROGRAM.file}`],
        env: [
          { name: "SPARKYARD_WATCHER", value: JSON.stringify(settings) },
          // A new program takes a new pod.
          { name: "SPARKYARD_PROGRAM", value: built.answer("digest") },
        ],
        volumeMount: [{ name: "program", mountPath: PROGRAM.folder, readOnly: true }],
        resources: { requests: platformRequests("watcher"), limits: { memory: "1Gi" } },
      },
    });
    const topics = topicsOf(props).map(({ topic }) => topic);
    if (topics.length > 0) this.addAlarms(name, namespace, [...new Set(topics)]);
    if (alerts) addDashboard(this, name, account.region);
  }

  /** One for each topic, since an alarm takes only five actions. */
  private addAlarms(project: string, namespace: string, topics: readonly string[]): void {
    const firstBeat = new Step(this, "first-beat", {
      name: "heartbeat",
      request: { aws: Account.of(this).access, project },
      trigger: topics[0] as string,
      dependsOn: [this.deployment],
    });
    for (const [i, topic] of topics.entries()) {
      const suffix = i === 0 ? "" : `-${digest(topic, 8)}`;
      new CloudwatchMetricAlarm(this, `silence${suffix}`, {
        alarmName: `${project}-watcher${suffix}`,
        alarmDescription:
          `For ${SILENT_MINUTES} minutes nothing has watched the jobs of ${project}, so runs may fail or be missed with no alert. ` +
          `Look at the cluster, then: kubectl logs -n ${namespace} deployment/${WATCHER.name}`,
        namespace: HEARTBEAT.namespace,
        metricName: HEARTBEAT.metric,
        dimensions: { [HEARTBEAT.dimension]: project },
        statistic: "Sum",
        period: 60,
        evaluationPeriods: SILENT_MINUTES,
        comparisonOperator: "LessThanThreshold",
        threshold: 1,
        treatMissingData: "breaching",
        alarmActions: [topic],
        dependsOn: [firstBeat],
      });
    }
  }
}

function topicsOf({ alerts, serves }: WatcherProps): NonNullable<Config["alerts"]>[] {
  const routed = (serves?.routes ?? []).flatMap(({ topic, topicKey }) => (topic ? { topic, kmsKey: topicKey } : []));
  return [...(alerts ? [alerts] : []), ...routed];
}

function statementsOf(account: Account, name: string, props: WatcherProps): Statement[] {
  const { bucket, kmsKey } = bucketOf(props);
  const records = (each: string, key?: string): S3Location => ({ uri: `s3://${each}/${RUNS_PREFIX}`, kmsKey: key });
  const previews = (project: string, key?: string): S3Location =>
    records(anyPreviewBucket({ name: project }, account.id), key);
  const write = [
    records(bucket, kmsKey),
    previews(name, kmsKey),
    ...(props.serves?.routes ?? []).flatMap(({ project, env, bucket: own, bucketKey }) => [
      records(own, bucketKey),
      ...(env.isMain ? [previews(project, bucketKey)] : []),
    ]),
  ];
  const topics = topicsOf(props);
  const keeping = locationStatements(account.partition, { read: [], write });
  if (topics.length === 0) return keeping;
  return distinct([
    ...keeping,
    ...topics.map(({ topic }) => allow(["sns:Publish"], [topic])),
    allow(["cloudwatch:PutMetricData"], ["*"], { StringEquals: { "cloudwatch:namespace": HEARTBEAT.namespace } }),
    ...topics.flatMap(({ kmsKey: key }) =>
      key ? allow(["kms:Decrypt", "kms:GenerateDataKey"], [key], { StringEquals: via("sns", key) }) : [],
    ),
  ]);
}
