/**
 * Keeps etcd from starting empty in a namespace that was lost and made again: nodes would still trust that shoot, find
 * no pod in it, and stop all that they run. The volumes share the namespace's fate, so its UID stands for them.
 */
import type { V1Namespace } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import type { Cluster } from "../runtime/cluster";
import { allOf, type Gate, withoutDependency } from "../runtime/gate";
import type { EtcdSpec } from "../spec/etcd";
import type { ShootSpec } from "../spec/shoot";
import type { GuardedShoot } from ".";

const MISSING = "none";

/** Asleep nothing starts and nothing is restored, so the question is left to the run that wakes the shoot. */
const unlessAsleep = ({ hibernated }: ShootSpec) => ({ ignoreChanges: hibernated ? ["input"] : [] });

/** Refuses before the first write. If the run may make the namespace, there is nothing to refuse, and it records `made`. */
export function probeNamespace(
  parent: pulumi.Resource,
  { name, spec, intent, seed: { cluster } }: GuardedShoot,
  isNew: Promise<boolean>,
  made: pulumi.Output<string>,
): { probe: pulumi.Resource; hasData: Gate } {
  const isExcused = Boolean(spec.etcd.restore ?? spec.etcd.abandonLostData) || spec.hibernated;
  const found = isNew.then(async (mayBeMissing) => {
    const api = await cluster.api();
    const uid = (await api?.get<V1Namespace>(`/api/v1/namespaces/${intent.namespace}`))?.metadata?.uid;
    return uid ?? (!api || mayBeMissing || isExcused ? undefined : MISSING);
  });
  const probe = cluster.guard<{ uid: string }>(
    parent,
    {
      name: `${name}/namespace`,
      values: { uid: pulumi.output(found).apply((uid) => (uid ? pulumi.output(uid) : made)) },
      judge: (now, before) =>
        isExcused || before?.uid === MISSING ? [] : objectionsToLoss(name, now.uid, before?.uid, spec.etcd),
    },
    unlessAsleep(spec),
  );
  // Not as a dependency, whose direction would differ from run to run.
  return { probe, hasData: pulumi.output(found.then((uid) => withoutDependency(allOf(uid ? probe : undefined)))) };
}

/** Has the last word. It must come after the restore, so that one that failed excuses nothing. */
export function guardData(
  { name, spec, namespaceUID }: { name: string; spec: ShootSpec; namespaceUID: pulumi.Output<string> },
  seed: Cluster,
  opts: pulumi.ComponentResourceOptions,
): pulumi.Resource {
  return seed.guard<{ namespaceUID: string }>(
    new pulumi.ComponentResource("seedbed:index:LostDataGuard", name, {}, opts),
    {
      name: `${name}/data`,
      values: { namespaceUID },
      judge: (now, before) => objectionsToLoss(name, now.namespaceUID, before?.namespaceUID, spec.etcd),
    },
    unlessAsleep(spec),
  );
}

export function objectionsToLoss(
  name: string,
  now: string | undefined,
  before: string | undefined,
  { restore, abandonLostData }: EtcdSpec,
): string[] {
  if (!now || !before || now === before || restore || abandonLostData === before) return [];
  return [
    `shoots.${name}.etcd.restore: is not set, but the shoot's namespace and its volumes were lost, and nodes that found it empty would stop every pod; ` +
      `name a snapshot there, or start empty with etcd.abandonLostData: ${before}`,
  ];
}
