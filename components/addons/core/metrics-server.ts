import * as k8s from "@pulumi/kubernetes";
import { renderFlags, TLS_CIPHER_SUITES } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import { READ, serviceNames } from "../../kubernetes/names";
import { type Container, type Content, probes } from "../../kubernetes/pod";
import type { Pki } from "../../pki/pki";
import { base64, type Component } from "../../runtime/component";
import { bindRole, grant, rule, serviceAccount } from "../../runtime/rbac";
import { addService } from "../../runtime/workload";
import type { Settings } from "./settings";
import { addAccount, addClusterService, selectorOf } from "./workloads";

const NAME = "metrics-server";
const GROUP = "metrics.k8s.io";
const KEYS = "/srv/metrics-server";
const PORT = 8443;

export function addMetricsServer(scope: Component, settings: Settings, pki: Pki): void {
  addPermissions(scope);
  const hosts = serviceNames(NAME, scope.namespace, settings.clusterDomain);
  const { certificate, privateKey } = pki.issue(NAME, { authority: NAME, commonName: NAME, usages: ["server"], hosts });
  const secret = scope.addSecret(NAME, {
    "tls.crt": certificate,
    "tls.key": privateKey,
    ...(settings.kubeletAuthorities !== undefined && { "kubelet-ca.crt": settings.kubeletAuthorities }),
  });
  addClusterService(scope, settings, {
    name: NAME,
    priority: "system-cluster-critical",
    account: addAccount(scope, NAME),
    containers: [server(settings, secret)],
    rollout: { replicas: 1, strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } },
  });
  const service = addService(scope, { name: NAME, selector: selectorOf(NAME), ports: { https: 443 } });
  scope.add(
    k8s.apiregistration.v1.APIService,
    {
      metadata: { name: `v1beta1.${GROUP}` },
      spec: {
        group: GROUP,
        version: "v1beta1",
        groupPriorityMinimum: 100,
        versionPriority: 100,
        service: { name: NAME, namespace: scope.namespace, port: 443 },
        caBundle: pki.bundle(NAME).apply(base64),
      },
    },
    { dependsOn: service },
  );
}

function addPermissions(scope: Component): void {
  const subjects = [serviceAccount(NAME)];
  grant(scope, { name: `system:${NAME}`, subjects }, [
    rule("", ["nodes/metrics"], ["get"]),
    rule("", ["nodes", "pods"], READ),
  ]);
  bindRole(
    scope,
    { name: `${NAME}:system:auth-delegator`, subjects },
    { kind: "ClusterRole", name: "system:auth-delegator" },
  );
  const reader = { name: `${NAME}-auth-reader`, namespace: scope.namespace, subjects };
  bindRole(scope, reader, { kind: "Role", name: "extension-apiserver-authentication-reader" });
  // Whoever may view pods may see what they use. The `edit` and `admin` roles include `view`.
  scope.add(k8s.rbac.v1.ClusterRole, {
    metadata: {
      name: "system:aggregated-metrics-reader",
      labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" },
    },
    rules: [rule(GROUP, ["nodes", "pods"], READ)],
  });
}

function server(settings: Settings, secret: Content): Container {
  const verify = settings.kubeletAuthorities !== undefined;
  return {
    name: NAME,
    image: imageFor("metricsServer", settings),
    command: [
      "/metrics-server",
      ...renderFlags({
        "secure-port": PORT,
        "tls-cert-file": `${KEYS}/tls.crt`,
        "tls-private-key-file": `${KEYS}/tls.key`,
        "tls-cipher-suites": TLS_CIPHER_SUITES.join(","),
        ...(verify ? { "kubelet-certificate-authority": `${KEYS}/kubelet-ca.crt` } : { "kubelet-insecure-tls": true }),
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "kubelet-use-node-status-port": true,
        "metric-resolution": "15s",
        profiling: false,
      }),
    ],
    ports: [{ name: "https", containerPort: PORT }],
    ...probes({ port: "https", scheme: "HTTPS", live: "/livez", ready: "/readyz" }),
    resources: { requests: { cpu: "50m", memory: "100Mi" } },
    mounts: { [KEYS]: { secret } },
  };
}
