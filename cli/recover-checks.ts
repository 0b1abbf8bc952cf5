/** What stands between a copy of the keys and a shoot that may be running. */
import { unknownKeys } from "../components/guards/stale-state";
import type { KeyCopy } from "../components/lifecycle/backup/key-copy";
import { descend } from "../components/spec/references";
import { show } from "../components/spec/wording";

export const FOR_A_DRILL = "For a drill, run this with --dry-run in the shoot's own stack";

export interface Claim {
  readonly namespace: string;
  /** The seed has that namespace. */
  readonly isOnSeed: boolean;
  /** The UID of `kube-system` on the stack's seed, and on the one where the shoot last ran. */
  readonly seed: string;
  readonly lastSeed: string;
  readonly movedFrom?: string;
  /** The value of `--take-over`. */
  readonly takeOver?: string;
}

/** Nothing tells a lost state from one that is kept elsewhere, so only a person can say that no other stack runs the shoot. */
export function objectionToTakeOver({ namespace, isOnSeed, seed, lastSeed, movedFrom, takeOver }: Claim) {
  if (takeOver === namespace) return undefined;
  if (takeOver !== undefined)
    return `--take-over: ${show(takeOver)} is not this shoot's namespace on the seed; check that this is the shoot that you mean`;
  if (!isOnSeed && [seed, movedFrom].includes(lastSeed)) return undefined;
  const danger = isOnSeed
    ? `the shoot in ${namespace} is on the seed, and this stack would take it from the one that runs it`
    : `the shoot in ${namespace} last ran on another seed, and may still run there; two shoots with one backup folder restore each other's data`;
  return `${danger}. Nothing was changed.\n${FOR_A_DRILL}. Only if that stack's state is lost for good, read about --take-over under "The state is lost" in docs/backup.md`;
}

/** The kinds of key that the API server's Secret has in a version that the copy lacks. */
export function missingFrom({ keys }: Pick<KeyCopy, "keys">, secret: Readonly<Record<string, string>>): string[] {
  const texts = [...descend(keys)].flatMap(([, value]) => (typeof value === "string" ? value : []));
  const all = texts.map((text) => `${text}\n`).join("");
  const encryptionKey = texts.map((text) => ({ name: "", secret: text }));
  return unknownKeys(secret, { authorities: all, serviceAccountKey: all, encryptionKey });
}
