/** Stacks share nothing, so what the router offers and what its routes rely on is compared on the seed. */
import { listed } from "../../kubernetes/names";
import { ROUTE_LABEL, routeName, ROUTER, ROUTER_NOTES } from "../../kubernetes/routing";
import { isRouted } from "../../spec/endpoint";
import { offerOf } from "../../spec/router";
import { routedHosts } from "../../spec/shared-endpoint";
import { type Check, type Finding, forEach } from "./check";

type Notes = Readonly<Record<string, string | undefined>>;

const KEYS = { domain: "domain", port: "port", clusterDomain: "clusterDomain", knowsClients: "clientAddress" } as const;

/** The keys below `seed.router` in which an offer falls short. */
function unmet(relied: Notes = {}, offered: Notes = {}): string[] {
  return Object.entries(KEYS).flatMap(([note, key]) => {
    const [wanted, given] = [relied, offered].map((notes) => notes[ROUTER_NOTES[note as keyof typeof KEYS]]);
    return wanted === given || wanted === "false" ? [] : [key];
  });
}

/** For the shoots of a stack that does not deploy the router. */
export const checkRouter: Check = async (seed, { seed: spec, system, shoots }) => {
  const routed = shoots.filter((shoot) => isRouted(shoot.spec.endpoint));
  if (system || !spec.router || routed.length === 0) return [];
  const live = await seed.get("Service", { namespace: spec.namespace, name: ROUTER });
  if (!live) {
    const message = `the seed has no Service ${ROUTER} in ${spec.namespace}; set seed.router in the stack that owns the seed too, and deploy that first`;
    return [{ path: "seed.router", message, sparesPreview: true }];
  }
  const hasRanges = routed.some((shoot) => shoot.spec.endpoint.sourceRanges.length > 0);
  const relied = { ...offerOf(spec.router), [ROUTER_NOTES.knowsClients]: String(hasRanges) };
  return unmet(relied, live.metadata?.annotations).map((key) => ({
    path: `seed.router.${key}`,
    message:
      "is not that of the router on the seed; put seed.router in a profile that all its stacks extend, and deploy the seed's own stack first",
  }));
};

export const checkRouteOwners: Check = (seed, { seed: spec, shoots }) =>
  forEach(shoots, async ({ name, namespace, spec: { endpoint } }) => {
    const findings: Finding[] = [];
    for (const host of routedHosts(endpoint, namespace, spec.router)) {
      const route = await seed.get("Service", { namespace: spec.namespace, name: routeName(host) });
      const owner = route?.metadata?.labels?.[ROUTE_LABEL] ?? namespace;
      const message = `the router already leads ${host} to ${owner}; choose another name, or first take it from that shoot`;
      if (owner !== namespace) findings.push({ path: `shoots.${name}.endpoint`, message });
    }
    return findings;
  });

/** For the stack that deploys the router: its changes must not cut off, or open up, the shoots of others. */
export const checkRouterUsers: Check = async (seed, { seed: spec, system, shoots, holder }) => {
  // Asked only where there is a router, so that other seeds need no right to list Services.
  const live =
    system && (await seed.get("Service", { namespace: spec.namespace, name: ROUTER }).catch(() => undefined));
  if (!live) return [];
  const deployer = live.metadata?.annotations?.[ROUTER_NOTES.holder];
  if (holder && deployer !== holder) {
    const message = `is true, but ${deployer ?? "something else"} already has the Service ${ROUTER} in ${spec.namespace}; set this to false in all stacks but one`;
    return spec.router ? [{ path: "seed.system.enabled", message }] : [];
  }
  const retyped = live.spec?.type === spec.router?.serviceType ? [] : ["serviceType"];
  const routes = await seed.list("Service", { namespace: spec.namespace });
  const hurt = new Map<string, Set<string>>();
  for (const { metadata: { labels, annotations } = {} } of routes) {
    const owner = labels?.[ROUTE_LABEL];
    // Those of this stack change in the same run. A new domain takes nothing away: the old names stay routed.
    if (!owner || shoots.some(({ namespace }) => namespace === owner)) continue;
    const keys = spec.router
      ? [...retyped, ...unmet(annotations, offerOf(spec.router)).filter((key) => key !== "domain")]
      : [""];
    for (const key of keys) hurt.set(key, (hurt.get(key) ?? new Set<string>()).add(owner));
  }
  return [...hurt].map(([key, owners]) => ({
    path: key ? `seed.router.${key}` : "seed.router",
    message: `${key ? "would change" : "would go"} while the shoots in ${listed([...owners])} rely on it; set it back, or move them off the router first`,
    // Only one domain can be right, and those shoots can follow only once the router has it.
    warning: key === "clusterDomain",
  }));
};
