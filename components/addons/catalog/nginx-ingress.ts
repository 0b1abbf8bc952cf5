import { z } from "zod";
import { fromField, renderFlags } from "../../kubernetes/flags";
import { READ } from "../../kubernetes/names";
import { type Container, CONTAINER_SECURITY, POD_SECURITY, probes, unlessEmpty } from "../../kubernetes/pod";
import { byMinor } from "../../kubernetes/versions";
import type { AddonScope } from "../optional/scope";
import { defineAddon, type Settings } from "./addon";
import { ignoredRanges, loadBalancerFields } from "./load-balancer";

export const INGRESS_CLASS = "nginx";

const NAMESPACE = "kube-system";
const NAME = "addons-nginx-ingress";
const CONTROLLER = `${NAME}-controller`;
const BACKEND = `${NAME}-default-backend`;
const LEASE = `${NAME}-leader`;
const CONTROLLER_CLASS = "k8s.io/ingress-nginx";
const SELECTOR = { app: "nginx-ingress", component: "controller" };

const fields = {
  ...loadBalancerFields,
  shootIsSeed: z
    .boolean()
    .default(false)
    .describe("This shoot is itself a seed: limit the controller to 500m and 1024Mi, not 2 CPUs and 800Mi."),
};

type Scope = AddonScope<"nginxIngress" | "nginxDefaultBackend">;

/** Flags, permissions and user are those of ingress-nginx controller-v1.15.1. */
export const nginxIngress = defineAddon({
  key: "nginxIngress",
  description: "Run ingress-nginx, which is retired. Its successor is `gateway`.",
  fields,
  namespace: NAMESPACE,
  images: {
    nginxIngress: (version) =>
      `registry.k8s.io/ingress-nginx/controller:${byMinor({ 30: "v1.14.5", 31: "v1.15.1" }, version)}`,
    nginxDefaultBackend: "registry.k8s.io/defaultbackend-amd64:1.5",
  },
  containers: ["nginx-ingress-controller", "nginx-ingress-default-backend"],
  retired: { product: "ingress-nginx", newestMinor: 35, successor: "gateway" },
  problems: (settings, cluster) => ignoredRanges("nginxIngress", settings, cluster),
  make(scope, settings) {
    // An AWS load balancer opens connections of its own, so only this protocol brings the client's address.
    const proxyProtocol = scope.context.cloud === "aws";
    addPermissions(scope);
    addDefaultBackend(scope);
    addLoadBalancer(scope, settings, proxyProtocol);
    // The controller watches it, so no checksum has to roll the pods.
    scope.addConfigMap(CONTROLLER, { "use-proxy-protocol": String(proxyProtocol) });
    scope.add(scope.k8s.networking.v1.IngressClass, {
      metadata: { name: INGRESS_CLASS, annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } },
      spec: { controller: CONTROLLER_CLASS },
    });
    scope.addWorkload("Deployment", CONTROLLER, {
      labels: SELECTOR,
      containers: [controller(scope, settings)],
      spec: {
        serviceAccountName: NAME,
        securityContext: { ...POD_SECURITY, runAsUser: 101, runAsGroup: 82, fsGroup: 82 },
        terminationGracePeriodSeconds: 300,
      },
    });
  },
});

function controller(scope: Scope, { shootIsSeed }: Settings<typeof fields>): Container {
  const flags = {
    "publish-service": `${NAMESPACE}/${CONTROLLER}`,
    "default-backend-service": `${NAMESPACE}/${BACKEND}`,
    configmap: `${NAMESPACE}/${CONTROLLER}`,
    "election-id": LEASE,
    "controller-class": CONTROLLER_CLASS,
    "ingress-class": INGRESS_CLASS,
  };
  const limits = shootIsSeed ? { cpu: "500m", memory: "1Gi" } : { cpu: "2", memory: "800Mi" };
  return {
    name: "nginx-ingress-controller",
    image: scope.image("nginxIngress"),
    args: ["/nginx-ingress-controller", ...renderFlags(flags)],
    env: [fromField("POD_NAME", "metadata.name"), fromField("POD_NAMESPACE", "metadata.namespace")],
    ports: [
      { name: "http", containerPort: 80 },
      { name: "https", containerPort: 443 },
      { name: "health", containerPort: 10254 },
    ],
    ...probes({ port: "health", live: "/healthz" }),
    lifecycle: { preStop: { exec: { command: ["/wait-shutdown"] } } },
    resources: { requests: { cpu: "100m", memory: "100Mi" }, limits },
    // It writes its configuration beside the templates in its image.
    securityContext: {
      ...CONTAINER_SECURITY,
      readOnlyRootFilesystem: false,
      capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] },
    },
  };
}

function addLoadBalancer(scope: Scope, settings: Settings<typeof fields>, proxyProtocol: boolean): void {
  const { loadBalancerSourceRanges, serviceAnnotations } = settings;
  const protocol = proxyProtocol ? { "service.beta.kubernetes.io/aws-load-balancer-proxy-protocol": "*" } : undefined;
  scope.addService({
    name: CONTROLLER,
    selector: SELECTOR,
    ports: { http: 80, https: 443 },
    annotations: { ...protocol, ...serviceAnnotations },
    spec: {
      type: "LoadBalancer",
      externalTrafficPolicy: proxyProtocol ? "Cluster" : "Local",
      loadBalancerSourceRanges: unlessEmpty(loadBalancerSourceRanges),
    },
  });
}

function addDefaultBackend(scope: Scope): void {
  const selector = { ...SELECTOR, component: "default-backend" };
  scope.addService({ name: BACKEND, selector, ports: { http: 80 } });
  scope.addWorkload("Deployment", BACKEND, {
    labels: selector,
    containers: [
      {
        name: "nginx-ingress-default-backend",
        image: scope.image("nginxDefaultBackend"),
        ports: [{ name: "http", containerPort: 8080 }],
        ...probes({ port: "http", live: "/healthz" }),
        resources: { requests: { cpu: "10m", memory: "20Mi" } },
      },
    ],
    // The pinned image is built for one architecture.
    spec: { nodeSelector: scope.context.images?.nginxDefaultBackend ? undefined : { "kubernetes.io/arch": "amd64" } },
  });
}

function addPermissions(scope: Scope): void {
  scope.addAccount(NAME);
  scope.grant(NAME, "cluster-wide", [
    ["", ["configmaps", "endpoints", "namespaces", "pods", "secrets"], ["list", "watch"]],
    ["", ["nodes", "services"], READ],
    ["", ["events"], ["create", "patch"]],
    ["coordination.k8s.io", ["leases"], ["list", "watch"]],
    ["discovery.k8s.io", ["endpointslices"], READ],
    ["networking.k8s.io", ["ingresses", "ingressclasses"], READ],
    ["networking.k8s.io", ["ingresses/status"], ["update"]],
  ]);
  scope.grant(NAME, "in its namespace", [
    ["", ["configmaps", "endpoints", "namespaces", "pods", "secrets"], ["get"]],
    ["coordination.k8s.io", ["leases"], ["get", "update"], [LEASE]],
  ]);
  // Made here so that it goes with the addon, and so that the controller need not create leases in kube-system.
  scope.add(scope.k8s.coordination.v1.Lease, { metadata: { name: LEASE, namespace: NAMESPACE } });
}
