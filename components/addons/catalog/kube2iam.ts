import { z } from "zod";
import { fromField, literal, renderFlags } from "../../kubernetes/flags";
import { READ } from "../../kubernetes/names";
import { CONTAINER_SECURITY, POD_SECURITY, probes } from "../../kubernetes/pod";
import { text } from "../../spec/fields";
import { defineAddon } from "./addon";
import { FILTER, FILTER_ANNOTATIONS, FILTER_URL, filterContainer } from "./metadata-filter";

const NAME = "kube2iam";
const PORT = 8181;
const BASE_ROLE = /^arn:[\w-]+:iam::\d{12}:role\/[\w./-]*$/;

/** Flags and permissions are those of kube2iam 0.15.0. */
export const kube2iam = defineAddon({
  key: "kube2iam",
  description: "Give pods the AWS role that their `iam.amazonaws.com/role` annotation names.",
  fields: {
    baseRoleARN: text(
      (value) => BASE_ROLE.test(value),
      "is not a base role; write one such as arn:aws:iam::123456789012:role/",
    )
      .optional()
      .describe("What precedes a role's name. Default: that of the node's own account."),
    hostInterface: text(
      (value) => /^[\w.-]{1,14}[\w+]$/.test(value),
      "is not an interface; write one such as lxc+ or cni0",
    )
      .optional()
      .describe("The nodes' interfaces that pod traffic arrives on. Default: `cali+` with Calico."),
    namespaceRestrictions: z
      .boolean()
      .default(true)
      .describe("Allow a pod only the roles in its namespace's `iam.amazonaws.com/allowed-roles` annotation."),
  },
  namespace: "kube-system",
  images: { kube2iam: "docker.io/jtblin/kube2iam:0.15.0" },
  containers: [NAME, FILTER],
  problems({ hostInterface }, { cloud, networkPlugin }) {
    if (cloud !== "aws") {
      const message = `hands out AWS roles, and the cloud provider is ${cloud}; turn it off`;
      return [{ path: "kube2iam.enabled", message, reads: ["cloud.provider"] }];
    }
    const message = "is missing; without Calico, name your network plugin's interface, such as lxc+ for Cilium";
    return networkPlugin === "calico" || hostInterface ? [] : [{ path: "kube2iam.hostInterface", message }];
  },
  make(scope, { baseRoleARN, hostInterface = "cali+", namespaceRestrictions }) {
    scope.addAccount(NAME);
    scope.grant(NAME, "cluster-wide", [["", ["namespaces", "pods"], READ]]);
    const flags = {
      "app-port": PORT,
      "base-role-arn": baseRoleARN,
      "auto-discover-base-arn": baseRoleARN ? undefined : true,
      iptables: true,
      "host-interface": hostInterface,
      "namespace-restrictions": namespaceRestrictions,
    };
    // It lists the regions before it assumes a role, and its SDK does not ask the node which one it is in.
    const region = scope.context.region ? [{ name: "AWS_REGION", value: literal(scope.context.region) }] : [];
    // The metadata service is all that it asks without TLS.
    const proxy = { name: "HTTP_PROXY", value: FILTER_URL };
    scope.addWorkload("DaemonSet", NAME, {
      labels: { app: NAME },
      annotations: FILTER_ANNOTATIONS,
      containers: [
        {
          name: NAME,
          image: scope.image("kube2iam"),
          args: [...renderFlags(flags), "--host-ip=$(HOST_IP)", "--node=$(NODE_NAME)"],
          env: [fromField("HOST_IP", "status.hostIP"), fromField("NODE_NAME", "spec.nodeName"), proxy, ...region],
          ports: [{ name: "http", containerPort: PORT, hostPort: PORT }],
          ...probes({ port: "http", live: "/healthz" }),
          resources: { requests: { cpu: "10m", memory: "32Mi" } },
          securityContext: { ...CONTAINER_SECURITY, capabilities: { drop: ["ALL"], add: ["NET_ADMIN", "NET_RAW"] } },
          mounts: { "/run": { scratch: "run" } },
        },
        filterContainer(scope.context),
      ],
      spec: {
        serviceAccountName: NAME,
        hostNetwork: true,
        // Added capabilities reach only root.
        securityContext: { runAsUser: 0, seccompProfile: POD_SECURITY.seccompProfile },
        // On a node without it, pods would get the node's own role.
        priorityClassName: "system-node-critical",
        tolerations: [{ operator: "Exists" }],
      },
    });
  },
});
