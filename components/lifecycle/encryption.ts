/** Objects are encrypted as they are written, so after a change of key or of `encryptedResources` each is stored again. */
import { isDeepStrictEqual } from "node:util";
import type { KubernetesObject } from "@kubernetes/client-node";
import type * as pulumi from "@pulumi/pulumi";
import type { Intent } from "../guards/intent";
import { finishedIntent } from "../guards/observe";
import type { Hosting } from "../kubernetes/hosting";
import { listed } from "../kubernetes/names";
import { rootOf } from "../kubernetes/resources";
import type { KubeApi } from "../runtime/api";
import type { Cluster, Operation } from "../runtime/cluster";
import type { Barrier } from "../runtime/barrier";
import { failure } from "../runtime/mode";
import { waitForOldServers } from "../runtime/old-servers";
import { currentPass } from "../runtime/pass";
import { ApiError } from "../runtime/rest";
import { findLeftovers, objectionToLeftovers } from "./leftovers";

const AT_ONCE = 16;

/**
 * Its keys are all resources that have ever been encrypted beside Secrets: objects stay so after their resource has left the
 * list, and a rotation must not miss them. It lives in the shoot, so that a restore brings back the one that fits the data.
 */
const LEDGER = { namespace: "kube-system", name: "seedbed-encrypted-resources" };

async function readLedger(shoot: KubeApi): Promise<string[]> {
  return Object.keys((await shoot.get("ConfigMap", LEDGER))?.data ?? {});
}

export interface RotatingShoot {
  readonly name: string;
  readonly hosting: Hosting;
  readonly intent: Intent;
  readonly seed: Cluster;
}

/** Due on every run of the phase `activate`, since a restore may have brought back Secrets under the old key. */
export function rewriting({ name, hosting, intent, seed }: RotatingShoot): Operation {
  const { namespace, encryption, rotation } = intent;
  const path = `shoots.${name}.rotation.encryptionKey`;
  return {
    shoot: name,
    name: "rewrite-secrets",
    pending: async () => "stores every Secret again, so that the new key encrypts it",
    async run(api) {
      const problem = await onceOldServersStop(seed, namespace, path, async () => {
        for (const resource of new Set(["secrets", ...(encryption?.resources ?? []), ...(await readLedger(api))]))
          await rewrite(api, resource);
      });
      if (problem) return problem;
      const home = await seed.api();
      const objection =
        home && objectionToLeftovers(await findLeftovers(home, hosting, rotation.encryptionKey), "activate");
      return objection && `${path}: ${objection}`;
    },
  };
}

/**
 * Opens when the API server may lose the old key. etcd itself is asked, once it runs on the data that it will keep:
 * whatever `activate` found, a restore may have come since.
 */
export function checkedForOldKey(parent: pulumi.Resource, shoot: RotatingShoot, after: Barrier): Barrier {
  const { name, hosting, intent, seed } = shoot;
  const path = `shoots.${name}.rotation.encryptionKey`;
  const wanted = intent.rotation.encryptionKey;
  const isDue = async (api: KubeApi) =>
    wanted.phase === "complete" &&
    !isDeepStrictEqual((await finishedIntent(api, intent.namespace))?.rotation.encryptionKey, wanted);
  let hasPassed = false;
  const check: Operation = {
    shoot: name,
    name: "check-encryption",
    pending: async (api) =>
      (await isDue(api)) ? "checks that etcd holds nothing under the old encryption key" : undefined,
    async run(api) {
      const objection = objectionToLeftovers(await findLeftovers(api, hosting, wanted), "complete");
      hasPassed = !objection;
      return objection && `${path}: ${objection}`;
    },
  };
  // `--exclude` and `--target` can leave the operation out, but not a barrier. A held shoot keeps its keys as they are.
  return seed.barrier(seed.operation(parent, check, after), async (api) => {
    if (hasPassed || currentPass().held.includes(name) || !(await isDue(api))) return;
    throw failure(
      `${path}: this run leaves out check-encryption, so it cannot drop the old key; make a whole \`pulumi up\``,
    );
  });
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
        const data = Object.fromEntries(resources.map((name) => [name, ""]));
        await api.merge("ConfigMap", { metadata: LEDGER, data });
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
    return `${path}: not every object could be rewritten (${(error as Error).message}); fix that and run \`pulumi up\` again`;
  }
}

/** The path of an API version that serves the resource. Undefined while its CRD is not installed, or if etcd does not hold it. */
async function versionPath(shoot: KubeApi, plural: string, group: string): Promise<string | undefined> {
  if (!group) return rootOf("v1");
  for (const version of await shoot.versionsOf(group)) {
    const verbs = (await shoot.discover(version))?.find(({ name }) => name === plural)?.verbs;
    if (verbs?.includes("list") && verbs.includes("update")) return rootOf(version);
  }
  return undefined;
}

/** Stores every object of a resource again. The API server skips those that are already stored as it would store them. */
export async function rewrite(shoot: KubeApi, resource: string): Promise<void> {
  const [plural = "", ...group] = resource.split(".");
  const root = await versionPath(shoot, plural, group.join("."));
  const objects = root ? await shoot.rest.list<KubernetesObject>(`${root}/${plural}`) : [];
  const rewriteRest = async (): Promise<void> => {
    for (let object = objects.pop(); object; object = objects.pop()) {
      const { namespace, name } = object.metadata ?? {};
      try {
        await shoot.rest.send("PUT", `${root}${namespace ? `/namespaces/${namespace}` : ""}/${plural}/${name}`, object);
      } catch (error) {
        // Deleted or written since the list. An object whose namespace is gone gets a 404 too, and only etcd can tell.
        if (!(error instanceof ApiError && [404, 409].includes(error.status))) throw error;
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, rewriteRest));
}
