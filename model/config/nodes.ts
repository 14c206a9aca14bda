import { z } from "zod";

const describedType = z.strictObject({
  architecture: z.enum(["arm64", "amd64"]),
  vcpus: z.int().min(1),
  memoryGiB: z.number().positive(),
  /** The pod limit that the type's network interfaces give: interfaces × (addresses − 1) + 2. */
  maxPods: z.int().min(1),
  /**
   * Instance storage, in the decimal gigabytes that AWS quotes.
   * @default 0
   */
  nvmeGB: z.number().min(0).default(0),
  /** The on-demand price, in US dollars. */
  usdPerHour: z.number().positive(),
});

/** Instance types that the catalogue lacks or that a user corrects, by name. */
export type DescribedTypes = Readonly<Record<string, z.input<typeof describedType>>>;

const nodeGroup = z.strictObject({
  /**
   * The EC2 instance type of the group's nodes.
   * @default "r6g.xlarge", or "r6g.4xlarge" under the `large` profile
   */
  instanceType: z.string().optional(),
  /**
   * The instance types for Spot executors. Each must have the same vCPUs and memory as `instanceType`.
   * @default `instanceType` and up to two more of its size
   */
  spotTypes: z.array(z.string()).min(1).max(20).optional(),
  /**
   * Each node's EBS volume. Shuffles and spills land here unless the type has local NVMe.
   * @default 12.5 per vCPU and at least 100; 20 with local NVMe
   */
  diskGiB: z.int().min(20).max(16384).optional(),
  /**
   * The index of the subnet that the group uses. Each group stays in one zone, so that shuffles do not cross zones.
   * @default 0
   */
  zone: z.int().min(0).default(0),
});

export type NodeGroupSettings = z.output<typeof nodeGroup>;

/** The config's keys that describe nodes. */
export const nodeSettings = {
  /** The nodes that are always on, for the operator, the autoscaler, the watcher, the history server and CoreDNS. */
  systemNodes: z
    .strictObject({
      /** @default "m6g.large", or "m6i.large" beside x86 Spark nodes */
      instanceType: z.string().optional(),
      /** @default 2 */
      count: z.int().min(1).default(2),
    })
    .prefault({}),
  /**
   * Groups of Spark nodes, which jobs choose with `nodeGroup`. Each scales from zero.
   * @default one group, "spark"
   */
  nodeGroups: z
    .record(
      z
        .string()
        .regex(/^[a-z]([a-z\d-]{0,18}[a-z\d])?$/, "use at most 20 lower-case letters, digits and inner hyphens")
        .regex(/(?<!^system|-spot)$/, "system and names that end in -spot are taken; choose another name"),
      nodeGroup,
    )
    .prefault({ spark: {} }),
  /**
   * The release of the EKS AMI that all nodes run. Changing it replaces every node.
   * @default the newest at the time that a group is created, upgraded or changed
   */
  amiRelease: z
    .string()
    .regex(/^1\.\d+\.\d+-\d{8}$/, 'give a release such as "1.36.2-20270105"')
    .optional(),
  /**
   * Describes instance types that Sparkyard does not know, or gives your region's price for one that it does.
   * @default none
   */
  instanceTypes: z.record(z.string(), describedType).default({}),
  /**
   * How many previews the node groups leave room for at once. Room costs nothing until it is used.
   * @default 1
   */
  concurrentPreviews: z.int().min(0).default(1),
};
