import type { types } from "@pulumi/kubernetes";
import { formatRange, overlaps, rangeOf } from "../kubernetes/addresses";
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
const LINK_LOCAL = ["169.254.0.0/16", "fe80::/10"];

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

export const NEVER_OPEN = [...METADATA, ...LINK_LOCAL];

export const covers = (outer: string, inner: string): boolean =>
  overlaps(rangeOf(outer), rangeOf(inner)) && rangeOf(outer).prefix <= rangeOf(inner).prefix;

export const isPrivate = (cidr: string): boolean => PRIVATE.some((range) => covers(range, cidr));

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
