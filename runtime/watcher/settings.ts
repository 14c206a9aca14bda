import type { NodePrice } from "../../model/sizing/share";
import type { Routing } from "../../model/tenants";

/** What the watcher's Deployment tells it, as JSON in SPARKYARD_WATCHER. */
export interface WatcherSettings extends Routing {
  readonly mainBucket: string;
  /** The SNS topic for alerts. */
  readonly topic?: string;
  /** By node group. */
  readonly prices?: Readonly<Record<string, NodePrice>>;
}

/** Where Kubernetes puts a pod's token and the cluster's certificate authority. */
export const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The metric whose absence says that nothing watches a project's jobs. */
export const HEARTBEAT = { namespace: "Sparkyard", metric: "WatcherAlive", dimension: "Project" } as const;

/** What each run adds to the same namespace, by project, Kubernetes namespace and job. */
export const RUN_METRICS = { seconds: "RunSeconds", usd: "RunDollars", failed: "RunFailed" } as const;
