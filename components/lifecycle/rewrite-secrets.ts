import type { V1Pod, V1Secret } from "@kubernetes/client-node";
import { SELECTORS } from "../kubernetes/names";
import { ApiError, type KubeApi, waitUntil } from "../runtime/api";
import type { Cluster, Operation } from "../runtime/cluster";

const AT_ONCE = 16;
const SHUTDOWN_SECONDS = 120;

/** Due on every run of the phase `activate`, since a restore may have brought back Secrets under the old key. */
export function rewriting(shoot: string, seed: Cluster, namespace: string): Operation {
  return {
    shoot,
    name: "rewrite-secrets",
    pending: async () => "stores every Secret again, so that the new key encrypts it",
    async run(api) {
      try {
        const home = await seed.api();
        if (home) await waitForOldServers(home, namespace);
        await rewriteSecrets(api);
        return undefined;
      } catch (error) {
        return `shoots.${shoot}.rotation.encryptionKey: not every Secret could be rewritten (${(error as Error).message}); mend that and run \`pulumi up\` again`;
      }
    },
  };
}

/** A rollout counts as done while old API servers are still shutting down, and those encrypt with the old key to the last. */
export async function waitForOldServers(
  seed: Pick<KubeApi, "list">,
  namespace: string,
  seconds = SHUTDOWN_SECONDS,
): Promise<void> {
  const left = await waitUntil(seconds, async () => {
    const pods = await seed.list<V1Pod>(`/api/v1/namespaces/${namespace}/pods`, SELECTORS.apiServer);
    const stopping = pods.find(({ metadata }) => metadata?.deletionTimestamp);
    return stopping && `pod ${stopping.metadata?.name} has not stopped`;
  });
  if (left) throw new Error(left);
}

/** Stores every Secret again, which encrypts it with the current key. The API server skips those that already are. */
export async function rewriteSecrets(shoot: Pick<KubeApi, "list" | "send">): Promise<void> {
  const secrets = await shoot.list<V1Secret>("/api/v1/secrets");
  const rewriteRest = async (): Promise<void> => {
    for (let secret = secrets.pop(); secret; secret = secrets.pop()) {
      try {
        await shoot.send(
          "PUT",
          `/api/v1/namespaces/${secret.metadata?.namespace}/secrets/${secret.metadata?.name}`,
          secret,
        );
      } catch (error) {
        // Deleted since the list, or written since, and so with the current key.
        if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, rewriteRest));
}
