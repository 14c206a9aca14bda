import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pythonEnv } from "../../runtime/toolchain/python";
import { packagePath } from "../../runtime/util/paths";
import { freePort, Server } from "../processes";
import type { Seed } from "./seed";

const CREDENTIALS_PATH = "/sparkyard/credentials";
const EKS_VIEW_PATH = "/sparkyard/eks";

export interface LocalAwsOptions {
  readonly dir: string;
  /** What every EKS cluster's endpoint and certificate will be. */
  readonly cluster: { readonly server: string; readonly caData: string };

  /**
   * The host and port that stands in for ECR.
   * @default one where nothing listens
   */
  readonly registry?: string;

  /** @default "127.0.0.1" */
  readonly address?: string;

  /** @default an empty account */
  readonly seed?: Seed;
}

/** What the deploy has told EKS so far. */
export interface EksView {
  /** Each node group's labels. */
  readonly nodeLabels: readonly Readonly<Record<string, string>>[];
  /** The Pod Identity associations. */
  readonly identities: readonly { readonly namespace: string; readonly serviceAccount: string }[];
}

export interface LocalAws {
  readonly endpoint: string;
  /** Serves a job's credentials by the protocol that Pod Identity uses. */
  readonly credentialsUrl: string;
  /** A file of JSON lines: each S3 or Glue request made with a job's credentials. */
  readonly s3Log: string;
  /** S3 answers 503 for as long as this file exists. */
  readonly s3Outage: string;
  eks(): Promise<EksView>;
  stop(): Promise<void>;
}

export function motoTools(): Promise<string> {
  return pythonEnv("moto", ["moto"]);
}

/** moto, as the stand-in for every AWS service. */
export async function startAws({
  dir,
  cluster,
  registry = "127.0.0.1:1",
  address = "127.0.0.1",
  seed = { roles: [], topics: [], secrets: [] },
}: LocalAwsOptions): Promise<LocalAws> {
  const home = join(dir, "aws");
  mkdirSync(home, { recursive: true });
  const port = await freePort();
  const endpoint = `http://${address}:${port}`;
  const files = { s3Log: join(home, "s3-requests.jsonl"), s3Outage: join(home, "s3-outage") };
  const { server, caData } = cluster;
  const settings = {
    ...files,
    address,
    port,
    registry,
    cluster: { server, caData },
    credentialsPath: CREDENTIALS_PATH,
    eksViewPath: EKS_VIEW_PATH,
    sparkKey: "spark",
  };
  const env = {
    TMPDIR: home,
    MOTO_ACCOUNT_ID: seed.account,
    // Not among the arguments, which any user of this machine can read.
    SPARKYARD_SEED: JSON.stringify(seed),
    PYTHONDONTWRITEBYTECODE: "1",
    MOTO_IAM_LOAD_MANAGED_POLICIES: "true",
    MOTO_EC2_LOAD_DEFAULT_AMIS: "false",
    // Otherwise any web page could read and write the sandbox's buckets.
    MOTO_DISABLE_GLOBAL_CORS: "true",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const args = [packagePath("sandbox/aws/moto/server.py"), JSON.stringify(settings)];
  const moto = new Server(join(await motoTools(), "bin/python"), args, { log: join(home, "moto.log"), env });
  const credentialsUrl = endpoint + CREDENTIALS_PATH;
  await moto.ready(async () => (await fetch(credentialsUrl)).ok);
  const eks = async (): Promise<EksView> => (await fetch(endpoint + EKS_VIEW_PATH)).json() as Promise<EksView>;
  return { ...files, endpoint, credentialsUrl, eks, stop: () => moto.stop() };
}
