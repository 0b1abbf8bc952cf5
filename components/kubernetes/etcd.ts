/** What etcd's own pods, and those that back it up, must agree on. */
import { literal } from "./flags";
import { imageFor, type ImageSettings } from "./images";
import type { Container, Content } from "./pod";

export const ETCD_URL = "https://etcd-client:2379";
export const ETCD_TLS = "/etc/etcd/tls";
/** Where a member's volume is mounted. The data in use is its folder `data`. */
export const ETCD_VOLUME = "/var/lib/etcd";
export const MAX_MEMBERS = 3;
/** Where a member answers probes and serves its metrics. */
export const HEALTH_PORT = 2381;

/** The member that starts a cluster, and that a restore gives the data to. The others join it. */
export const FOUNDER = "etcd-0";

/** Where init containers put the programs that they lend. */
export const TOOLS = "/tools";
/** Where a member's containers leave each other messages. */
export const NOTICES = `${TOOLS}/notices`;

export function memberNames(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `etcd-${index}`);
}

export function memberHost(member: string, namespace: string): string {
  return `${member}.etcd-peer.${namespace}.svc`;
}

export function peerURL(member: string, namespace: string): string {
  return `https://${memberHost(member, namespace)}:2380`;
}

export function claimOf(member: string): string {
  return `data-${member}`;
}

type Variables = Readonly<Record<string, string | number | undefined>>;

/** A container's `env`, with values that the kubelet passes on as they are. */
export function variables(values: Variables): { name: string; value: string }[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [{ name, value: literal(String(value)) }],
  );
}

/** Runs a constant script. Values reach it through variables only. */
export function shellCommand(script: string, shell = "/bin/sh"): string[] {
  return [shell, "-euo", "pipefail", "-c", literal(script)];
}

/** etcd's image has no shell. This init container lends one, which must be linked statically, to each `etcdScript`. */
export function lendShell(settings: ImageSettings): Container {
  return {
    name: "shell",
    image: imageFor("busybox", settings),
    command: shellCommand(`cp -f /bin/busybox ${TOOLS}/busybox && ${TOOLS}/busybox --install -s ${TOOLS}`),
    resources: { requests: { cpu: "10m", memory: "16Mi" } },
    mounts: { [TOOLS]: { scratch: "tools" } },
  };
}

export function etcdctlLogin(pair: string): Variables {
  return {
    ETCDCTL_CACERT: `${ETCD_TLS}/ca.crt`,
    ETCDCTL_CERT: `${ETCD_TLS}/${pair}.crt`,
    ETCDCTL_KEY: `${ETCD_TLS}/${pair}.key`,
    ETCDCTL_DIAL_TIMEOUT: "10s",
  };
}

export interface EtcdScript extends Pick<Container, "name" | "mounts" | "workingDir"> {
  readonly script: string;
  readonly values: Variables;
  /** What etcdctl logs in with: a Secret with `ca.crt`, `<pair>.crt` and `<pair>.key`. */
  readonly login?: { readonly secret: Content; readonly pair: string };
}

/** A container of etcd's image that runs a script. */
export function etcdScript(settings: ImageSettings, { script, values, login, mounts, ...container }: EtcdScript) {
  const client = login && { ...etcdctlLogin(login.pair), ENDPOINT: ETCD_URL };
  return {
    ...container,
    image: imageFor("etcd", settings),
    command: shellCommand(script, `${TOOLS}/sh`),
    env: variables({ PATH: `/usr/local/bin:${TOOLS}`, ...client, ...values }),
    resources: { requests: { cpu: "20m", memory: "64Mi" } },
    mounts: { [TOOLS]: { scratch: "tools" }, ...(login && { [ETCD_TLS]: { secret: login.secret } }), ...mounts },
  } satisfies Container;
}

/** Empty when the image's tag does not tell. */
export function etcdVersionOf(image: string): string {
  return /:v?(\d+\.\d+\.\d+)[^/]*$/.exec(image)?.[1] ?? "";
}

/** The CronJob that takes snapshots. */
export const BACKUP = "etcd-backup";
/** The Deployment that keeps the continuous log. */
export const BACKUP_LOG = "etcd-log";
/** The container beside each member that restores lost data. */
export const RESCUE = "etcd-rescue";
