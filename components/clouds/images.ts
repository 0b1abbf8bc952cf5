import { type ImageSettings, type PinnedImage, resolveImage } from "../kubernetes/images";
import { byMinor } from "../kubernetes/versions";

/** An image whose tag follows the shoot's Kubernetes minor. */
export function perMinor(repository: string, tags: Readonly<Record<number, string>>): PinnedImage {
  return (version) => `${repository}:${byMinor(tags, version)}`;
}

const STORAGE = "registry.k8s.io/sig-storage";

const SIDECARS = {
  csiProvisioner: perMinor(`${STORAGE}/csi-provisioner`, { 30: "v5.3.0", 34: "v6.3.0" }),
  csiAttacher: `${STORAGE}/csi-attacher:v4.12.0`,
  csiResizer: perMinor(`${STORAGE}/csi-resizer`, { 30: "v1.14.0", 34: "v2.2.1" }),
  csiLivenessProbe: `${STORAGE}/livenessprobe:v2.19.0`,
  csiNodeRegistrar: `${STORAGE}/csi-node-driver-registrar:v2.17.0`,
};

/** Those that each cloud pins for itself. */
const OWN = ["cloudControllerManager", "csiDriver", "csiSyncer"] as const;

export type SidecarImage = keyof typeof SIDECARS;
export type OwnImage = (typeof OWN)[number];

/** The keys of a shoot's `images` that concern its cloud. */
export const CLOUD_IMAGE_NAMES: readonly string[] = [...OWN, ...Object.keys(SIDECARS)];

export function sidecarImage(name: SidecarImage, settings: ImageSettings): string {
  return resolveImage(name, SIDECARS[name], settings);
}
