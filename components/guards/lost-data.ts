/**
 * Keeps etcd from starting empty in a namespace that was lost and made again: nodes would still trust that shoot, find
 * no pod in it, and stop all that they run. Within one namespace the members look after themselves, as start.sh says.
 */
import { isPutBack, keptDisks, terminatingClaims } from "../control-plane/etcd/disks";
import { targetOf } from "../spec/backup";
import { entryOf } from "../records/format";
import type { Problem } from "../spec/problems";
import { type Facts, objection } from "./facts";

/** The UID of the namespace that had the shoot's data, if it is gone and nothing has brought the data back. */
export function lostNamespace({ recorded, observed }: Pick<Facts, "recorded" | "observed">): string | undefined {
  const { namespaceUID } = recorded?.data ?? {};
  const isRestored = Object.values(observed.record.restores).some(({ phase }) => phase !== "asked");
  return namespaceUID === observed.uid || isRestored || isPutBack(observed.volumes) ? undefined : namespaceUID;
}

export function objectionsToVolumes(facts: Facts): Problem[] {
  const { intent, spec, recorded, observed } = facts;
  // A shoot that is being given up has nothing to save.
  const doomed = intent.mode === "abandoned" ? [] : terminatingClaims(observed.volumes);
  // Asleep nothing starts and nothing is restored, so the rest is left to the run that wakes the shoot.
  if (doomed.length > 0 || intent.mode !== "awake") return doomed.flatMap((message) => objection("etcd", message));

  const { restore, abandonLostData } = spec.etcd;
  const lost = lostNamespace(facts);
  if (!restore) {
    const message =
      "is not set, but the shoot's namespace and its volumes were lost, and nodes that found it empty would stop every pod; " +
      `name a snapshot there, or start empty with etcd.abandonLostData: ${lost}`;
    return objection(
      "etcd.restore",
      lost && lost !== abandonLostData && [message, ...keptDisks(observed.volumes)].join("\n"),
    );
  }
  const [{ id }, target] = [restore, targetOf(restore)];
  const entry = entryOf(observed.record.restores, id);
  if (entry && entry.phase !== "asked" && entry.snapshot !== target)
    return objection(
      "etcd.restore",
      `id ${id} has been used for ${entry.snapshot}; choose a new id to restore ${target}`,
    );
  const message = `id ${id} dates from before the shoot's volumes were lost, and ${target} may be stale; name the snapshot that you want now, with a new id`;
  return objection("etcd.restore", lost && recorded?.data?.restoreID === id && message);
}

/**
 * Whether etcd may start empty: for the `first` time, or `again` once a person has given up a lost namespace. Only the
 * state can allow that, so a seed that loses the permission never gets it back.
 */
export function foundingOf(facts: Facts): "first" | "again" | undefined {
  const { intent, spec, recorded, observed } = facts;
  if (intent.mode !== "awake" || observed.isFounded || recorded?.imported) return undefined;
  if (!recorded?.data) return observed.record.finished ? undefined : "first";
  const lost = lostNamespace(facts);
  return lost && lost === spec.etcd.abandonLostData ? "again" : undefined;
}
