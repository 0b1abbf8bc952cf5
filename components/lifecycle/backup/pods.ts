import { METRICS_PORT, PLACES } from "../../../agent/settings";
import type { Task } from "../../../agent/tasks";
import {
  BACKUP,
  BACKUP_LOG,
  claimOf,
  ETCD_TLS,
  ETCD_URL,
  ETCD_VOLUME,
  etcdctlLogin,
  FOUNDER,
  lendShell,
  NOTICES,
  peerURL,
  RESCUE,
  shellCommand,
  TOOLS,
  variables,
} from "../../kubernetes/etcd";
import { type Hosting, proxyVariables } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { type Container, type Content, type ControlPlanePod, type Mount, probes } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";
import { agentCommand, KEYS_VARIABLE } from "./jobs";

export const SWAP_SCRIPT = readScript("lifecycle/backup/swap.sh");

const TO_BUCKET = ["to-dns", "to-public-networks", "to-private-networks"] as const;
const RESTORE = { selector: { app: "etcd-restore" }, priority: "gardener-system-500" } as const;
const TOOLS_MOUNT = { [TOOLS]: { scratch: "tools" } };
const SERVING = {
  ports: [{ name: "metrics", containerPort: METRICS_PORT }],
  ...probes({ port: "metrics", live: "/livez", ready: "/readyz" }),
};
const SMALL = { requests: { cpu: "10m", memory: "16Mi" } };

/** What a pod needs to run the agent. */
export interface AgentFiles {
  readonly program: Content;
  readonly settings: Content;
  readonly bucket: Content;
  /** The credential for etcd. */
  readonly client: Content;
  /** With workload identity, a checksum of the ServiceAccount's annotations, which take effect when a pod is made. */
  readonly identity?: string;
}

/** The CronJob's. Other jobs are made from it, with another task. */
export function backupPod(hosting: Hosting, files: AgentFiles): ControlPlanePod {
  return {
    ...agentPod(hosting, files, withLogin(agent(hosting, files, BACKUP, "snapshot"), files)),
    selector: { app: BACKUP },
    priority: "gardener-system-400",
    network: [...TO_BUCKET, "to-etcd"],
  };
}

export function logPod(hosting: Hosting, files: AgentFiles): ControlPlanePod {
  const container = withLogin(agent(hosting, files, BACKUP_LOG, "log"), files);
  const { startupProbe } = probes({ port: "metrics", live: "/livez" });
  return {
    // A store that is down must not restart it.
    ...agentPod(hosting, files, { ...container, ...SERVING, startupProbe }),
    selector: { app: BACKUP_LOG },
    priority: "gardener-system-400",
    network: [...TO_BUCKET, "to-etcd", "from-prometheus"],
  };
}

/** For each member's pod. It opens its files anew for each restore, so another bucket or key need not restart etcd. */
export function rescuer(hosting: Hosting, all: AgentFiles) {
  const unwatched = ({ name }: Content) => ({ name, checksum: "read at each use" });
  const files = {
    ...all,
    program: unwatched(all.program),
    settings: unwatched(all.settings),
    bucket: unwatched(all.bucket),
  };
  const container = agent(hosting, files, RESCUE, "standby", { ...founder(hosting), NOTICES });
  const mounts = { ...container.mounts, [ETCD_VOLUME]: { volume: { name: "data" } } };
  const resources = { requests: { cpu: "5m", memory: "32Mi" } };
  return {
    ...agentPod(hosting, files, { ...container, ...SERVING, mounts, resources }),
    initContainers: lendPrograms(hosting),
    network: TO_BUCKET,
  };
}

/** Builds the restored data on the founder's volume, beside the data in use. The other members then join it. */
export function unpackPod(hosting: Hosting, files: AgentFiles, id: string, target: string): ControlPlanePod {
  const container = agent(hosting, files, "unpack", "unpack", { ...founder(hosting), ID: id, TARGET: target });
  const mounts = { ...container.mounts, [ETCD_VOLUME]: volumeOf(FOUNDER) };
  const env = [...container.env, KEYS_VARIABLE];
  return { ...RESTORE, ...agentPod(hosting, files, { ...container, mounts, env }), network: TO_BUCKET };
}

/** Needs no bucket, so that a restore can be finished after its config is gone. */
export function swapPod(hosting: Hosting, id: string, member: string): ControlPlanePod {
  return {
    ...RESTORE,
    network: [],
    containers: [
      {
        name: "swap",
        image: imageFor("busybox", hosting),
        command: shellCommand(SWAP_SCRIPT),
        env: variables({ ID: id, RESTORED_HERE: String(member === FOUNDER) }),
        workingDir: ETCD_VOLUME,
        resources: SMALL,
        mounts: { [ETCD_VOLUME]: volumeOf(member) },
      },
    ],
  };
}

function founder({ namespace }: Hosting) {
  return { MEMBER: FOUNDER, PEER_URL: peerURL(FOUNDER, namespace), VOLUME: ETCD_VOLUME };
}

function volumeOf(member: string): Mount {
  return { volume: { name: "data", persistentVolumeClaim: { claimName: claimOf(member) } } };
}

function agentPod(hosting: Hosting, { identity }: AgentFiles, container: Container) {
  return {
    initContainers: [lendShell(hosting), ...lendPrograms(hosting)],
    containers: [container],
    ...(identity && { annotations: { "checksum/identity": identity }, spec: { serviceAccountName: BACKUP } }),
  };
}

/** Copies the programs that take snapshots, and the one that downloads them, for the agent. All are linked statically. */
function lendPrograms(hosting: Hosting): Container[] {
  const lend = (name: string, image: "etcd" | "rclone", programs: string[]) => ({
    name,
    image: imageFor(image, hosting),
    command: [`${TOOLS}/cp`, "-f", ...programs.map((program) => `/usr/local/bin/${program}`), TOOLS],
    resources: SMALL,
    mounts: TOOLS_MOUNT,
  });
  return [lend("snapshot", "etcd", ["etcd", "etcdctl", "etcdutl"]), lend("download", "rclone", ["rclone"])];
}

function agent(hosting: Hosting, files: AgentFiles, name: string, task: Task, values: Record<string, string> = {}) {
  return {
    name,
    image: imageFor("node", hosting),
    command: agentCommand(task),
    env: [
      ...variables({ PATH: `${TOOLS}:/usr/local/bin`, HOME: PLACES.work, TMPDIR: PLACES.work, ...values }),
      ...proxyVariables(hosting.proxy, [".svc", ".cluster.local"]),
    ],
    workingDir: PLACES.work,
    resources: { requests: { cpu: "20m", memory: "64Mi" } },
    mounts: {
      ...TOOLS_MOUNT,
      [PLACES.work]: { scratch: "work" },
      [PLACES.program]: { configMap: files.program },
      [PLACES.settings]: { configMap: files.settings },
      [PLACES.bucket]: { secret: files.bucket },
    },
  } satisfies Container;
}

function withLogin(container: ReturnType<typeof agent>, { client }: AgentFiles): Container {
  return {
    ...container,
    env: [...container.env, ...variables({ ...etcdctlLogin("client"), ENDPOINT: ETCD_URL })],
    mounts: { ...container.mounts, [ETCD_TLS]: { secret: client } },
  };
}
