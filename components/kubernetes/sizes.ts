/** What a control plane needs for more nodes. docs/fleet.md says which figures were measured. */
import type { Flags } from "./flags";
import type { Hosting, Resources } from "./hosting";

export const SIZE_NAMES = ["small", "medium", "large"] as const;
export type SizeName = (typeof SIZE_NAMES)[number];

interface Size {
  /** How many it is meant for. */
  readonly nodes: number;
  /** By container. */
  readonly resources?: Readonly<Record<string, Resources>>;
  readonly kubeAPIServer?: Flags;
  readonly kubeControllerManager?: Flags;
  readonly kubeScheduler?: Flags;
}

const requests = (cpu: string, memory: string) => ({ requests: { cpu, memory } });
const clientRate = (perSecond: number) => ({ "kube-api-qps": perSecond, "kube-api-burst": perSecond * 2 });

/** The larger ones have no CPU limit: the controller manager needs more than its usual one while many pods are made. */
export const SIZES: Readonly<Record<SizeName, Size>> = {
  // The components' own settings.
  small: { nodes: 50 },
  medium: {
    nodes: 500,
    resources: {
      etcd: requests("200m", "384Mi"),
      "kube-apiserver": requests("500m", "1536Mi"),
      "konnectivity-server": requests("50m", "128Mi"),
      "kube-controller-manager": { ...requests("150m", "320Mi"), limits: { memory: "1Gi" } },
      "kube-scheduler": requests("50m", "256Mi"),
    },
    kubeControllerManager: clientRate(50),
    kubeScheduler: clientRate(100),
  },
  large: {
    nodes: 2000,
    resources: {
      etcd: requests("800m", "1536Mi"),
      "kube-apiserver": requests("2", "6Gi"),
      "konnectivity-server": requests("200m", "512Mi"),
      "kube-controller-manager": { ...requests("600m", "1280Mi"), limits: { memory: "4Gi" } },
      "kube-scheduler": requests("200m", "1Gi"),
    },
    kubeAPIServer: { "max-requests-inflight": 1600, "max-mutating-requests-inflight": 800 },
    kubeControllerManager: clientRate(100),
    kubeScheduler: clientRate(200),
  },
};

/** By container: the size's, under the user's own. */
export function resourcesOf(shoot: {
  size: SizeName;
  resources: Hosting["resources"];
}): NonNullable<Hosting["resources"]> {
  return { ...SIZES[shoot.size].resources, ...shoot.resources };
}

type Program = Exclude<keyof Size, "nodes" | "resources">;

/** A program's block of a shoot's config, with the size's flags under the user's own. */
export function sized<Shoot extends { size: SizeName } & Record<Program, { extraArgs: Flags }>, Key extends Program>(
  shoot: Shoot,
  program: Key,
): Shoot[Key] {
  return { ...shoot[program], extraArgs: { ...SIZES[shoot.size][program], ...shoot[program].extraArgs } };
}
