/** What the router, the gate beside a shared API server and the node proxy must agree on. docs/router.md draws the path. */
import { createHash } from "node:crypto";
import type { Family } from "./addresses";

/** Names the Deployment and the Service in `seed.namespace`. */
export const ROUTER = "router";
export const ROUTER_SELECTOR = { app: "seedbed", role: ROUTER } as const;

/** The sidecar of a shared API server, and its Service. It is all that the router dials. */
export const GATE = { name: "router-gate", port: 8135, healthPort: 8136 } as const;

/** Offered in TLS's ALPN list, so that one port serves the API, the tunnel and the node proxy. */
export const PROTOCOLS = { tunnel: "seedbed-tunnel", wrapped: "seedbed-wrapped" } as const;

/** The ports are unusual, as a node's own server on 443 would take that port on every address. */
export const NODE_PROXY = { name: "apiserver-proxy", port: 17443, healthPort: 17444 } as const;
export const NODE_PROXY_ADDRESS: Readonly<Record<Family, string>> = { IPv4: "240.0.0.1", IPv6: "fd53:6565:6462::1" };

/** A route is a Service in `seed.namespace` with this label, whose value is the shoot's namespace. */
export const ROUTE_LABEL = "seedbed.io/route-to";

/** On the router's Service, what it offers; on a route, what its shoot relies on. */
export const ROUTER_NOTES = {
  host: "seedbed.io/host",
  domain: "seedbed.io/domain",
  port: "seedbed.io/port",
  clusterDomain: "seedbed.io/cluster-domain",
  knowsClients: "seedbed.io/knows-clients",
  /** On a route, for policies: who may use it, with commas. */
  sourceRanges: "seedbed.io/source-ranges",
  /** On the router's Service: the ClusterRole by which its stack holds the seed's system objects. */
  holder: "seedbed.io/holder",
} as const;

export const ROUTE_DIGITS = 32;

/** The router computes the same from a server name, so no text of a client's ever reaches a DNS query. */
export function routeName(host: string): string {
  return `route-${createHash("sha256").update(host).digest("hex").slice(0, ROUTE_DIGITS)}`;
}
