/** Recorded in the state. */
export interface SeedIdentity {
  /** The UID of its `kube-system`. */
  readonly identity: string;
  readonly fenced: boolean;
  /** The stack has moved, and its machine controllers are held back. */
  readonly awaitsFence: boolean;
}

export function objectionsToMove(
  now: Partial<SeedIdentity>,
  before: Partial<SeedIdentity> | undefined,
  movedFrom: string | undefined,
): string[] {
  if (before?.awaitsFence && !movedFrom) {
    return [
      "seed.movedFrom: removing it would start controllers while those on the previous seed may still run; first deploy seed.previousSeedFenced: true",
    ];
  }
  if (!before?.identity || !now.identity || now.identity === before.identity) return [];
  if (movedFrom !== before.identity) {
    return [
      `seed.kubeconfig: leads to cluster ${now.identity}, but this stack lives on cluster ${before.identity} (the UID of its kube-system); ` +
        `point seed.kubeconfig and seed.context back at it, or confirm a move to a new seed with seed.movedFrom: ${before.identity}`,
    ];
  }
  return now.fenced && before.fenced
    ? ["seed.previousSeedFenced: is still true from an earlier move; set it to false for this move's first run"]
    : [];
}
