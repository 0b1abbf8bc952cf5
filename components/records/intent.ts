import { etcdVersionOf } from "../kubernetes/etcd";
import { isHighlyAvailable } from "../kubernetes/hosting";
import { imageFor } from "../kubernetes/images";
import type { MaintenanceWindow, SleepSchedule } from "../kubernetes/schedules";
import { minorInTag, minorOf } from "../kubernetes/versions";
import type { Rotations } from "../pki/rotation";
import { encryptedBesideSecrets, issuersOf } from "../spec/control-plane";
import { podEncapsulation } from "../spec/core-addons";
import { isRouted } from "../spec/endpoint";
import { hasHostPool, verifiesKubelets } from "../spec/hosts";
import { nodeMasks } from "../spec/networks";
import { type Mode, modeAt, schedulesInForce } from "../spec/schedules";
import type { ShootSpec } from "../spec/shoot";
import { effectiveVersion } from "../spec/upgrade";

/** What a run asks of a shoot, as far as later runs are validated by it. Stored: add fields, never change one. */
export interface Intent {
  readonly namespace: string;
  readonly pods: readonly string[];
  readonly services: readonly string[];
  readonly clusterDomain: string;
  readonly nodeMasks: string;
  /** Empty without Calico. */
  readonly encapsulation: string;
  readonly storage: string;
  /** Empty for the seed's default. */
  readonly storageClass: string;
  readonly etcdMembers: number;
  /** Empty when the image's tag does not tell. */
  readonly etcdVersion: string;
  readonly backups: boolean;
  /** What the shoot acts as, and its nodes follow. */
  readonly version: string;
  /** Under emulation, the version of the control plane's programs. */
  readonly binaries?: string;
  /** The version before the last upgrade of the minor, for as long as the shoot can go back to that minor. */
  readonly upgradedFrom?: string;
  /** The id of the restore whose older backup lets the shoot go back. */
  readonly goesBackWith?: string;
  /** The oldest minor among the pools' kubelets, or 0 without pools. */
  readonly oldestKubelet: number;
  readonly rotation: Rotations;
  readonly mode: Mode;
  /** With `encryptedResources`. A restore may bring back objects in clear, or take the shoot's note of them, so its id is part of this. */
  readonly encryption?: { readonly resources: readonly string[]; readonly restore: string };
  /** Of service-account tokens, if there are others than Seedbed's own. The first signs. */
  readonly issuers?: readonly string[];
  /** The minor in the tag of `images.kubeAPIServer`. */
  readonly apiServerMinor?: number;
  /** Those that `mode` follows from. */
  readonly schedules?: readonly SleepSchedule[];
  /** For `seedbed reconcile`. */
  readonly maintenance?: MaintenanceWindow;
  /** If a pool of hosts has the API server verify kubelets. */
  readonly verifiesKubelets?: boolean;
  /** If the router leads to it. */
  readonly routing?: { readonly shared: boolean; readonly moving: boolean };
}

export const binariesOf = ({ binaries, version }: Intent): string => binaries ?? version;

/** `spec` is as it was written, and `effective` the version that it acts as. */
export function intentOf(
  spec: ShootSpec,
  namespace: string,
  mode = modeAt(spec, undefined),
  effective = effectiveVersion(spec),
): Intent {
  const { maintenance, endpoint } = spec;
  const schedules = schedulesInForce(spec);
  const kubelets = Object.values(spec.workers).map(({ version }) => minorOf(version ?? effective));
  const [resources, issuers] = [
    encryptedBesideSecrets(spec.kubeAPIServer),
    issuersOf(spec.kubeAPIServer, spec.clusterDomain),
  ];
  const apiServerMinor = minorInTag(spec.images.kubeAPIServer);
  return {
    namespace,
    pods: spec.networks.pods,
    services: spec.networks.services,
    clusterDomain: spec.clusterDomain,
    nodeMasks: nodeMasks(spec)
      .map(({ mask }) => mask)
      .join(","),
    encapsulation: podEncapsulation(spec) ?? "",
    storage: spec.etcd.storage,
    storageClass: spec.etcd.storageClass ?? "",
    etcdMembers: isHighlyAvailable(spec) ? 3 : 1,
    etcdVersion: etcdVersionOf(imageFor("etcd", spec)),
    backups: spec.etcd.backup !== undefined,
    version: effective,
    ...(effective !== spec.version && { binaries: spec.version }),
    oldestKubelet: kubelets.length > 0 ? Math.min(...kubelets) : 0,
    rotation: spec.rotation,
    mode,
    ...(resources.length > 0 && {
      encryption: { resources, restore: [spec.etcd.restore?.id, spec.etcd.abandonLostData].join(" ") },
    }),
    ...(issuers.length > 1 && { issuers }),
    ...(apiServerMinor !== undefined && { apiServerMinor }),
    ...(schedules.length > 0 && { schedules }),
    ...(maintenance && { maintenance }),
    ...(hasHostPool(spec) && verifiesKubelets(spec) && { verifiesKubelets: true }),
    ...(isRouted(endpoint) && { routing: { shared: endpoint.shared, moving: endpoint.moving } }),
  };
}
