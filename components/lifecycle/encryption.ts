/** Objects are encrypted as they are written, so after a change of key or of `encryptedResources` each is stored again. */
import { isDeepStrictEqual } from "node:util";
import type { KubernetesObject, V1APIGroup, V1APIResourceList, V1ConfigMap, V1Pod } from "@kubernetes/client-node";
import type { Intent } from "../guards/intent";
import { finishedIntent } from "../guards/past-runs";
import { listed, SELECTORS } from "../kubernetes/names";
import { ApiError, type KubeApi, waitUntil } from "../runtime/api";
import type { Cluster, Operation } from "../runtime/cluster";

type Shoot = Pick<KubeApi, "get" | "list" | "send">;

const AT_ONCE = 16;
const SHUTDOWN_SECONDS = 120;

/**
 * Its keys are all resources that have ever been encrypted beside Secrets: objects stay so after their resource has left the
 * list, and a rotation must not miss them. It lives in the shoot, so that a restore brings back the one that fits the data.
 */
const LEDGER = { folder: "/api/v1/namespaces/kube-system/configmaps", name: "seedbed-encrypted-resources" };

async function readLedger(shoot: Shoot): Promise<string[]> {
  return Object.keys((await shoot.get<V1ConfigMap>(`${LEDGER.folder}/${LEDGER.name}`))?.data ?? {});
}

/** Due on every run of the phase `activate`, since a restore may have brought back Secrets under the old key. */
export function rewriting(shoot: string, seed: Cluster, { namespace, encryption }: Intent): Operation {
  return {
    shoot,
    name: "rewrite-secrets",
    pending: async () => "stores every Secret again, so that the new key encrypts it",
    run: (api) =>
      onceOldServersStop(seed, namespace, `shoots.${shoot}.rotation.encryptionKey`, async () => {
        for (const resource of new Set(["secrets", ...(encryption?.resources ?? []), ...(await readLedger(api))]))
          await rewrite(api, resource);
      }),
  };
}

/** For a shoot with `encryptedResources`. */
export function encrypting(shoot: string, seed: Cluster, { namespace, encryption }: Intent): Operation {
  const { resources = [] } = encryption ?? {};
  return {
    shoot,
    name: "encrypt-resources",
    async pending(api) {
      const home = await seed.api();
      const finished = home && (await finishedIntent(home, namespace));
      // etcd may have gone back to older data by itself. A preview must work while the API is down.
      const noted = await readLedger(api).catch(() => resources);
      return isDeepStrictEqual(finished?.encryption, encryption) && resources.every((name) => noted.includes(name))
        ? undefined
        : `stores all ${listed(resources)} again, so that they are encrypted`;
    },
    run: (api) =>
      onceOldServersStop(seed, namespace, `shoots.${shoot}.kubeAPIServer.encryptedResources`, async () => {
        const [path, data] = [
          `${LEDGER.folder}/${LEDGER.name}`,
          Object.fromEntries(resources.map((name) => [name, ""])),
        ];
        await ((await api.get(path))
          ? api.send("PATCH", path, { data })
          : api.send("POST", LEDGER.folder, { metadata: { name: LEDGER.name }, data }));
        for (const resource of resources) await rewrite(api, resource);
      }),
  };
}

async function onceOldServersStop(seed: Cluster, namespace: string, path: string, work: () => Promise<void>) {
  try {
    const home = await seed.api();
    if (home) await waitForOldServers(home, namespace);
    await work();
    return undefined;
  } catch (error) {
    return `${path}: not every object could be rewritten (${(error as Error).message}); mend that and run \`pulumi up\` again`;
  }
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

/** The path of an API version that serves the resource. Undefined while its CRD is not installed, or if etcd does not hold it. */
async function versionPath(shoot: Shoot, plural: string, group: string): Promise<string | undefined> {
  if (!group) return "/api/v1";
  for (const { groupVersion } of (await shoot.get<V1APIGroup>(`/apis/${group}`))?.versions ?? []) {
    const served = await shoot.get<V1APIResourceList>(`/apis/${groupVersion}`);
    if (
      served?.resources.some(({ name, verbs }) => name === plural && verbs.includes("list") && verbs.includes("update"))
    )
      return `/apis/${groupVersion}`;
  }
  return undefined;
}

/** Stores every object of a resource again. The API server skips those that are already stored as it would store them. */
export async function rewrite(shoot: Shoot, resource: string): Promise<void> {
  const [plural = "", ...group] = resource.split(".");
  const root = await versionPath(shoot, plural, group.join("."));
  const objects = root ? await shoot.list<KubernetesObject>(`${root}/${plural}`) : [];
  const rewriteRest = async (): Promise<void> => {
    for (let object = objects.pop(); object; object = objects.pop()) {
      const { namespace, name } = object.metadata ?? {};
      try {
        await shoot.send("PUT", `${root}${namespace ? `/namespaces/${namespace}` : ""}/${plural}/${name}`, object);
      } catch (error) {
        // Deleted since the list, or written since, and so with the current key.
        if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, rewriteRest));
}
