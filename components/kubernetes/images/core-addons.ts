import { byMinor } from "../versions";
import type { ImageTable } from "./table";

/** Calico's kinds and permissions change with each minor: raise it together with addons/core/calico. */
const calico = (name: string) => `quay.io/calico/${name}:v3.31.7`;

export const CORE_ADDON_IMAGES = {
  calicoNode: calico("node"),
  calicoCNI: calico("cni"),
  calicoTypha: calico("typha"),
  calicoKubeControllers: calico("kube-controllers"),
  kubeProxy: (version) => `registry.k8s.io/kube-proxy:v${version}`,
  coreDNS: "registry.k8s.io/coredns/coredns:v1.14.7",
  nodeLocalDNS: "registry.k8s.io/dns/k8s-dns-node-cache:1.26.8",
  metricsServer: (version) =>
    `registry.k8s.io/metrics-server/metrics-server:${byMinor({ 30: "v0.7.2", 31: "v0.8.1" }, version)}`,
  nodeExporter: "quay.io/prometheus/node-exporter:v1.12.1",
  blackboxExporter: "quay.io/prometheus/blackbox-exporter:v0.28.0",
} satisfies ImageTable;
