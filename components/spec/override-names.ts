import { ADDONS } from "../addons/catalog";
import { CLOUD_IMAGE_NAMES } from "../clouds/images";
import { IMAGE_NAMES } from "../kubernetes/images";

/** The keys of a shoot's `images`. */
export const ALL_IMAGE_NAMES: readonly string[] = [
  ...IMAGE_NAMES,
  ...CLOUD_IMAGE_NAMES,
  ...ADDONS.flatMap(({ images }) => Object.keys(images)),
];

const BY_PART = {
  controlPlane: ["kube-apiserver", "konnectivity-server", "kube-controller-manager", "kube-scheduler"],
  etcd: ["etcd", "shell", "snapshot", "etcd-backup", "etcd-defragment", "download", "unpack", "swap"],
  machines: [
    "machine-controller",
    "machine-controller-webhook",
    "operating-system-manager",
    "operating-system-manager-webhook",
    "cluster-autoscaler",
    "wait-for-machine-api",
  ],
  teardown: [
    "confirm",
    "refuse-new",
    "skip-drains",
    "delete-load-balancers",
    "delete-claims",
    "delete-pods",
    "await-claims",
    "await-disks",
    "delete-machines",
    "release",
  ],
  cloud: [
    "cloud-controller-manager",
    "csi-driver",
    "csi-syncer",
    "csi-provisioner",
    "csi-attacher",
    "csi-resizer",
    "csi-liveness-probe",
    "csi-node-driver",
    "csi-node-registrar",
  ],
  coreAddons: [
    "calico-node",
    "install-cni",
    "calico-kube-controllers",
    "calico-typha",
    "coredns",
    "node-cache",
    "kube-proxy",
    "konnectivity-agent",
    "metrics-server",
    "node-exporter",
    "blackbox-exporter",
  ],
  optionalAddons: ["deferred-manifests", ...ADDONS.flatMap(({ containers }) => containers)],
};

/** The keys of a shoot's `resources`. test/cli/render.test.ts fails for a container that is missing here. */
export const CONTAINER_NAMES: readonly string[] = Object.values(BY_PART).flat();
