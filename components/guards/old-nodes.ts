import { listed, POOL_LABEL } from "../kubernetes/names";
import { MACHINE_NAMESPACE } from "../machines/names";
import type { KubeApi } from "../runtime/api";
import type { Problem } from "../spec/problems";
import type { GuardedShoot } from "./shoot";
import type { Intent } from "./intent";
import { connectToRunningShoot } from "./running-shoot";

/**
 * Names the nodes that joined before the shoot published its new CAs, and so trust only the old ones. A
 * pool's nodes are left out, as the rotation replaces them.
 */
export async function nodesToRejoin(shoot: KubeApi): Promise<string | undefined> {
  const [published, nodes, machines] = await Promise.all([
    shoot.get("ConfigMap", { namespace: "kube-system", name: "kube-root-ca.crt" }),
    shoot.list("Node"),
    shoot.list("Machine", { namespace: MACHINE_NAMESPACE }),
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
  return `these nodes trust only the old CAs, and must join again before activate (docs/nodes.md): ${listed(old)}`;
}

/** From `activate` on, the API's certificate comes from the new CAs. */
export async function objectionsToActivation(seed: KubeApi, shoot: GuardedShoot, tried: Intent): Promise<Problem[]> {
  const { spec, intent } = shoot;
  const activates = tried.rotation.authorities.phase === "prepare" && intent.rotation.authorities.phase === "activate";
  if (!activates || spec.workerless) return [];
  const message = await connectToRunningShoot(seed, shoot)
    .then(nodesToRejoin)
    .catch(
      (error: Error) =>
        `cannot ask the shoot whether its nodes trust the new CAs (${error.message}); run \`pulumi up\` with phase: prepare until its API answers`,
    );
  return message ? [{ path: "rotation.authorities", message }] : [];
}
