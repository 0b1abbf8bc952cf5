import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { imageArchive } from "../../sandbox/images/archive";
import { loadImages } from "../../sandbox/images/load";
import { seed as seedMachine } from "../../sandbox/machine/machine";
import { eventually, ROOT, sandbox } from "./stack";

const SCRIPT = join(ROOT, "test/fixtures/machine-stand-in.js");
const HOLD = "example.com/hold";

/** Loads an image that stands in for every controller that would talk to a cloud, and returns a shoot that uses it. */
export async function shootWithStandIns() {
  const tag = createHash("sha256").update(readFileSync(SCRIPT)).digest("hex").slice(0, 12);
  const image = `${process.env.SEEDBED_SANDBOX_REGISTRY}/machine-stand-in:${tag}`;
  const paths = [
    "/usr/local/bin/machine-controller",
    "/usr/local/bin/webhook",
    "/usr/local/bin/osm-controller",
    "/cluster-autoscaler",
    "/cloud-controller-manager",
    "/bin/digitalocean-cloud-controller-manager",
  ];
  const programs = {
    "/usr/local/bin/node": process.execPath,
    ...Object.fromEntries(paths.map((path) => [path, SCRIPT])),
  };
  await loadImages(seedMachine, [
    await imageArchive(image, { programs, config: { Entrypoint: ["/cloud-controller-manager"] } }),
  ]);
  await sandbox("images", "kubectl");
  return {
    cloud: { provider: "hetzner", network: "test", storage: { enabled: false } },
    images: {
      machineController: image,
      operatingSystemManager: image,
      clusterAutoscaler: image,
      cloudControllerManager: image,
    },
    addons: { networkPlugin: "none", metricsServer: { enabled: false } },
    teardown: { timeout: "4m" },
  };
}

export const CREDENTIALS = { web: { token: "t".repeat(64) } };

export const pool = (minimum, more = {}) => ({ minimum, machine: { serverType: "cx33" }, readyTimeout: "1m", ...more });

export async function machinesOf(shoot, name = undefined) {
  const { items } = await shoot.get(
    "machines",
    "-n",
    "kube-system",
    ...(name ? ["-l", `seedbed.io/pool=${name}`] : []),
  );
  return items.map(({ metadata }) => metadata.name).sort();
}

/** Keeps an object from going, as a slow cloud would. */
export async function hold(shoot, ...object) {
  const finalizers = async () => (await shoot.get(...object)).metadata.finalizers ?? [];
  const set = (list) =>
    shoot.text("patch", ...object, "--type=merge", "-p", JSON.stringify({ metadata: { finalizers: list } }));
  await set([...(await finalizers()), HOLD]);
  const isDeleted = async () => Boolean((await shoot.get(...object)).metadata.deletionTimestamp);
  return {
    isDeleted,
    deletion: (seconds = 120) => eventually(isDeleted, seconds),
    release: async () => set((await finalizers()).filter((finalizer) => finalizer !== HOLD)),
  };
}

const object = (kind, name, spec) => ({ apiVersion: "v1", kind, metadata: { name, namespace: "default" }, spec });
const storage = { accessModes: ["ReadWriteOnce"], storageClassName: "" };

export const claim = (name) =>
  object("PersistentVolumeClaim", name, { ...storage, volumeName: name, resources: { requests: { storage: "1Gi" } } });
export const loadBalancer = (name) => object("Service", name, { type: "LoadBalancer", ports: [{ port: 80 }] });

/** A claim and its disk, as a CSI driver would have made it. */
export function volume(name, persistentVolumeReclaimPolicy) {
  const spec = {
    ...storage,
    persistentVolumeReclaimPolicy,
    capacity: { storage: "1Gi" },
    csi: { driver: "disk.example.com", volumeHandle: `vol-${name}` },
  };
  const metadata = { name, annotations: { "pv.kubernetes.io/provisioned-by": "disk.example.com" } };
  return [{ apiVersion: "v1", kind: "PersistentVolume", metadata, spec }, claim(name)];
}

/** A pod that keeps a claim in use, on a node that never reports back. */
export function userOf(claimName) {
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName } }];
  return object("Pod", claimName, {
    nodeName: "server",
    containers: [{ name: "app", image: "app.example.com/app:1" }],
    volumes,
  });
}
