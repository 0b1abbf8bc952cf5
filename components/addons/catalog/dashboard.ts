import { renderFlags } from "../../kubernetes/flags";
import { probes } from "../../kubernetes/pod";
import { SAFE_TO_EVICT } from "../eviction";
import { defineAddon } from "./addon";

const NAMESPACE = "kube-system";
const NAME = "kubernetes-dashboard";
/** The dashboard fills these itself, under fixed names. */
const SECRETS = [`${NAME}-csrf`, `${NAME}-key-holder`];
const SETTINGS = `${NAME}-settings`;

/** Dashboard v2.7.0. It reads the cluster only with the token of whoever logs in. */
export const dashboard = defineAddon({
  key: "kubernetesDashboard",
  description: "Run the Kubernetes Dashboard, which is retired. Its successor is `headlamp`.",
  fields: {},
  namespace: NAMESPACE,
  images: { kubernetesDashboard: "docker.io/kubernetesui/dashboard:v2.7.0" },
  containers: [NAME],
  retired: { product: "the Kubernetes Dashboard", newestMinor: 34, successor: "headlamp" },
  make(scope) {
    const selector = { "k8s-app": NAME };
    for (const name of SECRETS) scope.add(scope.k8s.core.v1.Secret, { metadata: { name, namespace: NAMESPACE } });
    scope.add(scope.k8s.core.v1.ConfigMap, { metadata: { name: SETTINGS, namespace: NAMESPACE } });
    scope.addAccount(NAME);
    scope.grant(NAME, "in its namespace", [
      ["", ["secrets"], ["get", "update", "delete"], SECRETS],
      ["", ["configmaps"], ["get", "update"], [SETTINGS]],
    ]);
    scope.addService({ name: NAME, selector, ports: { https: 443 } });
    const flags = {
      namespace: NAMESPACE,
      "authentication-mode": "token",
      "enable-skip-login": false,
      "auto-generate-certificates": true,
      "metrics-provider": "none",
    };
    scope.addWorkload("Deployment", NAME, {
      labels: selector,
      annotations: SAFE_TO_EVICT,
      containers: [
        {
          name: NAME,
          image: scope.image("kubernetesDashboard"),
          args: renderFlags(flags),
          ports: [{ name: "https", containerPort: 8443 }],
          ...probes({ port: "https", scheme: "HTTPS", live: "/" }),
          resources: { requests: { cpu: "50m", memory: "50Mi" } },
          mounts: { "/tmp": { scratch: "tmp" }, "/certs": { scratch: "certs" } },
        },
      ],
      spec: { serviceAccountName: NAME },
    });
  },
});
