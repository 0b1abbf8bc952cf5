import type { V1ClusterRole, V1ClusterRoleBinding, V1Service } from "@kubernetes/client-node";
import { z } from "zod";
import { parseRange } from "../../components/kubernetes/addresses";
import { ROLES } from "../../components/kubernetes/names";
import { ROUTER_NOTES } from "../../components/kubernetes/routing";
import { blueprintOf, objectOf, type Resource } from "../resource";
import { defineRule } from "../rule";

export const noWildcardRoles = defineRule({
  name: "no-wildcard-roles",
  description: "Roles name their verbs, groups, resources and paths.",
  *check(resource) {
    for (const [index, rule] of (objectOf<V1ClusterRole>(resource, "Role", "ClusterRole")?.rules ?? []).entries()) {
      const open = (["verbs", "apiGroups", "resources", "nonResourceURLs"] as const).filter((field) =>
        rule[field]?.includes("*"),
      );
      if (open.length > 0)
        yield `rules.${index} has * among its ${open.join(" and ")}, which also grants whatever is added later; list what is needed`;
    }
  },
});

const administrator = z.strictObject({
  kind: z.enum(["User", "Group"]),
  name: z.string().min(1),
  reason: z.string().regex(/\S/),
});

export const noClusterAdmin = defineRule({
  name: "no-cluster-admin",
  description:
    "Only the listed administrators and `access.admins` are bound to cluster-admin, and only inside a shoot.",
  settings: {
    administrators: z.array(administrator).default([
      {
        kind: "Group",
        name: "seedbed:admins",
        reason: "The group of short-lived administrators' certificates; deleting the binding revokes them.",
      },
    ]),
    trustAccess: z.boolean().default(true),
  },
  *check(resource, { administrators, trustAccess }) {
    const binding = objectOf<V1ClusterRoleBinding>(resource, "RoleBinding", "ClusterRoleBinding");
    if (binding?.roleRef?.name !== "cluster-admin") return;
    // Manifests have other resource names, so only a shoot's `access.admins` adds to this binding.
    const isAccess =
      trustAccess && resource.cluster === "shoot" && /^ClusterRoleBinding [^/]+\/seedbed:admins$/.test(resource.id);
    for (const { kind, name } of binding.subjects ?? []) {
      if (isAccess && kind !== "ServiceAccount" && name !== ROLES.admin.group && !name.startsWith("system:")) continue;
      if (resource.cluster === "shoot" && administrators.some((known) => known.kind === kind && known.name === name))
        continue;
      yield `${kind} ${name} becomes cluster-admin; bind a role with only the rights that it needs`;
    }
  },
});

const RANGE_FIELDS = new Map<string | undefined, string>([
  ["kube-apiserver", "the shoot's endpoint.sourceRanges"],
  ["router", "seed.router.sourceRanges"],
]);

/** Each load balancer's source ranges, with the field that sets them. */
function* loadBalancersOf(resource: Resource): Generator<[string, readonly string[]]> {
  const service = objectOf<V1Service>(resource, "Service");
  if (service?.spec?.type === "LoadBalancer") {
    const field = resource.cluster === "seed" && RANGE_FIELDS.get(service.metadata?.name);
    yield [field || "loadBalancerSourceRanges", service.spec.loadBalancerSourceRanges ?? []];
  }
  const routed = service?.metadata?.annotations?.[ROUTER_NOTES.sourceRanges];
  if (routed !== undefined) yield ["the shoot's endpoint.sourceRanges", routed.split(",").filter(Boolean)];
  for (const [path, { type, loadBalancerSourceRanges: ranges }] of blueprintOf(resource)) {
    if (type === "LoadBalancer")
      yield [`the addon's loadBalancerSourceRanges (${path})`, Array.isArray(ranges) ? (ranges as string[]) : []];
  }
}

export const loadBalancersRestricted = defineRule({
  name: "load-balancers-restricted",
  level: "advisory",
  description: "No load balancer is open to the world.",
  settings: { shortestPrefix: z.int().min(1).max(128).default(7) },
  *check(resource, { shortestPrefix }) {
    for (const [field, ranges] of loadBalancersOf(resource)) {
      const wide = ranges.find((cidr) => (parseRange(cidr)?.prefix ?? shortestPrefix) < shortestPrefix);
      if (ranges.length === 0 || wide)
        yield `the load balancer is open to ${wide ?? "the world"}; list the networks that need it in ${field}`;
    }
  },
});
