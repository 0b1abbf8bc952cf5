import type * as pulumi from "@pulumi/pulumi";
import { fromField, renderFlags } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import { probes } from "../../kubernetes/pod";
import { yaml } from "../../kubernetes/yaml";
import type { Component } from "../../runtime/component";
import { addService } from "../../runtime/workload";
import { hostPath } from "../workload";
import { hasPublicNodes } from "./calico/network";
import type { Settings } from "./settings";
import { addClusterService, addNodeAgent, API_AUTHORITIES, selectorOf } from "./workloads";

export const EXPORTER_PRIORITY = "gardener-shoot-system-700";

const NODE_PORT = 16909;
const BLACKBOX_PORT = 9115;

/** Those that read the network that the process is in, and would pass a pod's figures off as the node's. */
const NETWORK_COLLECTORS = ["arp", "conntrack", "ipvs", "netdev", "netstat", "nfs", "nfsd", "sockstat", "udp_queues"];

export function addNodeExporter(scope: Component, settings: Settings, priorityClass: pulumi.Resource): void {
  const name = "node-exporter";
  const flags = renderFlags({
    "path.rootfs": "/host",
    "path.procfs": "/host/proc",
    "path.sysfs": "/host/sys",
    "collector.filesystem.mount-points-exclude": "^/(dev|proc|run|sys|var/lib/(containerd|kubelet)/.+)(/.*)?$",
  });
  // Only on the node's private address. Where there is none, only pods can reach it.
  const hostNetwork = !hasPublicNodes(settings);
  const own = hostNetwork ? [] : NETWORK_COLLECTORS.map((collector) => `--no-collector.${collector}`);
  addNodeAgent(scope, settings, {
    name,
    priority: EXPORTER_PRIORITY,
    dependsOn: [priorityClass],
    containers: [
      {
        name,
        image: imageFor("nodeExporter", settings),
        command: ["/bin/node_exporter", `--web.listen-address=[$(HOST_IP)]:${NODE_PORT}`, ...flags, ...own],
        env: [fromField("HOST_IP", hostNetwork ? "status.hostIP" : "status.podIP")],
        ports: [{ name: "metrics", containerPort: NODE_PORT }],
        ...probes({ port: "metrics", live: "/" }),
        resources: { requests: { cpu: "10m", memory: "32Mi" } },
        // Without propagation, its copy of the node's mounts would keep volumes from being detached.
        mounts: { "/host": hostPath("root", "/", { readOnly: true, propagation: "HostToContainer" }) },
      },
    ],
    spec: { hostPID: true, hostNetwork },
  });
  addService(scope, { name, selector: selectorOf(name), ports: { metrics: NODE_PORT }, spec: { clusterIP: "None" } });
}

export function addBlackboxExporter(scope: Component, settings: Settings, priorityClass: pulumi.Resource): void {
  const name = "blackbox-exporter";
  const [config, authorities] = ["/etc/blackbox-exporter", "/var/run/api-authorities"];
  // No token: the API's health paths need none, and the exporter would send it to any target that a caller names.
  const http = { fail_if_not_ssl: true, tls_config: { ca_file: `${authorities}/ca.crt` } };
  const modules = { http_kubernetes_service: { prober: "http", timeout: "5s", http } };
  addClusterService(scope, settings, {
    name,
    priority: EXPORTER_PRIORITY,
    dependsOn: [priorityClass],
    containers: [
      {
        name,
        image: imageFor("blackboxExporter", settings),
        command: ["/bin/blackbox_exporter", `--config.file=${config}/blackbox.yaml`],
        ports: [{ name: "probe", containerPort: BLACKBOX_PORT }],
        ...probes({ port: "probe", live: "/-/healthy" }),
        resources: { requests: { cpu: "10m", memory: "32Mi" } },
        mounts: {
          [config]: { configMap: scope.addConfigMap(`${name}-config`, { "blackbox.yaml": yaml({ modules }) }) },
          [authorities]: { volume: { name: "api-authorities", ...API_AUTHORITIES }, readOnly: true },
        },
      },
    ],
    rollout: { replicas: 1 },
  });
  addService(scope, { name, selector: selectorOf(name), ports: { probe: BLACKBOX_PORT } });
}
