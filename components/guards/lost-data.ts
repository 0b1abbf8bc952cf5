/**
 * Keeps etcd from starting empty in a namespace that was lost and made again: nodes would still trust that shoot, find
 * no pod in it, and stop all that they run. The PVCs share the namespace's fate, so its UID stands for them. Within one
 * namespace the members look after themselves, as start.sh says.
 */
import * as pulumi from "@pulumi/pulumi";
import { isPutBack, keptDisks, readVolumes, terminatingClaims, type Volumes } from "../control-plane/etcd/disks";
import type { Cluster } from "../runtime/cluster";
import { allOf, type Barrier, valueOf, withoutDependency } from "../runtime/barrier";
import { failure } from "../runtime/mode";
import type { EtcdSpec } from "../spec/etcd";
import type { ShootSpec } from "../spec/shoot";
import type { GuardedShoot } from "./shoot";

const MISSING = "none";

/** Asleep nothing starts and nothing is restored, so the question is left to the run that wakes the shoot. */
const unlessAsleep = ({ hibernated }: ShootSpec) => ({ ignoreChanges: hibernated ? ["input"] : [] });

/** Refuses before the first write. If the run may make the namespace, there is nothing to refuse, and it records `made`. */
export function probeNamespace(
  parent: pulumi.Resource,
  { name, spec, intent, seed: { cluster }, observed }: GuardedShoot,
  isNew: Promise<boolean>,
  made: pulumi.Output<string>,
): { probe: pulumi.Resource; hasData: Barrier } {
  const isExcused = Boolean(spec.etcd.restore ?? spec.etcd.abandonLostData) || spec.hibernated;
  const found = isNew.then(async (mayBeMissing) => {
    const seen = await observed();
    return seen?.uid ?? (!seen || mayBeMissing || isExcused || isPutBack(seen.volumes) ? undefined : MISSING);
  });
  const volumes = async () => (await observed())?.volumes;
  const probe = cluster.guard<{ uid: string }>(
    parent,
    {
      name: `${name}/namespace`,
      values: { uid: pulumi.output(found).apply((uid) => (uid ? pulumi.output(uid) : made)) },
      validate: async (now, before) =>
        isExcused || before?.uid === MISSING
          ? []
          : objectionsToLoss(name, now.uid, before?.uid, spec.etcd, await volumes()),
    },
    unlessAsleep(spec),
  );
  // Not as a dependency, whose direction would differ from run to run.
  const passed = pulumi.output(found.then((uid) => withoutDependency(allOf(uid ? probe : undefined))));
  return { probe, hasData: passed.apply(async () => refuseTerminating(name, intent.abandoned, await volumes())) };
}

/** On every run, as a PVC is deleted while the config stays. A shoot that is being given up has nothing to save. */
async function refuseTerminating(name: string, isAbandoned: boolean, volumes?: Volumes): Promise<pulumi.Resource[]> {
  if (!volumes) return [];
  const refusals = isAbandoned ? [] : terminatingClaims(volumes);
  if (refusals.length > 0) throw failure(refusals.map((text) => `shoots.${name}.etcd: ${text}`).join("\n"));
  for (const text of keptDisks(volumes)) await pulumi.log.warn(`shoots.${name}.etcd: ${text}`);
  return [];
}

/** Has the last word. It must come after the restore, so that one that failed excuses nothing. */
export function guardData(
  { name, spec, namespace }: { name: string; spec: ShootSpec; namespace: { name: string; uid: pulumi.Output<string> } },
  seed: Cluster,
  opts: pulumi.ComponentResourceOptions,
): pulumi.Stash {
  return seed.guard<{ namespaceUID: string; recordsFounding: true }>(
    new pulumi.ComponentResource("seedbed:index:LostDataGuard", name, {}, opts),
    {
      name: `${name}/data`,
      values: { namespaceUID: namespace.uid, recordsFounding: true },
      async validate(now, before) {
        const api = await seed.api();
        const volumes = api && (await readVolumes(api, namespace.name));
        return objectionsToLoss(name, now.namespaceUID, before?.namespaceUID, spec.etcd, volumes);
      },
    },
    unlessAsleep(spec),
  );
}

/**
 * Whether the state would know if etcd had been allowed to start empty. One from `seedbed recover` or an older release
 * would not, and its shoot has had data. A Stash's output stays what it was first given.
 */
export async function recordsFounding(guard: pulumi.Stash): Promise<boolean> {
  const first = await valueOf(guard.output as pulumi.Output<{ recordsFounding?: true }>);
  // The first preview does not know the namespace's UID, and so none of the output.
  return first ? first.recordsFounding === true : pulumi.runtime.isDryRun();
}

export function objectionsToLoss(
  name: string,
  now: string | undefined,
  before: string | undefined,
  { restore, abandonLostData }: EtcdSpec,
  volumes?: Volumes,
): string[] {
  if (!now || !before || now === before || restore || abandonLostData === before || isPutBack(volumes)) return [];
  return [
    `shoots.${name}.etcd.restore: is not set, but the shoot's namespace and its volumes were lost, and nodes that found it empty would stop every pod; ` +
      `name a snapshot there, or start empty with etcd.abandonLostData: ${before}`,
    ...(volumes ? keptDisks(volumes) : []),
  ];
}
