import { featureGatesValue, type Flags, renderFlags, TLS_CIPHER_SUITES } from "../../kubernetes/flags";
import { secondsOf } from "../../kubernetes/units";
import { minorOf } from "../../kubernetes/versions";
import { issuersOf, ownIssuer } from "../../spec/control-plane";
import type { PodSecuritySpec } from "../../spec/pod-security";
import { AUTHORIZATION_FILE, type AuthorizationSettings, hasAuthorizationFile } from "./authorization";
import { runtimeConfig } from "./gated-apis";
import { AUDIT_FILE, WEBHOOKS } from "./webhooks";

export const KEYS = "/srv/kubernetes/apiserver";
export const CONFIG = "/etc/kubernetes/apiserver";
export const AUTHENTICATION_FILE = "authentication.yaml";
/** Older API servers cannot read a limit on anonymous access, so they have a file of their own, which outlasts their upgrade. */
export const OLDER_AUTHENTICATION = { file: "authentication-before-1.32.yaml", before: 32 };

export const DRAIN_SECONDS = 5;

export interface ApiServerSettings extends AuthorizationSettings {
  readonly services: readonly string[];
  readonly clusterDomain: string;
  readonly etcdURL: string;
  readonly workerless: boolean;
  readonly allowPrivilegedContainers: boolean;
  readonly podSecurity?: PodSecuritySpec;
  /** The controller manager's old setting, which takes effect through the API server's default tolerations. */
  readonly podEvictionTimeout: string;
  /** How long a stopping pod goes on serving, until no load balancer leads to it. Default: what the seed's own Service needs. */
  readonly drainSeconds?: number;
}

/** Without the flags that need the endpoint's address. */
export function apiServerCommand(settings: ApiServerSettings, port: number): string[] {
  const flags = { "secure-port": port, ...apiServerFlags(settings) };
  return ["/usr/local/bin/kube-apiserver", ...renderFlags(flags, extraFlags(settings))];
}

/** Every flag but those that come from the endpoint. */
export function apiServerFlags(settings: ApiServerSettings): Flags {
  const { config } = settings;
  const issuer = ownIssuer(settings.clusterDomain);
  const isOlder = minorOf(settings.version) < OLDER_AUTHENTICATION.before;
  return {
    "etcd-servers": settings.etcdURL,
    "etcd-cafile": `${KEYS}/etcd-ca.crt`,
    "etcd-certfile": `${KEYS}/etcd-client.crt`,
    "etcd-keyfile": `${KEYS}/etcd-client.key`,
    "encryption-provider-config": `${KEYS}/encryption.yaml`,

    "tls-cert-file": `${KEYS}/server.crt`,
    "tls-private-key-file": `${KEYS}/server.key`,
    "tls-min-version": "VersionTLS12",
    "tls-cipher-suites": TLS_CIPHER_SUITES.join(","),
    "service-cluster-ip-range": settings.services.join(","),
    profiling: false,

    "client-ca-file": `${KEYS}/client-ca.crt`,
    "authentication-config": `${CONFIG}/${isOlder ? OLDER_AUTHENTICATION.file : AUTHENTICATION_FILE}`,
    "enable-bootstrap-token-auth": true,
    ...(hasAuthorizationFile(settings)
      ? { "authorization-config": `${CONFIG}/${AUTHORIZATION_FILE}` }
      : { "authorization-mode": "Node,RBAC" }),
    "enable-admission-plugins": [...new Set(["NodeRestriction", ...config.admissionPlugins.enable])].join(","),
    "disable-admission-plugins": config.admissionPlugins.disable.join(",") || undefined,
    "admission-control-config-file": `${CONFIG}/admission.yaml`,
    // Pod Security Admission decides who may use this; the node agents in kube-system must.
    "allow-privileged": true,
    "audit-policy-file": (config.auditPolicy ?? config.auditWebhook) && `${CONFIG}/audit-policy.yaml`,
    "audit-log-path": config.auditPolicy && !config.auditWebhook ? "-" : undefined,
    "audit-webhook-config-file": config.auditWebhook && `${WEBHOOKS}/${AUDIT_FILE}`,

    "service-account-issuer": issuer,
    "api-audiences": issuer,
    "service-account-signing-key-file": `${KEYS}/service-account.key`,
    "service-account-key-file": `${KEYS}/service-account.pub`,

    "requestheader-client-ca-file": `${KEYS}/front-proxy-ca.crt`,
    "requestheader-allowed-names": "system:kube-aggregator",
    "requestheader-username-headers": "X-Remote-User",
    "requestheader-group-headers": "X-Remote-Group",
    "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    "proxy-client-cert-file": `${KEYS}/front-proxy-client.crt`,
    "proxy-client-key-file": `${KEYS}/front-proxy-client.key`,
    "enable-aggregator-routing": true,

    // After that, clients are told to go elsewhere.
    "shutdown-delay-duration": `${settings.drainSeconds ?? DRAIN_SECONDS}s`,
    "shutdown-send-retry-after": true,
    "livez-grace-period": "1m",
    "feature-gates": featureGatesValue(config.featureGates),
    ...nodeFlags(settings),
  };
}

/** The user's flags, with what must stay added to them. They take the place of Seedbed's. */
export function extraFlags({ config, clusterDomain, version }: ApiServerSettings): Flags {
  const audiences = [config.extraArgs["api-audiences"] ?? []].flat().flatMap((list) => String(list).split(","));
  return {
    ...config.extraArgs,
    "service-account-issuer": issuersOf(config, clusterDomain),
    // Every token that pods hold has this audience.
    "api-audiences": [...new Set([...audiences, ownIssuer(clusterDomain)])].join(","),
    "runtime-config": runtimeConfig(config, version),
  };
}

function nodeFlags({ workerless, config, podEvictionTimeout }: ApiServerSettings): Flags {
  const toleration = Math.ceil(secondsOf(podEvictionTimeout));
  return {
    // `ApiEndpoints` does this job.
    "endpoint-reconciler-type": "none",
    ...(!workerless && {
      "default-not-ready-toleration-seconds": toleration,
      "default-unreachable-toleration-seconds": toleration,
      "egress-selector-config-file": `${CONFIG}/egress.yaml`,
      "kubelet-client-certificate": `${KEYS}/kubelet-client.crt`,
      "kubelet-client-key": `${KEYS}/kubelet-client.key`,
      // The controller manager signs kubelets' serving certificates with the client CA.
      "kubelet-certificate-authority": config.verifyKubelets ? `${KEYS}/client-ca.crt` : undefined,
      "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
    }),
  };
}
