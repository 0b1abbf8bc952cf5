/** A shoot's two records: what the state knows of it, and what the seed does. All is stored: add fields, never change one. */
import type { OldKey } from "../../agent/copy/import";
import type { Intent } from "./intent";

export const FORMAT = 3;

/** What the last run asked for, whether or not it finished. It is written before all else. */
export interface StateRecord {
  readonly format: number;
  readonly intent: Intent;
  /** The UID of the seed's `kube-system`. */
  readonly seed: string;
  readonly revision?: string;
  /** `place` has `provider`, and the cloud's fields that say where its machines are. */
  readonly cloud?: { readonly place: Readonly<Record<string, string>>; readonly hasStorageDriver: boolean };
  /** `seedbed recover` began this state, so the shoot may hold more than it knows. */
  readonly isRecovered?: boolean;
  /** For a run whose config must wait. Secret. */
  readonly settings?: string;
}

/** What a run adds to the state just before etcd starts. Without it, the shoot has never had data. */
export interface DataReceipt {
  /** The PVCs share their namespace's fate, so its UID stands for them. */
  readonly namespaceUID: string;
  /** Of the last restore that has run. */
  readonly restoreID?: string;
}

/** In place of the UID of a namespace that was lost before the state had it, so that the guards let nothing start empty. */
export const LOST_NAMESPACE = "lost-before-recovery";

/** The kubeadm cluster that `seedbed import` has read. The state has it until a run has finished. Secret. */
export interface ImportedFrom {
  readonly version: string;
  /** The URLs at which its API server answered. */
  readonly servers: readonly string[];
  readonly oldKeys: readonly OldKey[];
  readonly etcd: { readonly urls: readonly string[]; readonly login: Partial<Record<"ca" | "cert" | "key", string>> };
}

/** All that the state knows of a shoot. */
export interface Recorded extends StateRecord {
  readonly data?: DataReceipt;
  readonly imported?: ImportedFrom;
  /** What cannot be made again, by name, as `authorities/1`. */
  readonly keys: Readonly<Record<string, unknown>>;
}

export interface RestoreEntry {
  readonly snapshot: string;
  /** While it is `asked`, no data has changed. While it is `swapping`, etcd must not start. */
  readonly phase: "asked" | "swapping" | "done" | "superseded";
  /** When it was first asked for, by the seed's clock. Only if etcd was running then. */
  readonly askedAt?: string;
  /** What `latest` turned out to mean, which must not change once the restore has stopped etcd. */
  readonly latest?: string;
}

/** By id. */
export type Restores = Readonly<Record<string, RestoreEntry>>;

/** What a run writes as its last object. */
export interface Progress {
  readonly format?: number;
  /** What the last run that finished asked for. */
  readonly finished?: Intent;
  /** In bytes, the quota that etcd last ran with. */
  readonly quota?: number;
  /** The namespaces in which editors were last bound. */
  readonly editors?: readonly string[];
}

/** What operations write when they have done their work. */
export interface Notes {
  /** A checksum of what the last check of the bucket that passed was made with. */
  readonly bucketChecked?: string;
  /** Checksums of the occasions on which a run has taken its snapshot. */
  readonly firstSnapshot?: string;
  readonly changedSnapshot?: string;
  /** Of the kubeadm cluster's snapshot that the data came from. */
  readonly importedRevision?: number;
  /** `seedbed export --stop` has handed the shoot over. */
  readonly isExported?: boolean;
  /** When a snapshot was last taken outside the schedule. */
  readonly lastSnapshot?: string;
  /** From when only this generation of the service-account key has signed, by the seed's clock. */
  readonly activation?: { readonly generation: number; readonly since: string };
}

export interface SeedRecord extends Progress, Notes {
  readonly revision?: string;
  /** When a run last changed `finished`. */
  readonly finishedAt?: string;
  readonly restores: Restores;
}

export const entryOf = (restores: Restores, id: string) => (Object.hasOwn(restores, id) ? restores[id] : undefined);

/** Of a restore that was once asked for. A seed that has lost its record cannot tell, and none may run twice. */
export const hasRun = (restores: Restores, id?: string) =>
  id !== undefined && !["asked", "swapping"].includes(entryOf(restores, id)?.phase ?? "done");
