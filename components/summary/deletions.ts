/** Which objects a run deletes. The program's summary and `seedbed reconcile` go by the same rules. */
import { partsOf, type StoredResource } from "../runtime/state";

export interface Deletion {
  /** As `ConfigMap default/settings`. */
  readonly object: string;
  /** It takes with it what users or their workloads have stored. */
  readonly losesData: boolean;
}

export const DELETES_SHOOT = "deletes the shoot and its data";

const RELEASE = "Helm release";
const HOLD_DATA = ["Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition", RELEASE];

interface Named {
  readonly name?: unknown;
  readonly namespace?: unknown;
}

/** What goes with a resource: nothing if it is retained, or stands for no object. */
export function deletionOf({ urn, inputs = {}, retainOnDelete }: StoredResource): Deletion | undefined {
  if (retainOnDelete) return undefined;
  const { type, name } = partsOf(urn);
  if (type === "pulumi:index:Stash" && /^[^/]+\/deferred\//.test(name)) {
    const { kind = "object", metadata } = (inputs.input ?? {}) as { kind?: string; metadata?: Named };
    return deleting(kind, metadata, name);
  }
  if (type === "kubernetes:helm.sh/v3:Release") return deleting(RELEASE, inputs, name);
  const kind = /^kubernetes:.+:(\w+)$/.exec(type)?.[1];
  return kind && !kind.endsWith("Patch") ? deleting(kind, inputs.metadata as Named | undefined, name) : undefined;
}

/** A name that is secret or generated is no string here, and the resource's own stands for it. */
function deleting(kind: string, { name, namespace }: Named = {}, resource: string): Deletion {
  const path = typeof name === "string" ? [namespace, name].filter((part) => typeof part === "string") : [resource];
  return { object: `${kind} ${path.join("/")}`, losesData: HOLD_DATA.includes(kind) };
}

/** Each line follows "this run". What loses data comes first. */
export function describeDeletions(deletions: readonly Deletion[], verb = "deletes"): string[] {
  return [true, false].flatMap((withData) => {
    const objects = new Set(deletions.filter(({ losesData }) => losesData === withData).map(({ object }) => object));
    return objects.size > 0
      ? [`${verb} ${[...objects].sort().join(", ")}${withData ? ", with all that is in it" : ""}`]
      : [];
  });
}
