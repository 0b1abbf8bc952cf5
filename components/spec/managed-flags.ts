import { extraArgs } from "./fields";
import type { Program } from "./known";

/**
 * Flags that cannot be replaced without breaking a file or an address that Seedbed manages, each with the reason and the way to go.
 * A key is a regular expression for a flag's whole name.
 */
type Managed = Readonly<Record<string, string>>;

/** Where the API server finds `kubeAPIServer.files`. */
export const EXTRA_FILES = "/etc/kubernetes/extra";

/** Values that ask for what is so already, or that do no harm. */
const HARMLESS = ["bind-address=0.0.0.0", "bind-address=::", "audit-log-path=-", "leader-elect=true"];

const KEYS = "names a file that Seedbed makes and mounts; remove it";

const EVERY_PROGRAM: Managed = {
  "tls-cert-file|tls-private-key-file|client-ca-file|requestheader-client-ca-file": KEYS,
  "bind-address|address": "would hide the program from its probes and its Service; remove it",
  "help|version|write-config-to": "would make the program exit at once; remove it",
};

const CONTROLLER: Managed = {
  "(authentication-|authorization-)?kubeconfig|master":
    "is the way to the shoot's API, which Seedbed manages; remove it",
  "secure-port|port": "would move the port that the probes and the metrics use; remove it",
};

const MANAGED: Readonly<Record<Program, Managed>> = {
  "kube-apiserver": {
    ...EVERY_PROGRAM,
    "etcd-(servers|servers-overrides|prefix)": "would point the API server away from the shoot's data; remove it",
    "etcd-(ca|cert|key)file|proxy-client-(cert|key)-file|kubelet-client-(certificate|key)|egress-selector-config-file":
      KEYS,
    "encryption-provider-config|service-account-(key-file|signing-key-file|signing-endpoint)": `${KEYS}, and use rotation for a new key`,
    "requestheader-allowed-names": "must match the certificate that Seedbed issues for aggregated APIs; remove it",
    "kubelet-certificate-authority": `${KEYS}, and set kubeAPIServer.verifyKubelets`,
    "oidc-.*|authentication-config":
      "cannot be combined with the authentication file that Seedbed writes; set kubeAPIServer.oidc or kubeAPIServer.authentication instead",
    "anonymous-auth":
      "is settled by the authentication file that Seedbed writes for kubeAPIServer.oidc, probes and joining nodes; remove it",
    "authorization-config":
      "names a file that is not mounted, or one that Seedbed writes; set kubeAPIServer.authorization instead",
    "admission-control(-config-file)?":
      "clashes with the admission settings that Seedbed writes; set kubeAPIServer.admissionPlugins or allowPrivilegedContainers instead",
    "audit-(policy-file|log-path)":
      "names a file in a read-only container; set kubeAPIServer.auditPolicy instead, and events go to the log",
    "secure-port": "must be the Service's port; set endpoint.port instead",
    "advertise-address|endpoint-reconciler-type":
      "would break the address at which pods reach the API; set endpoint.address instead",
    "service-cluster-ip-range": "must match the certificates and the DNS address; set networks.services instead",
  },
  "kube-controller-manager": {
    ...EVERY_PROGRAM,
    ...CONTROLLER,
    "root-ca-file|service-account-private-key-file|cluster-signing-.*-file": KEYS,
    "cluster-cidr": "must match the network plugin and kube-proxy; set networks.pods instead",
    "service-cluster-ip-range": "must match the API server's; set networks.services instead",
    "node-cidr-mask-size(-ipv[46])?":
      "is checked against the pod range and cannot change later; set nodeCIDRMaskSize or nodeCIDRMaskSizeIPv6 instead",
    "pod-eviction-timeout":
      "was removed in Kubernetes 1.27; set podEvictionTimeout instead, which takes effect on every version",
    "leader-elect(-resource-(name|namespace|lock))?":
      "would move the lease by which Seedbed sees that the controllers run; remove it",
  },
  "kube-scheduler": {
    ...EVERY_PROGRAM,
    ...CONTROLLER,
    config: "would replace the way to the shoot's API with a file that is not mounted; remove it",
  },
};

export function extraArgsOf(program: Program) {
  return extraArgs
    .superRefine((flags, context) => {
      for (const [name, value] of Object.entries(flags)) {
        if (HARMLESS.includes(`${name}=${String(value)}`)) continue;
        const reason = Object.entries(MANAGED[program]).find(([names]) => name.match(`^(${names})$`))?.[1];
        if (reason) context.addIssue({ code: "custom", path: [name], message: `--${name} ${reason}` });
      }
    })
    .describe(
      "More flags, by name without dashes. A list repeats the flag. One that Seedbed also sets is replaced, unless it names a file or an address that Seedbed manages.",
    );
}
