import type { V1Secret } from "@kubernetes/client-node";
import { ApiError, type KubeApi } from "../runtime/api";

const AT_ONCE = 16;

/** Stores every Secret again, which encrypts it with the current key. The API server skips those that already are. */
export async function rewriteSecrets(shoot: Pick<KubeApi, "list" | "send">): Promise<void> {
  const secrets = await shoot.list<V1Secret>("/api/v1/secrets");
  const rewriteRest = async (): Promise<void> => {
    for (let secret = secrets.pop(); secret; secret = secrets.pop()) {
      try {
        await shoot.send("PUT", `/api/v1/namespaces/${secret.metadata?.namespace}/secrets/${secret.metadata?.name}`, secret);
      } catch (error) {
        // Deleted since the list, or written since, and so with the current key.
        if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, rewriteRest));
}
