import type { KubeApi } from "../../runtime/api";

const NAME = "etcd-restores";
/** Followed by the id. */
const ANNOTATION = "restore.seedbed.io/";

/** Stored: add fields, never change one. */
export interface Entry {
  readonly snapshot: string;
  /** While it is `asked`, no data has changed. While it is `swapping`, etcd must not start. */
  readonly phase: "asked" | "swapping" | "done" | "superseded";
  /** When it was first asked for, by the seed's clock. Only if etcd was running then. */
  readonly askedAt?: string;
  /** What `latest` turned out to mean, which must not change once the restore has stopped etcd. */
  readonly latest?: string;
}

/** A shoot's restores, by id. */
export type Ledger = Readonly<Record<string, Entry>>;

export const entryOf = (ledger: Ledger, id: string) => (Object.hasOwn(ledger, id) ? ledger[id] : undefined);

/** Whether the restore has yet to put its data in place. */
export function isPending(ledger: Ledger, id: string): boolean {
  const { phase = "asked" } = entryOf(ledger, id) ?? {};
  return phase === "asked" || phase === "swapping";
}

/**
 * It lives on the seed, so that it is true after a killed run. The Namespace has it too, and so it outlasts the deletion
 * of everything inside. That copy is written first, and is never the older one.
 */
export async function readLedger(seed: KubeApi, namespace: string): Promise<Ledger> {
  const [configMap, home] = await Promise.all([
    seed.get("ConfigMap", { namespace, name: NAME }),
    seed.get("Namespace", { name: namespace }),
  ]);
  const annotated = Object.entries(home?.metadata?.annotations ?? {})
    .filter(([key]) => key.startsWith(ANNOTATION))
    .map(([key, entry]) => [key.slice(ANNOTATION.length), entry] as const);
  const entries = [...Object.entries(configMap?.data ?? {}), ...annotated];
  return Object.fromEntries(entries.map(([id, entry]) => [id, JSON.parse(entry) as Entry]));
}

/** Adds or replaces entries, all or none. */
export async function writeLedger(seed: KubeApi, namespace: string, entries: Ledger): Promise<void> {
  const under = (prefix: string) =>
    Object.fromEntries(Object.entries(entries).map(([id, entry]) => [prefix + id, JSON.stringify(entry)]));
  await seed.patch("Namespace", { name: namespace }, { metadata: { annotations: under(ANNOTATION) } });
  await seed.merge("ConfigMap", { metadata: { namespace, name: NAME }, data: under("") });
}
