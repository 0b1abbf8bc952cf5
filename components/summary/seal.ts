import * as pulumi from "@pulumi/pulumi";
import type { GuardedShoot } from "../guards";

/**
 * A shoot's last resource. It carries the deletion protection of all the rest, since a destroy that skips its preview
 * spares only what a protected resource depends on, and its name is all that the engine's refusal can say. It also
 * remembers the endpoint, to tell when that moves.
 */
export function seal(
  parent: pulumi.Resource,
  { name, spec, seed }: GuardedShoot,
  endpoint: pulumi.Output<string>,
  after: pulumi.Resource,
): pulumi.Resource {
  return seed.cluster.guard<{ endpoint: string }>(
    parent,
    {
      name: `${name}/removing this deletes the shoot and its data; to allow that, first deploy deletionProtection: false`,
      values: { endpoint },
      async judge(now, before) {
        if (!before?.endpoint || now.endpoint === before.endpoint) return [];
        const move = now.endpoint
          ? `has moved from ${before.endpoint} to ${now.endpoint}`
          : `may move from ${before.endpoint}`;
        const remedy = spec.endpoint.moving
          ? "; give kubeconfigs and kubelets the new address before you remove endpoint.moving"
          : ", which cuts off the kubeconfigs and nodes that use the old address; hand out new kubeconfigs and join " +
            "your own nodes again. A DNS name in endpoint.host survives such a move";
        await pulumi.log.warn(`shoots.${name}.endpoint: ${move}${remedy}`);
        return [];
      },
    },
    { dependsOn: [after], protect: spec.deletionProtection },
  );
}
