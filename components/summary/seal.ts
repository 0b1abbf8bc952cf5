import * as pulumi from "@pulumi/pulumi";
import type { GuardedShoot } from "../guards/shoot";

export const sealName = (shoot: string) =>
  `${shoot}/removing this deletes the shoot and its data; to allow that, first deploy deletionProtection: false`;

/**
 * A shoot's last resource. It carries the deletion protection of all the rest, since a destroy that skips its preview
 * spares only what a protected resource depends on, and its name is all that the engine's refusal can say. It also
 * remembers the endpoint, to tell when that moves, and when the first certificate in use expires: after a failed run,
 * the state may hold newer ones that no pod has.
 */
export function seal(
  parent: pulumi.Resource,
  { name, spec, seed }: GuardedShoot,
  endpoint: pulumi.Output<string>,
  expiries: pulumi.Output<Record<string, string>>,
  after: pulumi.Resource,
): pulumi.Resource {
  const expires = expiries.apply(({ authorities, ...leaves }) => Object.values(leaves).sort()[0]);
  return seed.cluster.guard<{ endpoint: string; expires?: string }>(
    parent,
    {
      name: sealName(name),
      values: { endpoint, ...(seed.cluster.isLive && { expires }) },
      async validate(now, before) {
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
