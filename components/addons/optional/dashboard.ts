import * as k8s from "@pulumi/kubernetes";
import { renderFlags } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import { probes } from "../../kubernetes/pod";
import { grant, rule } from "../../runtime/rbac";
import { addService } from "../../runtime/workload";
import { SAFE_TO_EVICT } from "../eviction";
import { type AddonContext, NAMESPACE } from "./context";
import { addAccount, addAddonDeployment, asAccount } from "./workloads";

const NAME = "kubernetes-dashboard";
/** The dashboard fills these itself, under fixed names. */
const SECRETS = [`${NAME}-csrf`, `${NAME}-key-holder`];
const SETTINGS = `${NAME}-settings`;

/** Dashboard v2.7.0. It reads the cluster only with the token of whoever logs in. */
export function addDashboard(context: AddonContext): void {
  const scope = context.component("KubernetesDashboard");
  const selector = { "k8s-app": NAME };
  for (const name of SECRETS) scope.add(k8s.core.v1.Secret, { metadata: { name, namespace: NAMESPACE } });
  scope.add(k8s.core.v1.ConfigMap, { metadata: { name: SETTINGS, namespace: NAMESPACE } });
  grant(scope, { name: NAME, namespace: NAMESPACE, subjects: [addAccount(scope, NAME)] }, [
    rule("", ["secrets"], ["get", "update", "delete"], SECRETS),
    rule("", ["configmaps"], ["get", "update"], [SETTINGS]),
  ]);
  addService(scope, { name: NAME, selector, ports: { https: 443 } });
  const flags = {
    namespace: NAMESPACE,
    "authentication-mode": "token",
    "enable-skip-login": false,
    "auto-generate-certificates": true,
    "metrics-provider": "none",
  };
  addAddonDeployment(scope, context, NAME, {
    labels: selector,
    annotations: SAFE_TO_EVICT,
    containers: [
      {
        name: NAME,
        image: imageFor("kubernetesDashboard", context),
        args: renderFlags(flags),
        ports: [{ name: "https", containerPort: 8443 }],
        ...probes({ port: "https", scheme: "HTTPS", live: "/" }),
        resources: { requests: { cpu: "50m", memory: "50Mi" } },
        mounts: { "/tmp": { scratch: "tmp" }, "/certs": { scratch: "certs" } },
      },
    ],
    spec: asAccount(NAME),
  });
}
