import type { types } from "@pulumi/kubernetes";
import { BITS, contains, familyOf, formatRange, overlaps, rangeOf } from "../kubernetes/addresses";
import { unlessEmpty } from "../kubernetes/pod";

export type Peer = types.input.networking.v1.NetworkPolicyPeer;
export type EgressRule = types.input.networking.v1.NetworkPolicyEgressRule;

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
  const namespace = /^(?:[^.]+\.){1,2}([^.]+)\.svc(?:\.cluster\.local)?\.?$/.exec(host)?.[1];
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
