import { sortedEntries } from "../../kubernetes/flags";
import { minorOf } from "../../kubernetes/versions";
import { yaml } from "../../kubernetes/yaml";
import { authorizationFiles } from "./authorization";
import { type ApiServerSettings, CONFIG } from "./flags";

export const TUNNEL_SOCKET = "/run/konnectivity/socket";

/** Probes, and the one object that a joining node reads before it has credentials. */
const ANONYMOUS_PATHS = ["/healthz", "/livez", "/readyz", "/api/v1/namespaces/kube-public/configmaps/cluster-info"];

/** The API server's config files that hold no secret, by name. */
export function configFiles(settings: ApiServerSettings): Record<string, string> {
  const { auditPolicy } = settings.config;
  return {
    "authentication.yaml": yaml(authentication(settings)),
    "admission.yaml": yaml(admission(settings)),
    ...(settings.guardCredential && authorizationFiles(settings.version, CONFIG)),
    ...(!settings.workerless && { "egress.yaml": yaml(EGRESS) }),
    ...(auditPolicy && {
      "audit-policy.yaml": yaml({ apiVersion: "audit.k8s.io/v1", kind: "Policy", ...auditPolicy }),
    }),
  };
}

/** The first key encrypts. With no `identity` provider, a Secret that someone wrote to etcd in clear is not served. */
export function encryptionFile(keys: readonly { name: string; secret: string }[]): string {
  return yaml({
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [{ resources: ["secrets"], providers: [{ secretbox: { keys } }] }],
  });
}

function authentication({ version, config: { oidc } }: ApiServerSettings): object {
  return {
    apiVersion: `apiserver.config.k8s.io/${minorOf(version) < 34 ? "v1beta1" : "v1"}`,
    kind: "AuthenticationConfiguration",
    // Before 1.32 anonymous access cannot be limited by path; RBAC then limits it to much the same.
    anonymous:
      minorOf(version) < 32 ? undefined : { enabled: true, conditions: ANONYMOUS_PATHS.map((path) => ({ path })) },
    jwt: oidc
      ? [
          {
            issuer: { url: oidc.issuerURL, audiences: [oidc.clientID], certificateAuthority: oidc.caBundle },
            claimMappings: {
              username: { claim: oidc.usernameClaim, prefix: oidc.usernamePrefix },
              groups: oidc.groupsClaim && { claim: oidc.groupsClaim, prefix: oidc.groupsPrefix },
            },
            claimValidationRules: sortedEntries(oidc.requiredClaims).map(([claim, requiredValue]) => ({
              claim,
              requiredValue,
            })),
          },
        ]
      : [],
  };
}

function admission({ allowPrivilegedContainers }: ApiServerSettings): object {
  const level = allowPrivilegedContainers ? "privileged" : "baseline";
  return {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "AdmissionConfiguration",
    plugins: [
      {
        name: "PodSecurity",
        configuration: {
          apiVersion: "pod-security.admission.config.k8s.io/v1",
          kind: "PodSecurityConfiguration",
          defaults: { enforce: level, warn: level },
          exemptions: { namespaces: ["kube-system"] },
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
