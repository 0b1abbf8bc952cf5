import { checksumOfTrust, TRUSTS } from "../hosts/node";
import { listed } from "../kubernetes/names";
import type { Inside } from "../runtime/inside";
import { isReady } from "../runtime/rollout";
import { hostsOf, stays } from "../spec/hosts";
import type { ShootSpec } from "../spec/shoot";
import { type Facts, objection, type Question } from "./facts";
import { unpooled } from "./skew";

export const TRUST = ["rootCA", "nodes", "machines"] as const;

/** When the shoot published its new CAs beside the old. */
function publishedAt(published: Inside<"rootCA">["rootCA"]): number {
  const hasBoth = (published?.data?.["ca.crt"]?.match(/BEGIN CERTIFICATE/g) ?? []).length > 1;
  const writes = (published?.metadata?.managedFields ?? []).map(({ time = 0 }) => new Date(time).getTime());
  return hasBoth ? Math.max(...writes) : Infinity;
}

/**
 * Names the nodes that joined before the shoot published its new CAs, and so trust only the old ones. A
 * pool's nodes are left out, as the rotation replaces or renews them.
 */
export function nodesToRejoin(inside: Inside<(typeof TRUST)[number]>): string | undefined {
  const since = publishedAt(inside.rootCA);
  const old = unpooled(inside).flatMap(({ metadata: { name = "", creationTimestamp = 0 } = {} }) =>
    new Date(creationTimestamp).getTime() > since ? [] : [name],
  );
  if (old.length === 0) return undefined;
  return `these nodes trust only the old CAs, and must join again before activate (docs/nodes.md): ${listed(old)}`;
}

/** Those that `prepare` could not reach, and whose pods still run. One that is down is renewed by the first run that finds it up. */
function hostsToRenew(spec: ShootSpec, { rootCA, nodes }: Inside<"rootCA" | "nodes">): string | undefined {
  const staying = hostsOf(spec)
    .filter(stays)
    .map(({ name }) => name);
  const trust = checksumOfTrust(rootCA?.data?.["ca.crt"] ?? "");
  const old = nodes
    .filter(isReady)
    .flatMap(({ metadata: { name = "", annotations = {} } = {} }) =>
      staying.includes(name) && annotations[TRUSTS] !== trust ? name : [],
    );
  if (old.length === 0) return undefined;
  return `these hosts trust only the old CAs: ${listed(old)}; run \`pulumi up\` with phase: prepare once SSH reaches them, or give them up`;
}

/** The kube-proxy and CoreDNS that a shoot has from elsewhere, as from kubeadm. Both read the CAs only when they start. */
function podsToRestart({ kubeProxy, addons }: ShootSpec, { rootCA, pods }: Inside<"rootCA" | "pods">) {
  const apps = [kubeProxy.enabled === false && "kube-proxy", addons.coreDNS.enabled === false && "kube-dns"];
  const old = pods.flatMap(
    ({ metadata: { name = "", namespace, labels = {}, creationTimestamp = 0, deletionTimestamp } = {} }) => {
      const isOld = !deletionTimestamp && new Date(creationTimestamp).getTime() < publishedAt(rootCA);
      return isOld && namespace === "kube-system" && apps.includes(labels["k8s-app"] ?? "") ? name : [];
    },
  );
  if (old.length === 0) return undefined;
  return `these pods in kube-system trust only the old CAs, so Services or DNS would go stale: ${listed(old)}; restart their workloads with \`kubectl rollout restart\``;
}

/** From `activate` on, the API's certificate comes from the new CAs. */
export function aboutNodes({ spec, intent, recorded }: Facts): Question[] {
  const activates =
    recorded?.intent.rotation.authorities.phase === "prepare" && intent.rotation.authorities.phase === "activate";
  if (!activates || spec.workerless) return [];
  const path = "rotation.authorities";
  const answer = (inside: Inside<(typeof TRUST)[number] | "pods">) =>
    objection(path, nodesToRejoin(inside) ?? hostsToRenew(spec, inside) ?? podsToRestart(spec, inside));
  const silence = (reason: string) =>
    objection(
      path,
      `cannot ask the shoot whether its nodes trust the new CAs (${reason}); run \`pulumi up\` with phase: prepare until its API answers`,
    );
  return [{ topics: [...TRUST, "pods"], answer, silence }];
}
