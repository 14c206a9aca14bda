import type { Config } from "../config";
import type { NodeGroupSettings } from "../config/nodes";
import { badProp } from "../errors";
import { spotTwin } from "../job/resources";
import { ARCHITECTURE_LABEL } from "../spark/nodes";
import { catalogue, hasNvme, type InstanceType, instanceType, sameSize } from "./catalogue";
import { type Nodes, nodesOf } from "./node";

/** A node group before its size is known. */
export interface Group extends Nodes {
  readonly name: string;
  readonly spot: boolean;
  /** The key in `nodeGroups` that it comes from, and the settings there. */
  readonly key: string;
  readonly settings: NodeGroupSettings;
}

/** Each configured group, followed by its Spot twin. */
export function groupsOf(config: Config): Group[] {
  const subnets = "subnetIds" in config.network ? config.network.subnetIds.length : 2;
  const family = config.cluster?.nodeSelector?.[ARCHITECTURE_LABEL] === "amd64" ? "r6i" : "r6g";
  return Object.entries(config.nodeGroups).flatMap(([key, settings]) => {
    const name = settings.instanceType ?? `${family}.${config.profile === "large" ? "4xlarge" : "xlarge"}`;
    const type = instanceType(name, config.instanceTypes, `config: nodeGroups.${key}.instanceType`);
    if (settings.zone >= subnets) {
      throw badProp("config", `nodeGroups.${key}.zone`, settings.zone, `choose a subnet, 0 to ${subnets - 1}`);
    }
    const [first = type, ...others] = spotTypes(config, key, settings, type);
    return [
      { name: key, spot: false, key, settings, ...nodesOf(type, settings.diskGiB) },
      { name: spotTwin(key), spot: true, key, settings, ...nodesOf(first, settings.diskGiB, others) },
    ];
  });
}

/** The autoscaler takes every node of a group for a copy of one, so Spot types must be of one size. */
function spotTypes(config: Config, key: string, settings: NodeGroupSettings, type: InstanceType): InstanceType[] {
  const peers = catalogue(config.instanceTypes).filter(
    (t) => t.architecture === type.architecture && sameSize(t, type),
  );
  if (!settings.spotTypes) {
    const others = peers.filter((peer) => peer.name !== type.name);
    const plain = hasNvme(type) ? [] : others.filter((peer) => !hasNvme(peer));
    return [type, ...plain, ...others.filter(hasNvme)].slice(0, 3);
  }
  return [...new Set(settings.spotTypes)].map((name) => {
    const setting = `nodeGroups.${key}.spotTypes[${settings.spotTypes?.indexOf(name)}]`;
    const chosen = instanceType(name, config.instanceTypes, `config: ${setting}`);
    if (peers.some((peer) => peer.name === name)) return chosen;
    const choices = peers.map((peer) => peer.name).join(", ");
    throw badProp("config", setting, name, `choose types with the processor and size of ${type.name}: ${choices}`);
  });
}

/** The system nodes' type. All nodes share an architecture, because they share one image. */
export function systemType(config: Config, groups: readonly Group[]): InstanceType {
  const [first] = groups;
  const name = config.systemNodes.instanceType ?? (first?.type.architecture === "amd64" ? "m6i.large" : "m6g.large");
  const system = instanceType(name, config.instanceTypes, "config: systemNodes.instanceType");
  const chosen = [
    ...groups.map(({ key, type }) => ({ at: `nodeGroups.${key}`, type })),
    { at: "systemNodes", type: system },
  ];
  const odd = chosen.find(({ type }) => type.architecture !== first?.type.architecture);
  if (!first || !odd) return system;
  throw badProp(
    "config",
    `${odd.at}.instanceType`,
    odd.type.name,
    `that is ${odd.type.architecture}, while nodeGroups.${first.key} has ${first.type.name}, which is ` +
      `${first.type.architecture}. All nodes run one image, so choose types of one architecture`,
  );
}
