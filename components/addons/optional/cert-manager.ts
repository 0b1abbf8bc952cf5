import type * as pulumi from "@pulumi/pulumi";
import { imageFor, type ImageName } from "../../kubernetes/images";
import { CERT_MANAGER_VERSION } from "../../kubernetes/images/optional-addons";
import { ISSUER_NAME, RELEASE_NAMES, solverOf } from "../../spec/optional-addons";
import type { OptionalAddonsSpec } from "../../spec/optional-addons-fields";
import type { Manifest } from "../../spec/optional-addons-own";
import { addChart, imageParts } from "../helm";
import { type AddonContext, pullSecretsOf } from "./context";
import { HTTP_GATEWAY } from "./gateway";
import { INGRESS_CLASS } from "./nginx-ingress";

const NAMESPACE = "cert-manager";
const CHART = { repository: "https://charts.jetstack.io", chart: "cert-manager", version: CERT_MANAGER_VERSION };

/** Values are those of deploy/charts/cert-manager at v1.21.1. `after` is the chart that brings the Gateway API, if any. */
export function addCertManager(context: AddonContext, after: pulumi.Resource[]): pulumi.Resource {
  const image = (name: ImageName) => {
    const { repository, tag } = imageParts(imageFor(name, context));
    return { repository, tag };
  };
  const pod = (name: ImageName, container: string) => ({
    image: image(name),
    podAnnotations: context.podAnnotations,
    resources: context.resources?.[`cert-manager-${container}`] ?? { requests: { cpu: "10m", memory: "64Mi" } },
  });
  return addChart(
    context.component("CertManager", NAMESPACE),
    {
      name: RELEASE_NAMES.certManager,
      createNamespace: true,
      source: CHART,
      mirror: context.addons.chartRepository,
      values: {
        global: {
          priorityClassName: context.priorityClassName,
          imagePullSecrets: pullSecretsOf(context),
          leaderElection: { namespace: NAMESPACE },
        },
        // Deleting the CRDs would delete every Certificate with them.
        crds: { enabled: true, keep: true },
        // It waits for the webhook, which a shoot with no nodes cannot start.
        startupapicheck: { enabled: false },
        // A flag, since a change of the chart's config file restarts nothing. Without the API's CRDs it would stop the controller.
        extraArgs: context.addons.gateway.enabled ? ["--enable-gateway-api=true"] : [],
        ...pod("certManagerController", "controller"),
        webhook: pod("certManagerWebhook", "webhook"),
        cainjector: pod("certManagerCAInjector", "cainjector"),
        acmesolver: { image: image("certManagerACMESolver") },
      },
    },
    { dependsOn: after },
  );
}

/** The ClusterIssuer that an e-mail address asks for, if there is one. */
export function issuersOf(addons: OptionalAddonsSpec): Manifest[] {
  const { enabled, email, staging, ingressClass } = addons.certManager;
  if (!enabled || !email) return [];
  const ingressClassName = ingressClass ?? (addons.nginxIngress.enabled ? INGRESS_CLASS : undefined);
  const http01 =
    solverOf(addons) === "gateway"
      ? { gatewayHTTPRoute: { parentRefs: [{ kind: "Gateway", ...HTTP_GATEWAY }] } }
      : { ingress: { ingressClassName } };
  const suffix = staging ? "-staging" : "";
  return [
    {
      apiVersion: "cert-manager.io/v1",
      kind: "ClusterIssuer",
      metadata: { name: ISSUER_NAME },
      spec: {
        acme: {
          email,
          server: `https://acme${suffix}-v02.api.letsencrypt.org/directory`,
          privateKeySecretRef: { name: `${ISSUER_NAME}${suffix}-account` },
          solvers: [{ http01 }],
        },
      },
    },
  ];
}
