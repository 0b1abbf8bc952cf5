import {
  ETCD_TLS,
  ETCD_VOLUME,
  etcdScript,
  FOUNDER,
  HEALTH_PORT,
  lendShell,
  MAX_MEMBERS,
  memberHost,
  memberNames,
  NOTICES,
  peerURL,
  shellCommand,
  TOOLS,
} from "../../kubernetes/etcd";
import { fromField, renderFlags } from "../../kubernetes/flags";
import { heapVariables, type Hosting, isHighlyAvailable } from "../../kubernetes/hosting";
import { SELECTORS } from "../../kubernetes/names";
import { type Content, type ControlPlanePod, type Mount, probes } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";
import { ABANDON, FOUNDED } from "./loss";
import { WITNESS_URL } from "./witness";

export const START_SCRIPT = readScript("control-plane/etcd/age.sh") + readScript("control-plane/etcd/start.sh");
const STARTED_SCRIPT = readScript("control-plane/etcd/started.sh");

const PAST = "/etc/etcd/past";

/** How long one member may take to defragment. */
export const DEFRAGMENT_SECONDS = 900;

/** What age.sh goes by. */
export const AGE_SETTINGS = {
  WITNESS_URL,
  TRIAL_URL: "http://127.0.0.1:2378",
  // As the agent's, which this layer cannot import.
  LOSS_REPORT: "seedbed-data-loss",
  BUCKET_SECONDS: 60,
  KEEP_REPLACED_SECONDS: 7 * 24 * 3600,
};

/** What a member's pod gains to restore lost data by itself. */
export type Rescuer = Pick<ControlPlanePod, "containers" | "initContainers" | "network" | "annotations" | "spec">;

export function membersOf(hosting: Hosting): string[] {
  return memberNames(isHighlyAvailable(hosting) ? MAX_MEMBERS : 1);
}

export function memberPod(hosting: Hosting, quotaBytes: number, secret: Content, rescuer?: Rescuer): ControlPlanePod {
  const { namespace } = hosting;
  const members = membersOf(hosting).map((member) => `${member}=${peerURL(member, namespace)}`);
  const { command, env, ...container } = etcdScript(hosting, {
    name: "etcd",
    script: START_SCRIPT,
    values: {
      MEMBERS: members.join(","),
      FOUNDER,
      PEER_PORT: 2380,
      NOTICES,
      PAST,
      ...AGE_SETTINGS,
      HAS_BACKUPS: String(rescuer !== undefined),
      HEALTH_URL: `http://127.0.0.1:${HEALTH_PORT}/readyz`,
    },
    login: { secret, pair: "server" },
    workingDir: ETCD_VOLUME,
    mounts: { [ETCD_VOLUME]: { volume: { name: "data" } }, [PAST]: pastOfShoot() },
  });
  const { livenessProbe, readinessProbe } = probes({ port: "health", live: "/livez", ready: "/readyz" });
  const etcd = {
    ...container,
    command: [...command, "etcd", ...memberFlags(namespace, quotaBytes)],
    env: [fromField("POD_NAME", "metadata.name"), ...heapVariables(hosting, "etcd"), ...env],
    ports: [
      { name: "client", containerPort: 2379 },
      { name: "peer", containerPort: 2380 },
      { name: "health", containerPort: HEALTH_PORT },
    ],
    readinessProbe,
    // etcd answers no read while it defragments, and would be killed each time before it had finished.
    livenessProbe: { ...livenessProbe, periodSeconds: 10, failureThreshold: DEFRAGMENT_SECONDS / 10 },
    // A failure takes ten seconds, so a member may wait an hour before it is restarted.
    startupProbe: {
      exec: { command: shellCommand(STARTED_SCRIPT, `${TOOLS}/sh`) },
      periodSeconds: 1,
      timeoutSeconds: 15,
      failureThreshold: 360,
    },
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
  };
  return {
    selector: SELECTORS.etcd,
    priority: "gardener-system-500",
    network: [
      "to-dns",
      "from-prometheus",
      ...(members.length > 1 ? ["to-etcd" as const] : []),
      ...(rescuer?.network ?? []),
    ],
    initContainers: [lendShell(hosting), ...(rescuer?.initContainers ?? [])],
    containers: [etcd, ...(rescuer?.containers ?? [])],
    annotations: rescuer?.annotations,
    spec: rescuer?.spec,
  };
}

/** The kubelet brings these files up to date within a minute or two, so they restart no member. */
function pastOfShoot(): Mount {
  const sources = [
    { configMap: { name: FOUNDED, optional: true } },
    { configMap: { name: ABANDON, optional: true, items: [{ key: "loss", path: "abandon" }] } },
  ];
  return { volume: { name: "past", projected: { sources } }, readOnly: true };
}

function memberFlags(namespace: string, quotaBytes: number): string[] {
  return [
    "--name=$(POD_NAME)",
    `--advertise-client-urls=https://${memberHost("$(POD_NAME)", namespace)}:2379`,
    `--initial-advertise-peer-urls=${peerURL("$(POD_NAME)", namespace)}`,
    ...renderFlags({
      "data-dir": `${ETCD_VOLUME}/data`,
      "initial-cluster-token": namespace,
      "listen-client-urls": "https://0.0.0.0:2379",
      "listen-peer-urls": "https://0.0.0.0:2380",
      "listen-metrics-urls": `http://0.0.0.0:${HEALTH_PORT}`,
      "client-cert-auth": true,
      "trusted-ca-file": `${ETCD_TLS}/ca.crt`,
      "cert-file": `${ETCD_TLS}/server.crt`,
      "key-file": `${ETCD_TLS}/server.key`,
      "peer-client-cert-auth": true,
      "peer-trusted-ca-file": `${ETCD_TLS}/peer-ca.crt`,
      "peer-cert-file": `${ETCD_TLS}/peer.crt`,
      "peer-key-file": `${ETCD_TLS}/peer.key`,
      "quota-backend-bytes": quotaBytes,
    }),
  ];
}
