import {
  ETCD_TLS,
  ETCD_VOLUME,
  etcdctlLogin,
  etcdScript,
  lendShell,
  MAX_MEMBERS,
  memberHost,
  memberNames,
  peerURL,
  variables,
} from "../../kubernetes/etcd";
import { fromField, renderFlags } from "../../kubernetes/flags";
import { heapVariables, type Hosting, isHighlyAvailable } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { SELECTORS } from "../../kubernetes/names";
import { type Container, type Content, type ControlPlanePod, probes } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";

export const JOIN_SCRIPT = readScript("control-plane/etcd/join.sh");

const FOUNDER = "etcd-0";
const POD_NAME = fromField("POD_NAME", "metadata.name");

export function membersOf(hosting: Hosting): string[] {
  return memberNames(isHighlyAvailable(hosting) ? MAX_MEMBERS : 1);
}

/** A lone member is plain etcd. One of three starts through a script that finds the others. */
export function memberPod(hosting: Hosting, quotaBytes: number, secret: Content): ControlPlanePod {
  const { namespace } = hosting;
  const flags = memberFlags(namespace, quotaBytes);
  const cluster = membersOf(hosting)
    .map((member) => `${member}=${peerURL(member, namespace)}`)
    .join(",");
  const pod = { selector: SELECTORS.etcd, priority: "gardener-system-500" } as const;
  const common = [POD_NAME, ...heapVariables(hosting, "etcd")];
  const container = {
    name: "etcd",
    image: imageFor("etcd", hosting),
    ports: [
      { name: "client", containerPort: 2379 },
      { name: "peer", containerPort: 2380 },
      { name: "health", containerPort: 2381 },
    ],
    ...probes({ port: "health", live: "/livez", ready: "/readyz" }),
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    mounts: { [ETCD_TLS]: { secret }, [ETCD_VOLUME]: { volume: { name: "data" } } },
  } satisfies Container;
  if (!isHighlyAvailable(hosting)) {
    const command = ["/usr/local/bin/etcd", ...flags, `--initial-cluster=${cluster}`];
    // For `kubectl exec`, so that etcdctl is called the same way with one member as with three.
    const env = [...common, ...variables(etcdctlLogin("server"))];
    return { ...pod, network: ["to-dns", "from-prometheus"], containers: [{ ...container, command, env }] };
  }
  const { command, env, mounts } = etcdScript(hosting, {
    name: container.name,
    script: JOIN_SCRIPT,
    values: { MEMBERS: cluster, FOUNDER, PEER_PORT: 2380, NOTICES: "/tools/notices" },
    login: { secret, pair: "server" },
    mounts: container.mounts,
  });
  return {
    ...pod,
    network: ["to-dns", "to-etcd", "from-prometheus"],
    initContainers: [lendShell(hosting)],
    containers: [
      {
        ...container,
        command: [...command, "etcd", ...flags],
        env: [...common, ...env],
        mounts,
        workingDir: ETCD_VOLUME,
      },
    ],
  };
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
      "listen-metrics-urls": "http://0.0.0.0:2381",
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
