/** A shoot's record on the seed. It is in the annotations of its Namespace, so that only the loss of the volumes takes it. */

import { type KubeApi, lastWrite } from "../runtime/api";
import type { Notes, Restores, SeedRecord } from "./format";
import { withOlderFormats } from "./older-formats";

/** As `<number>-<checksum of the settings>`. The number rises whenever the checksum changes. */
export const REVISION = "seedbed.io/revision";

/** On the shoot's Deployments, a second copy of `isExported`. Either one alone refuses a run. */
export const EXPORTED = "seedbed.io/exported";

/** Each annotation under these holds JSON, and is written apart from the others. */
const [FIELD, RESTORE] = ["record.seedbed.io/", "restore.seedbed.io/"];

export async function readSeedRecord(seed: KubeApi, namespace: string): Promise<SeedRecord & { uid?: string }> {
  const { metadata } = (await seed.get("Namespace", { name: namespace })) ?? {};
  if (!metadata) return { restores: {} };
  const { annotations = {}, managedFields = [], uid } = metadata;
  const under = (prefix: string) =>
    Object.fromEntries(
      Object.entries(annotations)
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, json]) => [key.slice(prefix.length), JSON.parse(json) as never]),
    );
  const writes = managedFields.filter(({ fieldsV1 }) => JSON.stringify(fieldsV1).includes(`${FIELD}finished`));
  const own = { ...under(FIELD), finishedAt: lastWrite(writes), restores: under(RESTORE) };
  const record = await withOlderFormats(seed, namespace, own);
  // An abandoning run has proven nothing.
  const finished = record.finished?.mode === "abandoned" ? undefined : record.finished;
  return { ...record, finished, uid, revision: annotations[REVISION] };
}

export function annotationsOf(fields: object, prefix = FIELD): Record<string, string> {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [prefix + key, JSON.stringify(value)]));
}

/** Adds or replaces notes and restores, all or none. */
export function writeSeedRecord(
  seed: KubeApi,
  namespace: string,
  { restores = {}, ...notes }: Notes & { readonly restores?: Restores },
): Promise<void> {
  const annotations = { ...annotationsOf(notes), ...annotationsOf(restores, RESTORE) };
  return seed.patch("Namespace", { name: namespace }, { metadata: { annotations } });
}
