import type { V1ConfigMap } from "@kubernetes/client-node";
import type { KubeApi } from "../../runtime/api";

const NAME = "etcd-restores";

/** The restores that have touched a shoot's volumes, by id. While one is `swapping`, etcd must not start. */
export type Ledger = Readonly<
  Record<string, { readonly snapshot: string; readonly phase: "swapping" | "done" | "superseded" }>
>;

const configMaps = (namespace: string) => `/api/v1/namespaces/${namespace}/configmaps`;

/** It lives on the seed, not in the state, so that it is true after a killed run and shares the fate of the volumes. */
export async function readLedger(seed: KubeApi, namespace: string): Promise<Ledger> {
  const data = (await seed.get<V1ConfigMap>(`${configMaps(namespace)}/${NAME}`))?.data ?? {};
  return Object.fromEntries(Object.entries(data).map(([id, entry]) => [id, JSON.parse(entry) as Ledger[string]]));
}

/** Adds or replaces entries, in one write. */
export async function writeLedger(seed: KubeApi, namespace: string, entries: Ledger): Promise<void> {
  const path = `${configMaps(namespace)}/${NAME}`;
  const data = Object.fromEntries(Object.entries(entries).map(([id, entry]) => [id, JSON.stringify(entry)]));
  if (await seed.get(path)) await seed.send("PATCH", path, { data });
  else await seed.send("POST", configMaps(namespace), { metadata: { name: NAME }, data });
}
