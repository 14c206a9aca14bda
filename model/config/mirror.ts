import { z } from "zod";

/** Every registry that the platform's images come from. EKS pulls its own add-ons from ECR in the region. */
const REGISTRIES = ["docker.io", "ghcr.io", "public.ecr.aws", "registry.k8s.io"] as const;

const prefix = z
  .string()
  .regex(/^[a-z\d][a-z\d.-]*(:\d+)?(\/[a-z\d][a-z\d._-]*)*$/, "give a registry, and any path in it");

export const mirrorSchema = z.strictObject({
  /** A Helm repository that holds the charts under their original names. */
  charts: z
    .string()
    .regex(/^(https|oci):\/\/[^\s@]+$/, "give an https:// or oci:// repository, with no password in it")
    .optional(),
  /** Replaces the registry in each image's name. Give one prefix for all registries, or one for each. */
  images: z
    .union([prefix, z.record(z.enum(REGISTRIES), prefix)], {
      error: `give a prefix such as "registry.example.com/mirror", or one for each of ${REGISTRIES.join(", ")}`,
    })
    .optional(),
});

export type Mirror = z.output<typeof mirrorSchema>;

type Registry = (typeof REGISTRIES)[number];

/** A registry, or an image in it, as the mirror has it. */
export function mirrored(image: Registry | `${Registry}/${string}`, { images }: Mirror = {}): string {
  const [registry, ...path] = image.split("/") as [Registry, ...string[]];
  return [(typeof images === "object" ? images[registry] : images) ?? registry, ...path].join("/");
}

/** The ARNs of the mirror's repositories that are in ECR, where they may be a pull-through cache. */
export function mirrorRepositories(
  partition: string,
  { images = {} }: { images?: string | Record<string, string> } = {},
): string[] {
  const prefixes = new Set(typeof images === "string" ? [images] : Object.values(images));
  return [...prefixes].flatMap((each) => {
    const [, account, region, path] = /^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([^.]+)[^/]*(.*)$/.exec(each) ?? [];
    return account ? `arn:${partition}:ecr:${region}:${account}:repository${path}/*` : [];
  });
}
