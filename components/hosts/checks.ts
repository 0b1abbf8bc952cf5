/** What stands in the way of a host, all of it at once. */
import type { V1Node } from "@kubernetes/client-node";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { contains, familyOf, rangeOf } from "../kubernetes/addresses";
import { listed, POOL_LABEL } from "../kubernetes/names";
import { minorOf, NEEDS_CGROUP_V2 } from "../kubernetes/versions";
import { sha256 } from "../runtime/component";
import { isReady } from "../runtime/rollout";
import { fieldOf, type PooledHost, stays } from "../spec/hosts";
import type { Problem } from "../spec/problems";
import type { ShootSpec } from "../spec/shoot";
import { isFolder } from "../spec/workers-fields";
import { certificatesIn, nodeNameIn } from "./certificates";
import { uploadsOf } from "./downloads";
import { familiesOf } from "./files";
import { factsOf, type ObservedHost } from "./observe";
import type { HostFacts } from "./probe";
import { HOME } from "./script";

export interface Fleet {
  readonly spec: ShootSpec;
  readonly hosts: readonly ObservedHost[];
  /** Undefined if the shoot is new, or its API does not answer. */
  readonly nodes?: readonly V1Node[];
  /** The certificates of the shoot's cluster CAs that the state has, in PEM. */
  readonly authorities: string;
}

export interface Finding extends Problem {
  readonly host: string;
}

const MOST_SKEW_SECONDS = 30;

export const nodeOf = ({ nodes }: Pick<Fleet, "nodes">, name: string) =>
  nodes?.find(({ metadata }) => metadata?.name === name);

export const isLeaving = ({ listed: host }: ObservedHost): boolean => !host || !stays(host);

/** Whether its kubelet is this shoot's. One that has missed a whole rotation knows none of today's CAs. */
export function isOurs(
  fleet: Fleet,
  { record }: ObservedHost,
  { certificates: { trust }, applied }: HostFacts,
): boolean {
  const own = certificatesIn(fleet.authorities).map(({ fingerprint256 }) => fingerprint256);
  return (
    certificatesIn(trust).some(({ fingerprint256 }) => own.includes(fingerprint256)) ||
    (record !== undefined && applied?.trust === sha256(trust))
  );
}

/** It keeps those that it has had as a node. Shorter than the shoot's families if it lacks one. */
export function nodeIPsOf(fleet: Fleet, host: ObservedHost, { addresses }: HostFacts): string[] {
  const reported = (nodeOf(fleet, host.name)?.status?.addresses ?? []).flatMap(({ type, address }) =>
    type === "InternalIP" ? address : [],
  );
  const preferred = host.listed?.nodeIPs ?? [
    ...(host.record?.nodeIPs ?? reported),
    host.listed?.address ?? "",
    ...addresses,
  ];
  return familiesOf(fleet.spec).flatMap(
    (family) => preferred.find((one) => familyOf(one) === family && addresses.includes(one)) ?? [],
  );
}

/** A warning does not stop the run. */
export function findingsOf(fleet: Fleet): Finding[] {
  return fleet.hosts.flatMap((host) =>
    [...(isLeaving(host) ? aboutLeaving(fleet, host) : aboutStaying(fleet, host))].map((found) => ({
      ...(typeof found === "string" ? { message: found } : { message: found.warning, warning: true }),
      host: host.name,
      path: fieldOf(host),
    })),
  );
}

type Found = Generator<string | { readonly warning: string }>;

export const TO_REACH = "check its routes and DNS, the firewalls between, and endpoint.sourceRanges";

const GIVE_UP = "give it up with `abandon: true`";

function* aboutLeaving(fleet: Fleet, { name, listed: host, record, probed }: ObservedHost): Found {
  const back = record && `put it back as ${name}: {address: ${record.address}}`;
  if (!record && host?.remove && nodeOf(fleet, name))
    yield "is a node that Seedbed has not adopted; first deploy it without `remove`";
  else if (!host && fleet.spec.deletionProtection)
    yield `has left the config, and removing it drains and resets it; ${back} with its hostKey and \`remove: true\`, or set deletionProtection: false`;
  else if (probed && "fault" in probed)
    yield `cannot be reset: ${probed.fault}. If it is gone for good, ${host ? "" : `${back}, and `}${GIVE_UP}${host ? " in place of `remove`" : ""}`;
}

