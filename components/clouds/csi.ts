import type { types } from "@pulumi/kubernetes";
import { type Flags, renderFlags } from "../kubernetes/flags";
import type { ImageSettings } from "../kubernetes/images";
import { READ } from "../kubernetes/names";
import { type Container, type Content, probes } from "../kubernetes/pod";
import { type OwnImage, type SidecarImage, sidecarImage } from "./images";
import { CSI_SOCKET, KEYS, KUBECONFIG, type Permissions, type Process, type StorageController } from "./parts";
import { containerOf } from "./process";

export const CSI_CONTROLLER = "csi-driver-controller";
/** Whom the shoot sees when the controller runs on the seed. */
export const CSI_USER = `system:${CSI_CONTROLLER}`;
export const CSI_HEALTH_PORT = 9808;

/** What the provisioner, the attacher and the resizer need together, snapshots aside. */
export const CSI_PERMISSIONS: Permissions = {
  persistentvolumes: [...READ, "create", "patch", "delete"],
  persistentvolumeclaims: [...READ, "update"],
  "persistentvolumeclaims/status": ["patch"],
  nodes: READ,
  events: ["list", "watch", "create", "update", "patch"],
  "storage.k8s.io:storageclasses": READ,
  "storage.k8s.io:csinodes": READ,
  "storage.k8s.io:volumeattributesclasses": READ,
  "storage.k8s.io:volumeattachments": [...READ, "patch"],
  "storage.k8s.io:volumeattachments/status": ["patch"],
};

export const LEADER_PERMISSIONS: Permissions = { "coordination.k8s.io:leases": ["get", "create", "update"] };

export const SIDECAR_RESOURCES = { requests: { cpu: "10m", memory: "32Mi" } };
export const DRIVER_RESOURCES = { requests: { cpu: "20m", memory: "64Mi" } };

export interface ControllerAccess {
  /** Holds the driver's `secretEntries`; the sidecars never see it. */
  readonly secret?: Content;
  /** On the seed, holds `kubeconfig`. Inside the shoot the pod's own token serves. */
  readonly keys?: Content;
  readonly env?: readonly types.input.core.v1.EnvVar[];
}

/** A driver's controller with its sidecars. Their flags were checked against kubernetes-csi at the pinned tags. */
export function controllerContainers(
  controller: StorageController,
  { secret, keys, env }: ControllerAccess,
  settings: ImageSettings,
): Container[] {
  const socket = { "/csi": { scratch: "socket" } };
  const shared = { ...socket, ...(keys && { [KEYS]: { secret: keys } }) };
  const health = probes({ port: CSI_HEALTH_PORT, live: "/healthz" });
  const sidecar = (name: string, image: SidecarImage, port: number, flags: Flags): Container => ({
    name,
    image: sidecarImage(image, settings),
    args: renderFlags({
      "csi-address": CSI_SOCKET,
      kubeconfig: keys && KUBECONFIG,
      "leader-election": true,
      "leader-election-namespace": "kube-system",
      "http-endpoint": `:${port}`,
      timeout: "5m",
      ...flags,
    }),
    ...probes({ port, live: "/healthz/leader-election" }),
    resources: SIDECAR_RESOURCES,
    mounts: shared,
  });
  const driver = (process: Process, name: string, image: OwnImage): Container => ({
    ...containerOf(process, { name, image, secret, env, mounts: { ...shared, "/tmp": { scratch: "tmp" } } }, settings),
    resources: DRIVER_RESOURCES,
  });
  const { syncer, provisionerFlags } = controller;
  return [
    { ...driver(controller, "csi-driver", "csiDriver"), ...health },
    ...(syncer
      ? [{ ...driver(syncer, "csi-syncer", "csiSyncer"), ...probes({ port: syncer.metricsPort, live: "/metrics" }) }]
      : []),
    sidecar("csi-provisioner", "csiProvisioner", 9810, {
      "default-fstype": "ext4",
      "extra-create-metadata": true,
      ...provisionerFlags,
    }),
    sidecar("csi-attacher", "csiAttacher", 9811, { "default-fstype": "ext4" }),
    sidecar("csi-resizer", "csiResizer", 9812, { "handle-volume-inuse-error": false }),
    { ...livenessContainer("", settings), ...health, mounts: socket },
  ];
}

/** Answers HTTP probes for a driver, which speaks only gRPC. */
export function livenessContainer(host: string, settings: ImageSettings): Container {
  return {
    name: "csi-liveness-probe",
    image: sidecarImage("csiLivenessProbe", settings),
    args: renderFlags({
      "csi-address": CSI_SOCKET,
      "http-endpoint": `${host}:${CSI_HEALTH_PORT}`,
      "probe-timeout": "10s",
    }),
    resources: SIDECAR_RESOURCES,
  };
}
