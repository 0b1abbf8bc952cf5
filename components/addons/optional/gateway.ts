import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { imageFor, type ImageName } from "../../kubernetes/images";
import { ENVOY_GATEWAY_VERSION } from "../../kubernetes/images/optional-addons";
import { unlessEmpty } from "../../kubernetes/pod";
import { type Component, NO_WAIT } from "../../runtime/component";
import { grant, rule } from "../../runtime/rbac";
import { RELEASE_NAMES } from "../../spec/optional-addons";
import { SAFE_TO_EVICT } from "../eviction";
import { addChart, imageParts } from "../helm";
import { type AddonContext, pullSecretsOf } from "./context";
import { addAccount, addPatientJob } from "./workloads";

const NAMESPACE = "envoy-gateway-system";
const CLASS = "envoy";
const CERTIFICATE_JOB = "envoy-gateway-certgen";
const CHART = { repository: "oci://docker.io/envoyproxy", chart: "gateway-helm", version: ENVOY_GATEWAY_VERSION };

/** The Gateway that listens on port 80 for routes of every namespace, ACME challenges among them. */
export const HTTP_GATEWAY = { name: "http", namespace: NAMESPACE };

/** Values and the certificate Job are those of charts/gateway-helm at v1.9.0. */
export function addGateway(context: AddonContext): pulumi.Resource {
  const scope = context.component("Gateway", NAMESPACE);
  // The chart takes the first part of a reference for its registry and needs a tag, so both are spelled out.
  const image = (name: ImageName) => {
    const { repository, tag } = imageParts(imageFor(name, context));
    return { image: `${repository}:${tag}` };
  };
  const chart = addChart(scope, {
    name: RELEASE_NAMES.gateway,
    createNamespace: true,
    source: CHART,
    mirror: context.addons.chartRepository,
    values: {
      global: {
        imagePullSecrets: pullSecretsOf(context),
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
    },
  });
  addCertificateJob(scope, context, { dependsOn: [chart] });
  addClass(scope, context, chart);
  return chart;
}

/** Does the work of the chart's pre-install hook, which Helm would wait for. The controller's pod waits for its Secret. */
function addCertificateJob(scope: Component, context: AddonContext, opts: pulumi.CustomResourceOptions): void {
  const subjects = [addAccount(scope, CERTIFICATE_JOB, opts)];
  grant(
    scope,
    { name: CERTIFICATE_JOB, namespace: NAMESPACE, subjects },
    [rule("", ["secrets"], ["get", "create"])],
    opts,
  );
  addPatientJob(
    scope,
    context,
    {
      name: CERTIFICATE_JOB,
      image: imageFor("envoyGateway", context),
      command: ["envoy-gateway", "certgen", "--disable-topology-injector"],
      env: [
        { name: "ENVOY_GATEWAY_NAMESPACE", value: NAMESPACE },
        { name: "KUBERNETES_CLUSTER_DOMAIN", value: context.clusterDomain },
      ],
    },
    opts,
  );
}

function addClass(scope: Component, context: AddonContext, chart: pulumi.Resource): void {
  const { loadBalancerSourceRanges, serviceAnnotations } = context.addons.gateway;
  const proxy = scope.add(
    k8s.apiextensions.CustomResource,
    {
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind: "EnvoyProxy",
      metadata: { name: CLASS, namespace: NAMESPACE, annotations: NO_WAIT },
      spec: {
        // One address for all Gateways, so that a challenge for any of their hosts arrives at the one on port 80.
        mergeGateways: true,
        provider: {
          type: "Kubernetes",
          kubernetes: {
            envoyService: {
              type: "LoadBalancer",
              loadBalancerSourceRanges: unlessEmpty(loadBalancerSourceRanges),
              annotations: serviceAnnotations,
            },
            // These replace the chart's defaults for proxies, so the image is given again.
            envoyDeployment: {
              pod: {
                priorityClassName: context.priorityClassName,
                imagePullSecrets: unlessEmpty(pullSecretsOf(context)),
              },
              container: { image: imageFor("envoyProxy", context), resources: context.resources?.envoy },
            },
          },
        },
      },
    },
    { dependsOn: [chart] },
  );
  const gatewayClass = scope.add(
    k8s.apiextensions.CustomResource,
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "GatewayClass",
      metadata: { name: CLASS, annotations: NO_WAIT },
      spec: {
        controllerName: "gateway.envoyproxy.io/gatewayclass-controller",
        parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: CLASS, namespace: NAMESPACE },
      },
    },
    { dependsOn: [proxy] },
  );
  scope.add(
    k8s.apiextensions.CustomResource,
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "Gateway",
      metadata: { ...HTTP_GATEWAY, annotations: NO_WAIT },
      spec: {
        gatewayClassName: CLASS,
        listeners: [{ name: "http", protocol: "HTTP", port: 80, allowedRoutes: { namespaces: { from: "All" } } }],
      },
    },
    { dependsOn: [gatewayClass] },
  );
}
