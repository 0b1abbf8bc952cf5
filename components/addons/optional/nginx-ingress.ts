import * as k8s from "@pulumi/kubernetes";
import { renderFlags } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import { READ } from "../../kubernetes/names";
import { type Container, CONTAINER_SECURITY, POD_SECURITY, probes, unlessEmpty } from "../../kubernetes/pod";
import { type Component, NO_WAIT } from "../../runtime/component";
import { grant, rule } from "../../runtime/rbac";
import { addService } from "../../runtime/workload";
import { type AddonContext, NAMESPACE } from "./context";
import { addAccount, addAddonDeployment, asAccount, fromField } from "./workloads";

export const INGRESS_CLASS = "nginx";

const NAME = "addons-nginx-ingress";
const CONTROLLER = `${NAME}-controller`;
const BACKEND = `${NAME}-default-backend`;
const LEASE = `${NAME}-leader`;
const CONTROLLER_CLASS = "k8s.io/ingress-nginx";
const SELECTOR = { app: "nginx-ingress", component: "controller" };

/** Flags, permissions and user are those of ingress-nginx controller-v1.15.1. */
export function addNginxIngress(context: AddonContext): void {
  const scope = context.component("NginxIngress");
  // An AWS load balancer opens connections of its own, so only this protocol brings the client's address.
  const proxyProtocol = context.cloud === "aws";
  addPermissions(scope);
  addDefaultBackend(scope, context);
  addLoadBalancer(scope, context, proxyProtocol);
  // The controller watches it, so no checksum has to roll the pods.
  scope.addConfigMap(CONTROLLER, { "use-proxy-protocol": String(proxyProtocol) });
  scope.add(k8s.networking.v1.IngressClass, {
    metadata: { name: INGRESS_CLASS, annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } },
    spec: { controller: CONTROLLER_CLASS },
  });
  addAddonDeployment(scope, context, CONTROLLER, {
    labels: SELECTOR,
    containers: [controller(context)],
    spec: {
      ...asAccount(NAME),
      securityContext: { ...POD_SECURITY, runAsUser: 101, runAsGroup: 82, fsGroup: 82 },
      terminationGracePeriodSeconds: 300,
    },
  });
}

function controller(context: AddonContext): Container {
  const flags = {
    "publish-service": `${NAMESPACE}/${CONTROLLER}`,
    "default-backend-service": `${NAMESPACE}/${BACKEND}`,
    configmap: `${NAMESPACE}/${CONTROLLER}`,
    "election-id": LEASE,
    "controller-class": CONTROLLER_CLASS,
    "ingress-class": INGRESS_CLASS,
  };
  const limits = context.addons.nginxIngress.shootIsSeed
    ? { cpu: "500m", memory: "1Gi" }
    : { cpu: "2", memory: "800Mi" };
  return {
    name: "nginx-ingress-controller",
    image: imageFor("nginxIngress", context),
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

function addLoadBalancer(scope: Component, context: AddonContext, proxyProtocol: boolean): void {
  const { loadBalancerSourceRanges, serviceAnnotations } = context.addons.nginxIngress;
  const protocol = proxyProtocol ? { "service.beta.kubernetes.io/aws-load-balancer-proxy-protocol": "*" } : undefined;
  scope.add(k8s.core.v1.Service, {
    metadata: {
      name: CONTROLLER,
      namespace: NAMESPACE,
      labels: SELECTOR,
      annotations: { ...NO_WAIT, ...protocol, ...serviceAnnotations },
    },
    spec: {
      type: "LoadBalancer",
      selector: SELECTOR,
      ports: Object.entries({ http: 80, https: 443 }).map(([name, port]) => ({
        name,
        port,
        targetPort: name,
        protocol: "TCP",
      })),
      externalTrafficPolicy: proxyProtocol ? "Cluster" : "Local",
      loadBalancerSourceRanges: unlessEmpty(loadBalancerSourceRanges),
    },
  });
}

function addDefaultBackend(scope: Component, context: AddonContext): void {
  const selector = { ...SELECTOR, component: "default-backend" };
  addService(scope, { name: BACKEND, selector, ports: { http: 80 } });
  addAddonDeployment(scope, context, BACKEND, {
    labels: selector,
    containers: [
      {
        name: "nginx-ingress-default-backend",
        image: imageFor("nginxDefaultBackend", context),
        ports: [{ name: "http", containerPort: 8080 }],
        ...probes({ port: "http", live: "/healthz" }),
        resources: { requests: { cpu: "10m", memory: "20Mi" } },
      },
    ],
    // The pinned image is built for one architecture.
    spec: { nodeSelector: context.images?.nginxDefaultBackend ? undefined : { "kubernetes.io/arch": "amd64" } },
  });
}

function addPermissions(scope: Component): void {
  const subjects = [addAccount(scope, NAME)];
  grant(scope, { name: NAME, subjects }, [
    rule("", ["configmaps", "endpoints", "namespaces", "pods", "secrets"], ["list", "watch"]),
    rule("", ["nodes", "services"], READ),
    rule("", ["events"], ["create", "patch"]),
    rule("coordination.k8s.io", ["leases"], ["list", "watch"]),
    rule("discovery.k8s.io", ["endpointslices"], READ),
    rule("networking.k8s.io", ["ingresses", "ingressclasses"], READ),
    rule("networking.k8s.io", ["ingresses/status"], ["update"]),
  ]);
  grant(scope, { name: NAME, namespace: NAMESPACE, subjects }, [
    rule("", ["configmaps", "endpoints", "namespaces", "pods", "secrets"], ["get"]),
    rule("coordination.k8s.io", ["leases"], ["get", "update"], [LEASE]),
  ]);
  // Made here so that it goes with the addon, and so that the controller need not create leases in kube-system.
  scope.add(k8s.coordination.v1.Lease, { metadata: { name: LEASE, namespace: NAMESPACE } });
}
