import type { types } from "@pulumi/kubernetes";
import { BITS, contains, familyOf, formatRange, overlaps, rangeOf } from "../kubernetes/addresses";
import { unlessEmpty } from "../kubernetes/pod";

export interface Peer extends Omit<types.input.networking.v1.NetworkPolicyPeer, "ipBlock"> {
  readonly ipBlock?: { readonly cidr: string; readonly except?: string[] };
}

export interface EgressRule extends Pick<types.input.networking.v1.NetworkPolicyEgressRule, "ports"> {
  /** Without any, every destination. */
  readonly to?: Peer[];
}

export const EVERYWHERE = ["0.0.0.0/0", "::/0"];
export const PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"];
export const LINK_LOCAL = ["169.254.0.0/16", "fe80::/10"];

/** Where clouds hand out the credentials of the seed's nodes. */
export const METADATA = [
  "169.254.169.254/32",
  "169.254.170.0/24", // AWS, for containers
  "fd00:ec2::/32", // AWS
  "fd20:ce::254/128", // Google
  "fe80::a9fe:a9fe/128", // OpenStack
  "100.100.100.200/32", // Alibaba
  "168.63.129.16/32", // Azure's wire server
];

const SERVICE_NAME = /^(?:[^.]+\.){1,2}([^.]+)\.svc(?:\.cluster\.local)?\.?$/;

const covers = (outer: string, inner: string): boolean =>
  overlaps(rangeOf(outer), rangeOf(inner)) && rangeOf(outer).prefix <= rangeOf(inner).prefix;

/** `open` less `closed`. The API accepts only exceptions that lie strictly inside their block. */
export function blocks(open: readonly string[], closed: readonly string[]): Peer[] {
  const distinct = [...new Set(closed.map((cidr) => formatRange(rangeOf(cidr))))];
  const widest = distinct.filter((cidr) => !distinct.some((other) => other !== cidr && covers(other, cidr)));
  return open
    .filter((cidr) => !widest.some((other) => covers(other, cidr)))
    .map((cidr) => ({ ipBlock: { cidr, except: unlessEmpty(widest.filter((other) => covers(cidr, other))) } }));
}

/** The part of a rule that has only IPv6 blocks, or none; nothing if that leaves it without a peer. */
export function withIPv6(rule: EgressRule, wanted: boolean): EgressRule[] {
  if (!rule.to) return wanted ? [] : [rule];
  const to = rule.to.filter(
    ({ ipBlock }) => (ipBlock !== undefined && rangeOf(ipBlock.cidr).family === "IPv6") === wanted,
  );
  return to.length > 0 ? [{ ...rule, to }] : [];
}

export function inNamespace(name: string): Peer {
  return { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } } };
}

/**
 * Opens a server that the config names, even inside the seed's own ranges. A policy cannot name a host, so any name
 * but a Service's opens the URL's port on `otherwise`.
 */
export function toServer(url: string, otherwise: readonly Peer[] = []): EgressRule[] {
  const { hostname, port, protocol } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, "");
  const namespace = SERVICE_NAME.exec(host)?.[1];
  // Policies see the pod's port, which the Service's does not tell.
  if (namespace) return [{ to: [inNamespace(namespace)] }];
  const family = familyOf(host);
  if (family && [...METADATA, ...LINK_LOCAL].some((cidr) => contains(rangeOf(cidr), host))) return [];
  const to = family ? [{ ipBlock: { cidr: `${host}/${BITS[family]}` } }] : [...otherwise];
  // A rule with no peers would allow every destination.
  return to.length > 0
    ? [{ to, ports: [{ protocol: "TCP", port: Number(port || (protocol === "http:" ? 80 : 443)) }] }]
    : [];
}

/**
 * The labels of ingress controllers' pods, and the ports on which they take a Service's 80 and 443. Only those are opened:
 * on ingress-nginx, 8443 is an admission webhook, which a shoot's users must not be able to call.
 */
const INGRESS_CONTROLLERS = [
  { key: "app.kubernetes.io/name", values: ["ingress-nginx", "rke2-ingress-nginx"], http: [80], https: [443] },
  { key: "app.kubernetes.io/name", values: ["traefik", "rke2-traefik"], http: [8000], https: [8443] },
  { key: "app.kubernetes.io/name", values: ["envoy"], http: [10080], https: [10443] },
  { key: "istio", values: ["ingressgateway", "ingress"], http: [80, 8080], https: [443, 8443] },
];

/**
 * A server's name may lead to the seed's own load balancer. The node then sends the connection straight to an ingress
 * controller's pod, and that pod is what a policy sees.
 */
export function toIngressControllers(urls: readonly string[]): EgressRule[] {
  const outside = urls.map((url) => new URL(url)).filter(({ hostname }) => !SERVICE_NAME.test(hostname));
  if (outside.length === 0) return [];
  const schemes = [...new Set(outside.map(({ protocol }) => (protocol === "http:" ? "http" : "https")))];
  return INGRESS_CONTROLLERS.map(({ key, values, ...ports }) => ({
    to: [{ namespaceSelector: {}, podSelector: { matchExpressions: [{ key, operator: "In", values }] } }],
    ports: schemes.flatMap((scheme) => ports[scheme]).map((port) => ({ protocol: "TCP", port })),
  }));
}
