import { OptionalAddons } from "../addons/optional";
import { hasOptionalAddons, optionalAddonsSchema } from "../spec/optional-addons";
import type { Needs } from "./foundation";

export function addOptionalAddons({
  name,
  spec,
  credentials,
  podSettings,
  sequence,
  inside,
}: Needs<"credentials" | "podSettings" | "inside">): void {
  if (!hasOptionalAddons(spec.addons)) return;
  const { clusterDomain, workerless, hibernated } = spec;
  sequence.step((after) => [
    new OptionalAddons(
      name,
      {
        ...podSettings,
        clusterDomain,
        workerless,
        hibernated,
        credentials,
        addons: optionalAddonsSchema.strip().parse(spec.addons),
        cloud: spec.cloud.provider,
        defaultStorageClass: spec.cloud.provider === "none" ? undefined : spec.cloud.storage.defaultClass,
        region: spec.cloud.provider === "aws" ? spec.cloud.region : undefined,
        networkPlugin: spec.addons.networkPlugin,
        priorityClassName: "gardener-shoot-system-600",
        quiet: true,
        path: `shoots.${name}`,
      },
      inside(after),
    ),
  ]);
}
