import * as k8s from "@pulumi/kubernetes";
import { clusterDNSAddress } from "../../kubernetes/addresses";
import { imageFor } from "../../kubernetes/images";
import { type Container, CONTAINER_SECURITY, type Content } from "../../kubernetes/pod";
import type { Component } from "../../runtime/component";
import { grant, rule, serviceAccount } from "../../runtime/rbac";
import { addDisruptionBudget, addService } from "../../runtime/workload";
import type { Settings } from "./settings";
import { addAccount, addClusterService, selectorOf } from "./workloads";

const NAME = "coredns";
/** The name by which tools and network policies everywhere know a cluster's DNS. */
const APP = "kube-dns";
const PORT = 8053;
const METRICS_PORT = 9153;

export const DNS_SELECTOR = selectorOf(APP);
export const DNS_PORTS = [
  { name: "dns", port: 53, targetPort: "dns", protocol: "UDP" },
  { name: "dns-tcp", port: 53, targetPort: "dns-tcp", protocol: "TCP" },
];

export function addCoreDNS(scope: Component, settings: Settings): void {
  grant(scope, { name: `system:${NAME}`, subjects: [serviceAccount(NAME)] }, [
    rule("", ["namespaces", "services"], ["list", "watch"]),
    rule("discovery.k8s.io", ["endpointslices"], ["list", "watch"]),
  ]);
  const ports = [...DNS_PORTS, { name: "metrics", port: METRICS_PORT, targetPort: "metrics", protocol: "TCP" }];
  addService(scope, {
    name: APP,
    selector: DNS_SELECTOR,
    ports: {},
    spec: { clusterIP: clusterDNSAddress(settings.networks.services), ports },
  });
  addClusterService(scope, settings, {
    name: NAME,
    app: APP,
    priority: "system-cluster-critical",
    account: addAccount(scope, NAME),
    containers: [server(settings, scope.addConfigMap(NAME, { Corefile: corefile(settings.clusterDomain) }))],
    // It forwards to the node's resolvers, not to itself.
    spec: { dnsPolicy: "Default" },
    // The replicas are the autoscaler's.
    rollout: { strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } },
  });
  addDisruptionBudget(scope, NAME, DNS_SELECTOR);
  scope.add(k8s.autoscaling.v2.HorizontalPodAutoscaler, {
    metadata: { name: NAME, namespace: scope.namespace },
    spec: {
      minReplicas: settings.addons.coreDNS.minReplicas,
      maxReplicas: settings.addons.coreDNS.maxReplicas,
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: NAME },
      metrics: [
        { type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 80 } } },
      ],
    },
  });
}

function server(settings: Settings, configMap: Content): Container {
  return {
    name: NAME,
    image: imageFor("coreDNS", settings),
    command: ["/coredns", "-conf", "/etc/coredns/Corefile"],
    ports: [
      { name: "dns", containerPort: PORT, protocol: "UDP" },
      { name: "dns-tcp", containerPort: PORT, protocol: "TCP" },
      { name: "metrics", containerPort: METRICS_PORT, protocol: "TCP" },
    ],
    // The binary carries this capability, and the kernel will not start it with less, whatever the port.
    securityContext: { ...CONTAINER_SECURITY, capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] } },
    livenessProbe: {
      httpGet: { path: "/health", port: 8080 },
      initialDelaySeconds: 30,
      timeoutSeconds: 5,
      failureThreshold: 5,
    },
    readinessProbe: { httpGet: { path: "/ready", port: 8181 }, periodSeconds: 2, timeoutSeconds: 5 },
    resources: { requests: { cpu: "100m", memory: "70Mi" } },
    mounts: { "/etc/coredns": { configMap } },
  };
}

function corefile(domain: string): string {
  return `.:${PORT} {
  errors
  log . {
    class error
  }
  health {
    lameduck 5s
  }
  ready
  kubernetes ${domain} in-addr.arpa ip6.arpa {
    pods insecure
    fallthrough in-addr.arpa ip6.arpa
    ttl 30
  }
  prometheus :${METRICS_PORT}
  forward . /etc/resolv.conf
  cache 30
  loop
  reload
  loadbalance
}
`;
}
