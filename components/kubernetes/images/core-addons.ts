import { byMinor } from "../versions";
import type { ImageTable } from "./table";

export const CORE_ADDON_IMAGES = {
  kubeProxy: (version) => `registry.k8s.io/kube-proxy:v${version}`,
  coreDNS: "registry.k8s.io/coredns/coredns:v1.14.7",
  metricsServer: (version) =>
    `registry.k8s.io/metrics-server/metrics-server:${byMinor({ 30: "v0.7.2", 31: "v0.8.1" }, version)}`,
  nodeExporter: "quay.io/prometheus/node-exporter:v1.12.1",
  blackboxExporter: "quay.io/prometheus/blackbox-exporter:v0.28.0",
} satisfies ImageTable;
