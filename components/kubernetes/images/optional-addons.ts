import { byMinor } from "../versions";
import type { ImageTable } from "./table";

/** Each of these is also the version of the product's chart. */
export const CERT_MANAGER_VERSION = "v1.21.1";
export const ENVOY_GATEWAY_VERSION = "v1.9.0";
export const HEADLAMP_VERSION = "0.45.0";

const certManager = (part: string): string => `quay.io/jetstack/cert-manager-${part}:${CERT_MANAGER_VERSION}`;

export const OPTIONAL_ADDON_IMAGES = {
  nginxIngress: (version) =>
    `registry.k8s.io/ingress-nginx/controller:${byMinor({ 30: "v1.14.5", 31: "v1.15.1" }, version)}`,
  nginxDefaultBackend: "registry.k8s.io/defaultbackend-amd64:1.5",
  kubernetesDashboard: "docker.io/kubernetesui/dashboard:v2.7.0",
  kube2iam: "docker.io/jtblin/kube2iam:0.15.0",
  headlamp: `ghcr.io/headlamp-k8s/headlamp:v${HEADLAMP_VERSION}`,
  certManagerController: certManager("controller"),
  certManagerWebhook: certManager("webhook"),
  certManagerCAInjector: certManager("cainjector"),
  certManagerACMESolver: certManager("acmesolver"),
  envoyGateway: `docker.io/envoyproxy/gateway:${ENVOY_GATEWAY_VERSION}`,
  // The two that this release of Envoy Gateway starts by default.
  envoyProxy: "docker.io/envoyproxy/envoy:distroless-v1.39.0",
  envoyRateLimit: "docker.io/envoyproxy/ratelimit:17b1956c",
} satisfies ImageTable;
