import type { Environment } from "../environment";
import type { Config } from "./schema";

/** What IAM and S3 take in a tag. EC2 takes anything. */
const TAG_TEXT = /^[\p{L}\p{Z}\p{N}_.:/=+@-]*$/u;

/** Addresses that no request from the internet has: private, shared, local and multicast ones, and those of examples. */
const RESERVED = [
  ...["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"],
  ...["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15", "224.0.0.0/3"],
];

const YOUR_ADDRESS = "`curl https://checkip.amazonaws.com` prints yours; add /32";

/** What in a valid config stops a deploy to AWS. A synth, a destroy and the sandbox need none of it mended. */
export function awsRefusals({ apiAccess, tags, cluster, environments }: Config, env: Environment): string[] {
  const badTags = Object.entries({ ...tags, ...environments[env.id]?.tags }).filter(
    (tag) => !TAG_TEXT.test(tag.join("")),
  );
  return [
    ...(env.isMain && !cluster ? accessRefusals(apiAccess) : []),
    ...badTags.map(
      ([key, value]) =>
        `IAM and S3 would refuse the tag ${JSON.stringify({ [key]: value })}; use letters, digits, spaces and _ . : / = + - @`,
    ),
  ];
}

/** What also stops it while the cluster does not exist. */
export function newClusterRefusals({ apiAccess, network }: Config): string[] {
  if (apiAccess !== "private" || "subnetIds" in network) return [];
  return [
    `apiAccess is "private", but this deploy would create the VPC, so it cannot be running inside it. Give your own VPC's network.subnetIds, or in apiAccess the public addresses that you deploy from (${YOUR_ADDRESS}).`,
  ];
}

function accessRefusals(apiAccess: Config["apiAccess"]): string[] {
  if (apiAccess === "private") return [];
  if (!apiAccess)
    return [
      `Set apiAccess in the config: a list of the public ranges that you deploy from (${YOUR_ADDRESS}), or "private" if you deploy from inside a VPC of your own.`,
    ];
  return apiAccess
    .filter((range) => RESERVED.some((reserved) => contains(reserved, range)))
    .map(
      (range) =>
        `EKS would refuse ${range} in apiAccess, since those addresses are reserved. Give the public ones that you deploy from (${YOUR_ADDRESS}). The cluster's VPC is always admitted.`,
    );
}

function contains(outer: string, inner: string): boolean {
  return prefixBits(inner).startsWith(prefixBits(outer));
}

/** The bits that all of a range's addresses share. */
function prefixBits(range: string): string {
  const [address = "", length] = range.split("/");
  const bits = address.split(".").map((byte) => Number(byte).toString(2).padStart(8, "0"));
  return bits.join("").slice(0, Number(length));
}
