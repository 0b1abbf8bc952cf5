import type { types } from "@pulumi/kubernetes";
import { CSI_HEALTH_PORT, DRIVER_RESOURCES, livenessContainer, SIDECAR_RESOURCES } from "../../clouds/csi";
import { sidecarImage } from "../../clouds/images";
import { CSI_SOCKET, type NodeChart, type NodePlugin } from "../../clouds/parts";
import { containerOf } from "../../clouds/process";
import { fromField, renderFlags } from "../../kubernetes/flags";
import type { PodSettings } from "../../kubernetes/hosting";
import { resolveImage } from "../../kubernetes/images";
import type { Container, Content, Pod } from "../../kubernetes/pod";
import { mapValues } from "../../spec/values";
import { imageParts } from "../helm";
import { AS_ROOT, hostDirectory, hostPath } from "../workload";

const KUBELET = "/var/lib/kubelet";
const LOOPBACK = "127.0.0.1";

/** The pod that mounts a driver's volumes on one node. */
export function nodePod(driver: string, plugin: NodePlugin, secret: Content | undefined, settings: PodSettings): Pod {
  const home = `${KUBELET}/plugins/${driver}`;
  const socket = { "/csi": hostDirectory("socket", home) };
  const more = mapValues(plugin.hostPaths ?? {}, (path) => hostDirectory(`host${path.replace(/\W/g, "-")}`, path));
  const mounts = {
    ...socket,
    [KUBELET]: hostPath("kubelet", KUBELET, { type: "Directory", propagation: "Bidirectional" }),
    "/dev": hostPath("devices", "/dev", { type: "Directory", propagation: "HostToContainer" }),
    ...more,
  };
  const env = [fromField(plugin.nodeNameVariable ?? "KUBE_NODE_NAME", "spec.nodeName")];
  const main: Container = {
    ...containerOf(plugin, { name: "csi-node-driver", image: "csiDriver", secret, env, mounts }, settings),
    securityContext: { privileged: true },
    resources: DRIVER_RESOURCES,
  };
  const registry = hostPath("registration", `${KUBELET}/plugins_registry`, { type: "Directory" });
  const registrar: Container = {
    name: "csi-node-registrar",
    image: sidecarImage("csiNodeRegistrar", settings),
    args: renderFlags({ "csi-address": CSI_SOCKET, "kubelet-registration-path": `${home}/csi.sock` }),
    resources: SIDECAR_RESOURCES,
    mounts: { ...socket, "/registration": registry },
  };
  const livenessProbe: types.input.core.v1.Probe = {
    httpGet: { host: LOOPBACK, port: CSI_HEALTH_PORT, path: "/healthz" },
    periodSeconds: 10,
    timeoutSeconds: 15,
    failureThreshold: 8,
  };
  return {
    labels: { app: "csi", role: "node" },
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
      securityContext: { ...AS_ROOT, runAsUser: 0 },
    },
  };
}

export function nodeChartValues(chart: NodeChart, settings: PodSettings): Record<string, unknown> {
  const images = {
    driver: imageParts(resolveImage("csiDriver", chart.image, settings)),
    registrar: imageParts(sidecarImage("csiNodeRegistrar", settings)),
    livenessProbe: imageParts(sidecarImage("csiLivenessProbe", settings)),
  };
  return chart.values(images, settings.pullSecrets ?? []);
}
