import { DataAwsEksCluster } from "@cdktf/provider-aws/lib/data-aws-eks-cluster";
import { DataAwsEksClusters } from "@cdktf/provider-aws/lib/data-aws-eks-clusters";
import { HelmProvider } from "@cdktf/provider-helm/lib/provider";
import { KubernetesProvider } from "@cdktf/provider-kubernetes/lib/provider";
import { Fn, Lazy, Token } from "cdktf";
import { Construct } from "constructs";
import { type ExecConnection, eksConnection } from "../../runtime/clients/eks";
import { Account } from "../terraform/account";

export interface ExistingClusterProps {
  readonly name: string;
}

/**
 * Looks up an EKS cluster by name, without reading another stack's state, and can add the Kubernetes and Helm providers
 * for it.
 *
 * @example
 * const cluster = new ExistingCluster(stack, "eks", { name: "analytics" });
 * cluster.addKubernetesProvider();
 */
export class ExistingCluster extends Construct {
  readonly name: string;
  readonly cluster: DataAwsEksCluster;
  readonly connection: ExecConnection;

  constructor(scope: Construct, id: string, { name }: ExistingClusterProps) {
    super(scope, id);
    this.name = name;
    const exists = Fn.contains(new DataAwsEksClusters(this, "all").names, name);
    const errorMessage = `There is no EKS cluster named ${name} here. Deploy the main environment first: cdktf deploy '*'`;
    this.cluster = new DataAwsEksCluster(this, "cluster", {
      name,
      lifecycle: { precondition: [{ condition: Token.asString(exists), errorMessage }] },
    });
    const caData = this.cluster.certificateAuthority.get(0).data;
    const server = this.cluster.endpoint;
    const { access } = Account.of(this);
    this.connection = {
      server,
      caData,
      get auth() {
        return eksConnection(name, server, caData, access).auth;
      },
    };
  }

  addKubernetesProvider(): KubernetesProvider {
    const { exec, ...server } = this.providerSettings();
    return new KubernetesProvider(this, "kubernetes", { ...server, exec: [exec] });
  }

  addHelmProvider(): HelmProvider {
    // Helm reads the cached index of every repository that this machine lists, and fails if one is missing.
    const repositories = { repositoryConfigPath: ".helm/repositories.yaml", repositoryCache: ".helm/cache" };
    return new HelmProvider(this, "helm", { ...repositories, kubernetes: this.providerSettings() });
  }

  private providerSettings(): {
    host: string;
    clusterCaCertificate: string;
    exec: { apiVersion: string; command: string; args: string[] };
  } {
    const { server, caData, auth } = this.connection;
    const args = Lazy.listValue({ produce: () => this.connection.auth.exec.args });
    const exec = { apiVersion: "client.authentication.k8s.io/v1beta1", command: auth.exec.command, args };
    return { host: server, clusterCaCertificate: Fn.base64decode(caData), exec };
  }
}
