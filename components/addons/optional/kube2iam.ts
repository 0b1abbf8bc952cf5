import * as k8s from "@pulumi/kubernetes";
import { literal, renderFlags } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import { READ } from "../../kubernetes/names";
import { CONTAINER_SECURITY, POD_SECURITY, probes } from "../../kubernetes/pod";
import { NO_WAIT } from "../../runtime/component";
import { grant, rule } from "../../runtime/rbac";
import { type AddonContext, NAMESPACE } from "./context";
import { addAccount, addonPod, asAccount, fromField } from "./workloads";

const NAME = "kube2iam";
const PORT = 8181;

/** Flags and permissions are those of kube2iam 0.15.0. */
export function addKube2iam(context: AddonContext): void {
  const scope = context.component("Kube2iam");
  const { baseRoleARN, hostInterface = "cali+", namespaceRestrictions } = context.addons.kube2iam;
  const labels = { app: NAME };
  grant(scope, { name: NAME, subjects: [addAccount(scope, NAME)] }, [rule("", ["namespaces", "pods"], READ)]);
  const flags = {
    "app-port": PORT,
    "base-role-arn": baseRoleARN,
    "auto-discover-base-arn": baseRoleARN ? undefined : true,
    iptables: true,
    "host-interface": hostInterface,
    "namespace-restrictions": namespaceRestrictions,
  };
  // It lists the regions before it assumes a role, and its SDK does not ask the node which one it is in.
  const region = context.region ? [{ name: "AWS_REGION", value: literal(context.region) }] : [];
  const template = addonPod(context, {
    labels,
    containers: [
      {
        name: NAME,
        image: imageFor("kube2iam", context),
        args: [...renderFlags(flags), "--host-ip=$(HOST_IP)", "--node=$(NODE_NAME)"],
        env: [fromField("HOST_IP", "status.hostIP"), fromField("NODE_NAME", "spec.nodeName"), ...region],
        ports: [{ name: "http", containerPort: PORT, hostPort: PORT }],
        ...probes({ port: "http", live: "/healthz" }),
        resources: { requests: { cpu: "10m", memory: "32Mi" } },
        securityContext: { ...CONTAINER_SECURITY, capabilities: { drop: ["ALL"], add: ["NET_ADMIN", "NET_RAW"] } },
        mounts: { "/run": { scratch: "run" } },
      },
    ],
    spec: {
      ...asAccount(NAME),
      hostNetwork: true,
      // Added capabilities reach only root.
      securityContext: { runAsUser: 0, seccompProfile: POD_SECURITY.seccompProfile },
      // On a node without it, pods would get the node's own role.
      priorityClassName: "system-node-critical",
      tolerations: [{ operator: "Exists" }],
    },
  });
  scope.add(k8s.apps.v1.DaemonSet, {
    metadata: { name: NAME, namespace: NAMESPACE, labels, annotations: NO_WAIT },
    spec: { revisionHistoryLimit: 1, selector: { matchLabels: labels }, template },
  });
}
