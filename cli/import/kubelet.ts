/** The shoot replaces the ConfigMap from which nodes take their settings when they join or are upgraded. */
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { clusterDNSAddress } from "../../components/kubernetes/addresses";
import type { Finding } from "../../components/kubernetes/findings";
import { kubeletConfiguration } from "../../components/kubernetes/kubelet";
import { kubeletSchema } from "../../components/spec/kubelet";
import type { ShootSpec } from "../../components/spec/shoot";
import { pruned } from "./block";

/** kubeadm gives these to each node by itself, or the shoot has them from other keys. */
const NOT_COMPARED = /^(healthz.*|logging|staticPodPath|containerRuntimeEndpoint|serverTLSBootstrap)$/;

/** kubeadm writes every field, and these stand for the kubelet's default. */
const orUnset = (_key: unknown, value: unknown) =>
  value === "0s" || value === "" || value === null ? undefined : value;

export function kubeletFindings(config: string, { networks, clusterDomain, kubelet = {} }: ShootSpec): Finding[] {
  const own = kubeletConfiguration(clusterDNSAddress(networks.services), clusterDomain, kubelet) as Record<
    string,
    unknown
  >;
  return Object.entries(pruned(parse(config, orUnset)) ?? {}).flatMap(([field, value]) => {
    if (NOT_COMPARED.test(field) || isDeepStrictEqual(value, own[field])) return [];
    const remedy = Object.hasOwn(kubeletSchema.shape, field)
      ? `set kubelet.${field}: ${JSON.stringify(value)}`
      : "a shoot has no key for it, so give it to kubeadm as a patch on each node";
    const message = `nodes that join or are upgraded would lose this setting of the ConfigMap kubelet-config; ${remedy}`;
    return { name: `kubelet/${field}`, message };
  });
}
