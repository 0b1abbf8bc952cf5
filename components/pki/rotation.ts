/** `prepare` trusts the new key, `activate` uses it everywhere, `complete` drops the old one. */
export type Phase = "prepare" | "activate" | "complete";

export interface Rotation {
  readonly generation: number;
  readonly phase: Phase;
}

export const ROTATED = ["authorities", "serviceAccountKey", "encryptionKey"] as const;
export type Rotations = Readonly<Record<(typeof ROTATED)[number], Rotation>>;

export const UNROTATED: Rotation = { generation: 1, phase: "complete" };

/** The generations that exist and are trusted, oldest first. */
export function trustedGenerations({ generation, phase }: Rotation): number[] {
  return phase === "complete" ? [generation] : [generation - 1, generation];
}

/** The generation that signs or encrypts for readers who learn of a new key only when they restart. */
export function activeGeneration({ generation, phase }: Rotation): number {
  return phase === "prepare" ? generation - 1 : generation;
}

export function nextRotation({ generation, phase }: Rotation): Rotation {
  if (phase === "complete") return { generation: generation + 1, phase: "prepare" };
  return { generation, phase: phase === "prepare" ? "activate" : "complete" };
}
