import type { types } from "@pulumi/kubernetes";
import { CSI_HEALTH_PORT, DRIVER_RESOURCES, livenessContainer, SIDECAR_RESOURCES } from "../../clouds/csi";
import { sidecarImage } from "../../clouds/images";
import { CSI_SOCKET, type NodeChart, type NodePlugin } from "../../clouds/parts";
import { containerOf } from "../../clouds/process";
import { fromField, renderFlags } from "../../kubernetes/flags";
import type { PodSettings } from "../../kubernetes/hosting";
import { resolveImage } from "../../kubernetes/images";
import type { Container, Content, Mount, Pod } from "../../kubernetes/pod";
import { mapValues } from "../../spec/values";
import { imageParts } from "../helm";

const KUBELET = "/var/lib/kubelet";
const LOOPBACK = "127.0.0.1";

function host(name: string, path: string, type = "DirectoryOrCreate"): Extract<Mount, { volume: unknown }> {
  return { volume: { name, hostPath: { path, type } } };
}

/** The pod that mounts a driver's volumes on one node. */
export function nodePod(
  driver: string,
  plugin: NodePlugin,
  secret: Content | undefined,
  settings: PodSettings,
): Omit<Pod, "labels"> {
  const home = `${KUBELET}/plugins/${driver}`;
  const socket = { "/csi": host("socket", home) };
  const more = mapValues(plugin.hostPaths ?? {}, (path) => host(`host${path.replace(/\W/g, "-")}`, path));
  const main: Container = {
    ...containerOf(
      plugin,
      {
        name: "csi-node-driver",
        image: "csiDriver",
        secret,
        env: [fromField(plugin.nodeNameVariable ?? "KUBE_NODE_NAME", "spec.nodeName")],
        mounts: {
          ...socket,
          [KUBELET]: { ...host("kubelet", KUBELET, "Directory"), propagation: "Bidirectional" },
          "/dev": { ...host("devices", "/dev", "Directory"), propagation: "HostToContainer" },
          ...more,
        },
      },
      settings,
    ),
    securityContext: { privileged: true },
    resources: DRIVER_RESOURCES,
  };
  const registrar: Container = {
    name: "csi-node-registrar",
    image: sidecarImage("csiNodeRegistrar", settings),
    args: renderFlags({ "csi-address": CSI_SOCKET, "kubelet-registration-path": `${home}/csi.sock` }),
    resources: SIDECAR_RESOURCES,
    mounts: { ...socket, "/registration": host("registration", `${KUBELET}/plugins_registry`, "Directory") },
  };
  const livenessProbe: types.input.core.v1.Probe = {
    httpGet: { host: LOOPBACK, port: CSI_HEALTH_PORT, path: "/healthz" },
    periodSeconds: 10,
    timeoutSeconds: 15,
    failureThreshold: 8,
  };
  return {
    initContainers: plugin.prepare && [
      { name: "prepare", image: main.image, command: [...plugin.prepare], resources: SIDECAR_RESOURCES, mounts: more },
    ],
    containers: [{ ...main, livenessProbe }, registrar, { ...livenessContainer(LOOPBACK, settings), mounts: socket }],
    spec: {
      // Drivers learn which machine they are on from its metadata service.
      hostNetwork: true,
      dnsPolicy: "Default",
      priorityClassName: "system-node-critical",
      nodeSelector: { "kubernetes.io/os": "linux" },
      tolerations: [{ operator: "Exists" }],
      // The kubelet's directories belong to root.
      securityContext: { runAsUser: 0, seccompProfile: { type: "RuntimeDefault" } },
    },
  };
}

export function nodeChartValues(chart: NodeChart, settings: PodSettings): Record<string, unknown> {
  const split = (reference: string) => {
    const { repository, tag } = imageParts(reference);
    return { repository, tag };
  };
  return chart.values(
    {
      driver: split(resolveImage("csiDriver", chart.image, settings)),
      registrar: split(sidecarImage("csiNodeRegistrar", settings)),
      livenessProbe: split(sidecarImage("csiLivenessProbe", settings)),
    },
    settings.pullSecrets ?? [],
  );
}
