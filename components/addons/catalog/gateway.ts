import { unlessEmpty } from "../../kubernetes/pod";
import { minorOf } from "../../kubernetes/versions";
import { SAFE_TO_EVICT } from "../eviction";
import type { AddonScope } from "../optional/scope";
import { defineAddon, type Settings } from "./addon";
import { ignoredRanges, loadBalancerFields } from "./load-balancer";

const VERSION = "v1.9.0";
/** The oldest that its makers test. */
const OLDEST_MINOR = 33;
const NAMESPACE = "envoy-gateway-system";
const CLASS = "envoy";
const CERTIFICATE_JOB = "envoy-gateway-certgen";

/** The Gateway that listens on port 80 for routes of every namespace, ACME challenges among them. */
export const HTTP_GATEWAY = { name: "http", namespace: NAMESPACE };

const images = {
  envoyGateway: `docker.io/envoyproxy/gateway:${VERSION}`,
  // The two that this release of Envoy Gateway starts by default.
  envoyProxy: "docker.io/envoyproxy/envoy:distroless-v1.39.0",
  envoyRateLimit: "docker.io/envoyproxy/ratelimit:17b1956c",
};

type Image = keyof typeof images;

/** Values and the certificate Job are those of charts/gateway-helm at v1.9.0. */
export const gateway = defineAddon({
  key: "gateway",
  description: "Run Envoy Gateway, a Gateway API controller.",
  fields: loadBalancerFields,
  namespace: NAMESPACE,
  images,
  containers: ["envoy", "envoy-gateway", CERTIFICATE_JOB],
  *problems(settings, cluster) {
    const message = `Envoy Gateway needs Kubernetes 1.${OLDEST_MINOR}, and the shoot has ${cluster.version}; upgrade it, or use addons.nginxIngress until then`;
    if (minorOf(cluster.version) < OLDEST_MINOR) yield { path: "gateway.enabled", message, reads: ["version"] };
    yield* ignoredRanges("gateway", settings, cluster);
  },
  chart: {
    release: "envoy-gateway",
    repository: "oci://docker.io/envoyproxy",
    chart: "gateway-helm",
    version: VERSION,
  },
  values(scope) {
    const { context } = scope;
    // The chart takes the first part of a reference for its registry and needs a tag, so both are spelled out.
    const image = (name: Image) => {
      const { repository, tag } = scope.imageParts(name);
      return { image: `${repository}:${tag}` };
    };
    return {
      global: {
        imagePullSecrets: scope.pullSecrets,
        images: {
          envoyGateway: image("envoyGateway"),
          envoyProxy: image("envoyProxy"),
          ratelimit: image("envoyRateLimit"),
        },
      },
      deployment: {
        priorityClassName: context.priorityClassName,
        // The chart gives it an emptyDir for Wasm modules.
        pod: { annotations: { ...context.podAnnotations, ...SAFE_TO_EVICT } },
        envoyGateway: { resources: context.resources?.["envoy-gateway"] },
      },
      kubernetesClusterDomain: context.clusterDomain,
      // Its webhook is made by a hook, and serves only zone-aware routing.
      topologyInjector: { enabled: false },
    };
  },
  make(scope, settings) {
    addCertificateJob(scope);
    addClass(scope, settings);
  },
});

/** Does the work of the chart's pre-install hook, which Helm would wait for. The controller's pod waits for its Secret. */
function addCertificateJob(scope: AddonScope<Image>): void {
  scope.addAccount(CERTIFICATE_JOB);
  scope.grant(CERTIFICATE_JOB, "in its namespace", [["", ["secrets"], ["get", "create"]]]);
  scope.addPatientJob({
    name: CERTIFICATE_JOB,
    image: scope.image("envoyGateway"),
    command: ["envoy-gateway", "certgen", "--disable-topology-injector"],
    env: [
      { name: "ENVOY_GATEWAY_NAMESPACE", value: NAMESPACE },
      { name: "KUBERNETES_CLUSTER_DOMAIN", value: scope.context.clusterDomain },
    ],
  });
}

function addClass(scope: AddonScope<Image>, settings: Settings<typeof loadBalancerFields>): void {
  const { priorityClassName, resources } = scope.context;
  const envoyService = {
    type: "LoadBalancer",
    loadBalancerSourceRanges: unlessEmpty(settings.loadBalancerSourceRanges),
    annotations: settings.serviceAnnotations,
  };
  // These replace the chart's defaults for proxies, so the image is given again.
  const envoyDeployment = {
    pod: { priorityClassName, imagePullSecrets: unlessEmpty(scope.pullSecrets) },
    container: { image: scope.image("envoyProxy"), resources: resources?.envoy },
  };
  scope.addInOrder(
    {
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind: "EnvoyProxy",
      metadata: { name: CLASS, namespace: NAMESPACE },
      // One address for all Gateways, so that a challenge for any of their hosts arrives at the one on port 80.
      spec: { mergeGateways: true, provider: { type: "Kubernetes", kubernetes: { envoyService, envoyDeployment } } },
    },
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "GatewayClass",
      metadata: { name: CLASS },
      spec: {
        controllerName: "gateway.envoyproxy.io/gatewayclass-controller",
        parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: CLASS, namespace: NAMESPACE },
      },
    },
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "Gateway",
      metadata: HTTP_GATEWAY,
      spec: {
        gatewayClassName: CLASS,
        listeners: [{ name: "http", protocol: "HTTP", port: 80, allowedRoutes: { namespaces: { from: "All" } } }],
      },
    },
  );
}