function* aboutStaying(fleet: Fleet, host: ObservedHost): Found {
  const { probed, listed: spec, record } = host;
  if (!probed || !spec) return;
  const node = nodeOf(fleet, host.name);
  if ("fault" in probed) {
    const hasJoined = record ?? node?.metadata?.labels?.[POOL_LABEL];
    if (!probed.isSilent) yield probed.fault;
    else if (hasJoined) yield { warning: `${probed.fault}, so this run leaves it out; start it, or ${GIVE_UP}` };
    else yield `${probed.fault}; check its address, and that sshd runs there`;
    return;
  }
  const { facts } = probed;
  if (Math.abs(facts.skewSeconds) > MOST_SKEW_SECONDS) {
    const message = `its clock is ${Math.abs(facts.skewSeconds)} s ${facts.skewSeconds > 0 ? "ahead of" : "behind"} this machine's; set both by NTP`;
    yield facts.applied ? { warning: message } : message;
  }
  // No refusal yet, as this may be the run that lets it in.
  if (facts.unreachable) yield { warning: `does not reach the shoot's endpoint (${facts.unreachable}); ${TO_REACH}` };
  yield* aboutSystem(fleet.spec, spec, facts);
  yield* aboutAddresses(fleet, host, facts);
  yield* aboutIdentity(fleet, host, facts, node);
}

function* aboutSystem({ nodeSettings, addons }: ShootSpec, { version }: PooledHost, facts: HostFacts): Found {
  const { architecture, runtime, applied } = facts;
  const { downloads, httpProxy, registryMirrors, insecureRegistries } = nodeSettings;
  if (!facts.hasSystemd) yield "does not run systemd; use a Debian, Ubuntu or Red Hat-like system";
  if (!["amd64", "arm64"].includes(architecture)) yield `is ${architecture}; use an amd64 or arm64 machine`;
  else if (downloads && isFolder(downloads) && facts.installed !== version) {
    const missing = uploadsOf(downloads, version, architecture, runtime !== undefined).flatMap(([file]) =>
      existsSync(file) ? [] : resolve(file),
    );
    if (missing.length > 0) yield `needs ${listed(missing)}; put them there, as docs/hosts.md says`;
  }
  if (minorOf(version) >= NEEDS_CGROUP_V2 && !facts.hasCgroupV2)
    yield `has cgroup v1, on which the kubelet of ${version} does not start; boot it with systemd.unified_cgroup_hierarchy=1`;
  const stopped = "has a containerd that does not run; start it, or remove it so that Seedbed installs one";
  if (runtime?.isStopped) yield applied ? { warning: stopped } : stopped;
  if (runtime?.lacksCNI && !facts.hasKubelet && addons.networkPlugin === "calico")
    yield "has a containerd that would not find Calico, as Debian's does not; set bin_dir to /opt/cni/bin in /etc/containerd/config.toml, and restart it";
  if (runtime?.lacksCRI)
    yield "has a containerd whose CRI plugin is off, as Docker's has; take cri out of disabled_plugins in /etc/containerd/config.toml, and restart it";
  if (runtime && !applied && (httpProxy || registryMirrors || insecureRegistries.length > 0))
    yield {
      warning: "keeps its own container runtime, which does not get the proxy and the registries of nodeSettings",
    };
}

function* aboutAddresses(fleet: Fleet, host: ObservedHost, facts: HostFacts): Found {
  const [own, families] = [nodeIPsOf(fleet, host, facts), familiesOf(fleet.spec)];
  const { pods, services } = fleet.spec.networks;
  if (own.length < families.length)
    yield `has only ${listed(facts.addresses)}, and needs ${host.listed?.nodeIPs?.join(" and ") ?? `an address of ${families.join(" and of ")}`}; give it that, or correct nodeIPs`;
  for (const address of own) {
    const range = [...pods, ...services].find((one) => contains(rangeOf(one), address));
    if (range) yield `its address ${address} lies in ${range}, which the shoot uses; set nodeIPs to another`;
  }
  for (const other of fleet.hosts.filter((one, index) => isLeaving(one) || index < fleet.hosts.indexOf(host))) {
    const theirs = factsOf(other);
    if (theirs?.machineID === facts.machineID)
      yield isLeaving(other)
        ? `is the same machine as ${other.name}; remove that in a run of its own first`
        : `has the machine id of ${other.name}; if it is a clone, delete its /etc/machine-id and run systemd-machine-id-setup`;
    else if (theirs && !isLeaving(other) && nodeIPsOf(fleet, other, theirs).some((one) => own.includes(one)))
      yield `would have the address of ${other.name} as a node; set nodeIPs on both`;
  }
}

function* aboutIdentity(fleet: Fleet, host: ObservedHost, facts: HostFacts, node?: V1Node): Found {
  const joinedAs = nodeNameIn(facts.certificates.client) ?? host.name;
  if (facts.hasKubelet && !isOurs(fleet, host, facts))
    yield `has the kubelet of another cluster; remove it from that one, and run \`${facts.applied ? `bash ${HOME}/node.sh reset` : "kubeadm reset"}\` on it`;
  else if (facts.hasKubelet && joinedAs !== host.name)
    yield `has joined this shoot as ${joinedAs}; list it under that name, or first remove it in a run of its own`;
  else if (node && isReady(node) && !facts.hasKubelet && node.status?.nodeInfo?.machineID !== facts.machineID)
    yield "another machine is ready as the node of this name; choose another name, or run again once that node is not ready";
}
