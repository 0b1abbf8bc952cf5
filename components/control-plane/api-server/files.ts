import { minorOf } from "../../kubernetes/versions";
import { yaml } from "../../kubernetes/yaml";
import { authenticatorsOf } from "../../spec/authentication";
import { authorizationFiles, hasAuthorizationFile } from "./authorization";
import { type ApiServerSettings, AUTHENTICATION_FILE, CONFIG, OLDER_AUTHENTICATION } from "./flags";

export const TUNNEL_SOCKET = "/run/konnectivity/socket";

/** Probes, and the one object that a joining node reads before it has credentials. */
const ANONYMOUS_PATHS = ["/healthz", "/livez", "/readyz", "/api/v1/namespaces/kube-public/configmaps/cluster-info"];

/** For a webhook without a policy, which would get no event. */
const DEFAULT_AUDIT_POLICY = { omitStages: ["RequestReceived"], rules: [{ level: "Metadata" }] };

/**
 * The API server's config files that hold no secret, by name. An upgrade changes them under the old pods, which may yet
 * restart. So each takes up a new `apiVersion` one minor after Kubernetes does.
 */
export function configFiles(settings: ApiServerSettings): Record<string, string> {
  const { auditWebhook, auditPolicy = auditWebhook && DEFAULT_AUDIT_POLICY } = settings.config;
  return {
    [AUTHENTICATION_FILE]: yaml(authentication(settings)),
    ...(minorOf(settings.version) <= OLDER_AUTHENTICATION.before && {
      [OLDER_AUTHENTICATION.file]: yaml({ ...authentication(settings), anonymous: undefined }),
    }),
    "admission.yaml": yaml(admission(settings)),
    ...(hasAuthorizationFile(settings) && authorizationFiles(settings, CONFIG)),
    ...(!settings.workerless && { "egress.yaml": yaml(EGRESS) }),
    ...(auditPolicy && {
      "audit-policy.yaml": yaml({ apiVersion: "audit.k8s.io/v1", kind: "Policy", ...auditPolicy }),
    }),
  };
}

/**
 * The first key encrypts. Secrets have no `identity` provider, so one that someone wrote to etcd in clear is not served.
 * Every other resource can be read either way, so it can join `resources` or leave it, and any snapshot can be restored.
 */
export function encryptionFile(
  keys: readonly { name: string; secret: string }[],
  resources: readonly string[] = [],
): string {
  const [encrypted, clear] = [{ secretbox: { keys } }, { identity: {} }];
  return yaml({
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [
      { resources: ["secrets"], providers: [encrypted] },
      ...(resources.length > 0 ? [{ resources, providers: [encrypted, clear] }] : []),
      { resources: ["*.*"], providers: [clear, encrypted] },
    ],
  });
}

function authentication({ version, config }: ApiServerSettings): object {
  return {
    apiVersion: `apiserver.config.k8s.io/${minorOf(version) < 35 ? "v1beta1" : "v1"}`,
    kind: "AuthenticationConfiguration",
    // Before 1.32 anonymous access cannot be limited by path; RBAC then limits it to much the same.
    anonymous:
      minorOf(version) < OLDER_AUTHENTICATION.before
        ? undefined
        : { enabled: true, conditions: ANONYMOUS_PATHS.map((path) => ({ path })) },
    jwt: authenticatorsOf(config),
  };
}

function admission({ allowPrivilegedContainers, podSecurity }: ApiServerSettings): object {
  const { enforce = allowPrivilegedContainers ? "privileged" : "baseline", warn = enforce, audit } = podSecurity ?? {};
  return {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "AdmissionConfiguration",
    plugins: [
      {
        name: "PodSecurity",
        configuration: {
          apiVersion: "pod-security.admission.config.k8s.io/v1",
          kind: "PodSecurityConfiguration",
          defaults: { enforce, warn, audit },
          exemptions: { namespaces: [...new Set(["kube-system", ...(podSecurity?.exemptNamespaces ?? [])])] },
        },
      },
    ],
  };
}

const EGRESS = {
  apiVersion: "apiserver.k8s.io/v1beta1",
  kind: "EgressSelectorConfiguration",
  egressSelections: [
    { name: "cluster", connection: { proxyProtocol: "GRPC", transport: { uds: { udsName: TUNNEL_SOCKET } } } },
  ],
};
