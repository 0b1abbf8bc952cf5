import { byMinor, minorOf } from "../versions";
import type { ImageTable } from "./table";

const KONNECTIVITY = {
  30: "v0.30.3",
  31: "v0.31.2",
  32: "v0.32.1",
  33: "v0.33.1",
  34: "v0.34.0",
  36: "v0.35.0",
  37: "v0.36.0",
};

const release = (name: string) => (version: string) => `registry.k8s.io/${name}:v${version}`;

export const CONTROL_PLANE_IMAGES = {
  // Only some releases also get the tag that kubeadm uses, such as 3.6.5-0, and this one is not known to.
  etcd: "registry.k8s.io/etcd:v3.6.12",
  kubeAPIServer: release("kube-apiserver"),
  kubeControllerManager: (version) => release(minorOf(version) < 17 ? "hyperkube" : "kube-controller-manager")(version),
  kubeScheduler: release("kube-scheduler"),
  kubectl: release("kubectl"),
  konnectivityServer: (version) => `registry.k8s.io/kas-network-proxy/proxy-server:${byMinor(KONNECTIVITY, version)}`,
  konnectivityAgent: (version) => `registry.k8s.io/kas-network-proxy/proxy-agent:${byMinor(KONNECTIVITY, version)}`,
  // The router, its gate beside a shared API server, and the node proxy.
  haproxy: "docker.io/library/haproxy:3.2.9-alpine",
  pause: "registry.k8s.io/pause:3.10",
  // The static build: its binary is copied into images that have no libraries.
  busybox: "docker.io/library/busybox:1.37.0-musl",
  rclone: "docker.io/rclone/rclone:1.73.3",
  // Runs the backup agent. Unlike the Debian builds, the small Alpine one has the public CAs, which rclone needs.
  node: "docker.io/library/node:24.11.1-alpine",
} satisfies ImageTable;
