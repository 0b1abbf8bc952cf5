import type { V1ConfigMap, V1Node } from "@kubernetes/client-node";
import { listed, POOL_LABEL } from "../kubernetes/names";
import { machinePath } from "../machines/names";
import type { Machine } from "../machines/pools/objects";
import type { KubeApi } from "../runtime/api";
import type { Problem } from "../spec/problems";
import type { GuardedShoot } from ".";
import type { Intent } from "./intent";
import { connectToRunningShoot } from "./running-shoot";

/**
 * Names the nodes that joined before the shoot published its new authorities, and so trust only the old ones. A
 * pool's nodes are left out, as the rotation replaces them.
 */
export async function nodesToRejoin(shoot: Pick<KubeApi, "get" | "list">): Promise<string | undefined> {
  const [published, nodes, machines] = await Promise.all([
    shoot.get<V1ConfigMap>("/api/v1/namespaces/kube-system/configmaps/kube-root-ca.crt"),
    shoot.list<V1Node>("/api/v1/nodes"),
    shoot.list<Machine>(machinePath("machines")),
  ]);
  const hasBoth = (published?.data?.["ca.crt"]?.match(/BEGIN CERTIFICATE/g) ?? []).length > 1;
  const writes = (published?.metadata?.managedFields ?? []).map(({ time = 0 }) => new Date(time).getTime());
  const since = hasBoth ? Math.max(...writes) : Infinity;
  const pooled = new Set(
    machines.map(({ metadata, status }) => metadata.labels?.[POOL_LABEL] && status?.nodeRef?.name),
  );
  const old = nodes.flatMap(({ metadata: { name = "", creationTimestamp = 0 } = {} }) =>
    pooled.has(name) || new Date(creationTimestamp).getTime() > since ? [] : [name],
  );
  if (old.length === 0) return undefined;
  return `these nodes trust only the old authorities, and must join again before activate (docs/nodes.md): ${listed(old)}`;
}

/** From `activate` on, the API's certificate comes from the new authorities. */
export async function objectionsToActivation(seed: KubeApi, shoot: GuardedShoot, tried: Intent): Promise<Problem[]> {
  const { spec, intent } = shoot;
  const activates = tried.rotation.authorities.phase === "prepare" && intent.rotation.authorities.phase === "activate";
  if (!activates || spec.workerless) return [];
  const message = await connectToRunningShoot(seed, shoot)
    .then(nodesToRejoin)
    .catch(
      (error: Error) =>
        `cannot ask the shoot whether its nodes trust the new authorities (${error.message}); run \`pulumi up\` with phase: prepare until its API answers`,
    );
  return message ? [{ path: "rotation.authorities", message }] : [];
}
