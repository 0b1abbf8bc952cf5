/** A shoot's record in the state. */

import type { HostRecord } from "../hosts/observe";
import { STASH } from "../kubernetes/effects";
import { outputsIn, reveal, stashIn, type StoredResource } from "../runtime/stored";
import { type DataReceipt, FORMAT, type Recorded, type Restores, type StateRecord } from "./format";
import { migrateData, migrateRecord } from "./older-formats";

/** The type of the one resource that `seedbed recover` adds. The next run that finishes has stored its content, and drops it. */
export const RECOVERED = "seedbed:index:Recovered";

/** Undefined for a new shoot. Only older formats need the seed's `restores`. */
export function recordedIn(
  stored: readonly StoredResource[],
  shoot: string,
  restores: Restores = {},
): Recorded | undefined {
  const recovered = outputsIn<{ recorded: Recorded }>(stored, RECOVERED, shoot)?.recorded;
  const own = stashIn<StateRecord>(stored, `${shoot}/record`);
  const record = own && !own.format ? { format: FORMAT, ...migrateRecord(stored, shoot, own) } : (own ?? recovered);
  if (!record) return undefined;
  if (record.format > FORMAT)
    throw new Error(`shoots.${shoot}: a newer Seedbed has run it, and left format ${record.format}; update this one`);

  const older = migrateData(stored, shoot, record.intent.namespace, restores);
  const { namespaceUID, restoreID } = {
    ...older,
    ...recovered?.data,
    ...stashIn<DataReceipt>(stored, `${shoot}/data`),
  };
  const keys = { ...recovered?.keys, ...keysIn(stored, shoot) };
  return {
    ...record,
    keys,
    imported: recovered?.imported,
    data: namespaceUID ? { namespaceUID, restoreID } : undefined,
  };
}

export function hostRecordsIn(stored: readonly StoredResource[], shoot: string): HostRecord[] {
  const own = stored.filter(({ urn }) => urn.includes(`seedbed:index:Shoot$${STASH}::${shoot}/host/`));
  return own.map(({ outputs }) => reveal(outputs?.input) as HostRecord);
}

function keysIn(stored: readonly StoredResource[], shoot: string): Recorded["keys"] {
  const entries = stored.flatMap(({ urn, outputs }) => {
    const [, name] = urn.split(`seedbed:index:Pki$${STASH}::${shoot}/`);
    return name && !name.startsWith("certificate/") ? [[name, reveal(outputs?.output)] as const] : [];
  });
  return Object.fromEntries(entries);
}
