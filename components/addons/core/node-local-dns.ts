import { clusterDNSAddress, familyOf, hostAndPort, NODE_LOCAL_DNS_ADDRESS } from "../../kubernetes/addresses";
import { cacheTakesServiceAddress } from "../../kubernetes/cluster-dns";
import { renderFlags } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import type { Component } from "../../runtime/component";
import { addService } from "../../runtime/workload";
import { AS_ROOT } from "../workload";
import { DNS_PORTS, DNS_SELECTOR } from "./coredns";
import type { Settings } from "./settings";
import { addNodeAgent, XTABLES_LOCK } from "./workloads";

const NAME = "node-local-dns";
const UPSTREAM_SERVICE = "kube-dns-upstream";
/** The cache replaces this with the upstream Service's address, which it reads from its environment. */
const UPSTREAM_ADDRESS = "__PILLAR__CLUSTER__DNS__";
const HEALTH_PORT = 8099;

/** Flags as of kubernetes/dns 1.26.7. */
export function addNodeLocalDNS(scope: Component, settings: Settings): void {
  const serviceAddress = clusterDNSAddress(settings.networks.services);
  const takesOver = cacheTakesServiceAddress({ proxyMode: settings.kubeProxy.mode });
  // All of its addresses must be of one family.
  const first = familyOf(serviceAddress) === "IPv6" ? serviceAddress : NODE_LOCAL_DNS_ADDRESS;
  const addresses = [...new Set([first, ...(takesOver ? [serviceAddress] : [])])];
  // Having taken the `kube-dns` address, it needs another one that leads to CoreDNS.
  const upstream = takesOver
    ? [addService(scope, { name: UPSTREAM_SERVICE, selector: DNS_SELECTOR, ports: {}, spec: { ports: DNS_PORTS } })]
    : [];
  const forward = takesOver ? UPSTREAM_ADDRESS : serviceAddress;
  const configMap = scope.addConfigMap(NAME, {
    "Corefile.base": corefile(settings.clusterDomain, addresses, forward, hostAndPort(first, HEALTH_PORT)),
  });
  const health = { httpGet: { host: first, path: "/health", port: HEALTH_PORT }, timeoutSeconds: 5 };
  addNodeAgent(scope, settings, {
    name: NAME,
    priority: "system-node-critical",
    dependsOn: upstream,
    containers: [
      {
        name: "node-cache",
        image: imageFor("nodeLocalDNS", settings),
        args: renderFlags({
          localip: addresses.join(","),
          conf: "/etc/Corefile",
          upstreamsvc: takesOver ? UPSTREAM_SERVICE : undefined,
          "health-port": HEALTH_PORT,
        }),
        // It makes an interface and iptables rules, and writes its Corefile.
        securityContext: {
          allowPrivilegeEscalation: false,
          capabilities: { drop: ["ALL"], add: ["NET_ADMIN", "NET_BIND_SERVICE", "NET_RAW"] },
        },
        livenessProbe: { ...health, initialDelaySeconds: 60 },
        readinessProbe: health,
        resources: { requests: { cpu: "25m", memory: "32Mi" } },
        mounts: { "/etc/coredns": { configMap }, ...XTABLES_LOCK },
      },
    ],
    spec: { securityContext: AS_ROOT, enableServiceLinks: true },
  });
}

function corefile(domain: string, addresses: readonly string[], clusterDNS: string, health: string): string {
  const common = `errors
  bind ${addresses.join(" ")}
  prometheus :9253
  reload`;
  return `${domain}:53 in-addr.arpa:53 ip6.arpa:53 {
  ${common}
  health ${health}
  cache {
    success 9984 30
    denial 9984 5
  }
  forward . ${clusterDNS} {
    force_tcp
  }
}
.:53 {
  ${common}
  loop
  cache 30
  forward . /etc/resolv.conf
}
`;
}
