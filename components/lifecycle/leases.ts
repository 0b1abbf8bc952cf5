/** A controller does not give up its lease when it stops, so on waking its successor would wait for that to run out. */
import * as pulumi from "@pulumi/pulumi";
import { type KubeApi, unlessGone } from "../runtime/api";
import type { Cluster, Operation } from "../runtime/cluster";
import { mayRun, podsOf } from "../runtime/rollout";

/** Each names both a Deployment on the seed and its lease in the shoot. */
const CONTROLLERS = ["kube-controller-manager", "kube-scheduler"];

/** Those that have no pod and are to have none, so that nobody can be holding their lease. */
async function stopped(seed: KubeApi | undefined, namespace: string): Promise<string[]> {
  if (!seed) return [];
  const found = CONTROLLERS.map(async (name) => {
    const deployment = await seed.get("Deployment", { namespace, name });
    return deployment?.spec?.replicas === 0 && !(await podsOf(seed, deployment)).some(mayRun) ? [name] : [];
  });
  return (await Promise.all(found)).flat();
}

export function releasingLeases(shoot: string, seed: Cluster, namespace: string): Operation {
  return {
    shoot,
    name: "release-leases",
    async pending() {
      const names = await stopped(await seed.api(), namespace);
      return names.length > 0 ? `frees the leases of the stopped ${names.join(" and ")}` : undefined;
    },
    async run(api) {
      // Not a deletion, after which an admission rule for new objects could keep the lease from coming back.
      const free = { spec: { holderIdentity: "" } };
      for (const name of await stopped(await seed.api(), namespace))
        await api
          .patch("Lease", { namespace: "kube-system", name }, free)
          .catch(unlessGone)
          // It only saves seconds, and a webhook that refuses it may have no node to run on until the shoot is awake.
          .catch(({ message }: Error) =>
            pulumi.log.warn(`shoots.${shoot}: ${name} will wait for its old lease to run out (${message})`),
          );
      return undefined;
    },
  };
}
