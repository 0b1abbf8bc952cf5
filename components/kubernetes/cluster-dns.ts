import { clusterDNSAddress, NODE_LOCAL_DNS_ADDRESS, type Ranges } from "./addresses";

export interface ClusterDNS {
  readonly services: Ranges;
  readonly nodeLocalDNS: boolean;
  readonly proxyMode: "iptables" | "ipvs" | "nftables";
}

/** Whether the node's cache can answer on the `kube-dns` address itself. IPVS binds that address to an interface of its own. */
export function cacheTakesServiceAddress({ proxyMode }: Pick<ClusterDNS, "proxyMode">): boolean {
  return proxyMode !== "ipvs";
}

/** The name server that kubelets give their pods. */
export function kubeletDNSAddress(dns: ClusterDNS): string {
  return dns.nodeLocalDNS && !cacheTakesServiceAddress(dns) ? NODE_LOCAL_DNS_ADDRESS : clusterDNSAddress(dns.services);
}
