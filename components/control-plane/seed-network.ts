/** What a seed tells of its own network. */
import type { V1Node, V1Pod, V1Service } from "@kubernetes/client-node";
import { BITS, familyOf, formatRange, parseRange, rangeOf } from "../kubernetes/addresses";
import type { Kind } from "../kubernetes/resources";
import { type KubeApi, type ListOptions, unlessForbidden } from "../runtime/api";
import { isPrivate } from "./network-policies-ranges";

export interface SeedNetwork {
  readonly ranges: Readonly<Record<"nodes" | "pods" | "services", readonly string[]>>;
  readonly services: readonly V1Service[];
}

export const NOTHING_READ: SeedNetwork = { ranges: { nodes: [], pods: [], services: [] }, services: [] };

export interface SeedObjects {
  readonly nodes: readonly V1Node[];
  /** The resolvers' pods. They show the pods' range where the network plugin ignores the nodes' `podCIDRs`. */
  readonly resolvers: readonly V1Pod[];
  readonly serviceCIDRs: readonly { readonly spec?: { readonly cidrs?: readonly string[] } }[];
  readonly services: readonly V1Service[];
}

/** The block around an address or a range. It is large, so that the result stays the same as nodes come and go. */
function blockOf(text: string): string[] {
  const family = familyOf(text);
  const range = parseRange(family ? `${text}/${BITS[family]}` : text);
  if (!range) return [];
  const cidr = formatRange(range);
  // A global IPv6 range has other people's networks beside it.
  const prefix = range.family === "IPv4" ? 16 : isPrivate(cidr) ? 48 : 56;
  return [formatRange(rangeOf(cidr.replace(/\d+$/, String(Math.min(prefix, range.prefix)))))];
}

const blocksOf = (texts: readonly string[]) => [...new Set(texts.flatMap(blockOf))].sort();

export function seedNetworkOf({ nodes, resolvers, serviceCIDRs, services }: SeedObjects): SeedNetwork {
  const ofNodes = nodes.flatMap(({ status }) => status?.addresses ?? []).map(({ address }) => address);
  const ofPods = [
    ...nodes.flatMap(({ spec }) => spec?.podCIDRs ?? []),
    ...resolvers.flatMap(({ spec, status }) => (spec?.hostNetwork ? [] : (status?.podIPs ?? []).map(({ ip }) => ip))),
  ];
  const declared = serviceCIDRs.flatMap(({ spec }) => spec?.cidrs ?? []).sort();
  const api = services.find(({ metadata }) => metadata?.namespace === "default" && metadata.name === "kubernetes");
  return {
    ranges: {
      // The block around a public address belongs to strangers, among them perhaps the issuer or the store.
      nodes: blocksOf(ofNodes).filter(isPrivate),
      pods: blocksOf(ofPods),
      services: declared.length > 0 ? declared : blocksOf(api?.spec?.clusterIPs ?? []),
    },
    services,
  };
}

/** All shoots of a stack get one answer. */
const answers = new WeakMap<KubeApi, Promise<SeedNetwork>>();

/** What the caller may not list is left out. */
export function readSeedNetwork(api: KubeApi): Promise<SeedNetwork> {
  const list = async <K extends Kind>(kind: K, options?: ListOptions) =>
    (await api.list(kind, options).catch(unlessForbidden)) ?? [];
  const ask = async () =>
    seedNetworkOf({
      nodes: await list("Node"),
      resolvers: await list("Pod", { namespace: "kube-system", labels: { "k8s-app": "kube-dns" } }),
      serviceCIDRs: await list("ServiceCIDR"),
      services: await list("Service"),
    });
  const answer = answers.get(api) ?? ask();
  answers.set(api, answer);
  return answer;
}
