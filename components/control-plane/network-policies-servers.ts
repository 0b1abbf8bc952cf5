/** The way from a control plane to a server whose URL is in the config. */
import type { V1Service, V1ServicePort } from "@kubernetes/client-node";
import { hostOf, BITS, contains, familyOf, rangeOf } from "../kubernetes/addresses";
import { type EgressRule, inNamespace, NEVER_OPEN, type Peer } from "./network-policies-ranges";

const SERVICE_NAME = /^(?:[^.]+\.)?([^.]+)\.([^.]+)\.svc(?:\.cluster\.local)?\.?$/;

export function targetOf(url: string): { host: string; port: number } {
  const { hostname, port, protocol } = new URL(url);
  return { host: hostOf({ hostname }), port: Number(port || (protocol === "http:" ? 80 : 443)) };
}

/** Whether only DNS could tell where the URL leads. */
export function hasOutsideName(url: string, services: readonly V1Service[]): boolean {
  const { host } = targetOf(url);
  return !familyOf(host) && !SERVICE_NAME.test(host) && !serviceAt(url, services);
}

/**
 * Opens a server that the config names, even inside the seed's own ranges. A policy cannot name a host, so any name
 * but a Service's opens the URL's port on `otherwise`.
 */
export function toServer(url: string, otherwise: readonly Peer[] = []): EgressRule[] {
  const { host, port } = targetOf(url);
  const namespace = SERVICE_NAME.exec(host)?.[2];
  // Policies see the pod's port, which the Service's does not tell.
  if (namespace) return [{ to: [inNamespace(namespace)] }];
  const family = familyOf(host);
  if (family && NEVER_OPEN.some((cidr) => contains(rangeOf(cidr), host))) return [];
  const to = family ? [{ ipBlock: { cidr: `${host}/${BITS[family]}` } }] : [...otherwise];
  // A rule with no peers would allow every destination.
  return to.length > 0 ? [{ to, ports: [{ protocol: "TCP", port }] }] : [];
}

export function addressesOf({ spec, status }: V1Service): string[] {
  const balancers = (status?.loadBalancer?.ingress ?? []).flatMap(({ ip }) => ip ?? []);
  return [...(spec?.clusterIPs ?? []), ...(spec?.externalIPs ?? []), ...balancers];
}

/** The seed's Service that a URL leads to, by its name, one of its addresses or its node port. */
function serviceAt(url: string, services: readonly V1Service[]): [V1Service, V1ServicePort | undefined] | undefined {
  const { host, port } = targetOf(url);
  const name = SERVICE_NAME.exec(host)?.slice(1).join(".") ?? host;
  for (const service of services.filter(({ spec }) => spec?.selector)) {
    const { metadata, spec } = service;
    const served = spec?.ports?.find((one) => one.port === port);
    if (name === `${metadata?.name}.${metadata?.namespace}`) return [service, served];
    if (served && addressesOf(service).includes(host)) return [service, served];
    const onNodes = spec?.ports?.find(({ nodePort }) => nodePort === port);
    if (onNodes && familyOf(host)) return [service, onNodes];
  }
  return undefined;
}

/** Opens the pods behind the seed's Service at a URL, and their port. Those, and not the Service, are what a policy sees. */
export function toService(url: string, services: readonly V1Service[]): EgressRule[] {
  const [{ metadata, spec } = {}, served] = serviceAt(url, services) ?? [];
  if (!metadata?.namespace) return [];
  // A headless Service's name leads straight to its pods.
  const port = (spec?.clusterIP !== "None" && served?.targetPort) || targetOf(url).port;
  const pods = { ...inNamespace(metadata.namespace), podSelector: { matchLabels: spec?.selector } };
  return [{ to: [pods], ports: [{ protocol: "TCP", port }] }];
}

/** Like `toServer`, but of a Service that exists it opens only the pods, and not their whole namespace. */
export function toServerAlone(url: string, services: readonly V1Service[], otherwise: readonly Peer[]): EgressRule[] {
  const pods = toService(url, services);
  return pods.length > 0 && !familyOf(targetOf(url).host) ? pods : [...pods, ...toServer(url, otherwise)];
}

/**
 * The labels of ingress controllers' pods, and the ports on which they take a Service's 80 and 443. Only those are opened:
 * on ingress-nginx, 8443 is an admission webhook, which a shoot's users must not be able to call.
 */
const INGRESS_CONTROLLERS = [
  { key: "app.kubernetes.io/name", values: ["ingress-nginx", "rke2-ingress-nginx"], http: [80], https: [443] },
  { key: "app.kubernetes.io/name", values: ["traefik", "rke2-traefik"], http: [8000], https: [8443] },
  { key: "app.kubernetes.io/name", values: ["envoy"], http: [10080], https: [10443] },
  { key: "istio", values: ["ingressgateway", "ingress"], http: [80, 8080], https: [443, 8443] },
];

/**
 * A server's name may lead to the seed's own load balancer. The node then sends the connection straight to an ingress
 * controller's pod, and that pod is what a policy sees.
 */
export function toIngressControllers(urls: readonly string[]): EgressRule[] {
  const outside = urls.map((url) => new URL(url)).filter(({ hostname }) => !SERVICE_NAME.test(hostname));
  if (outside.length === 0) return [];
  const schemes = [...new Set(outside.map(({ protocol }) => (protocol === "http:" ? "http" : "https")))];
  return INGRESS_CONTROLLERS.map(({ key, values, ...ports }) => ({
    to: [{ namespaceSelector: {}, podSelector: { matchExpressions: [{ key, operator: "In", values }] } }],
    ports: schemes.flatMap((scheme) => ports[scheme]).map((port) => ({ protocol: "TCP", port })),
  }));
}
