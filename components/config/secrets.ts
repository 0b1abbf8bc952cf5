/** Only credentials and the seed's kubeconfig stay secret. Pulumi hands over all else as plain values, which a run would store in clear. */
import { structureProblem } from "../spec/limits";
import type { StackConfig } from "../spec/parse";
import { dotted, type Problem, warning } from "../spec/problems";
import { descend } from "../spec/references";
import { isMap, mapValues } from "../spec/values";
import { below, isEncrypted, type Layer, problemAt } from "./file";

const EXPOSED = "would be in the state and on the seed in clear";

function remedyFor(name: string): string {
  return name.startsWith("shoot")
    ? "store it with `pulumi config set --secret --path credentials.SHOOT.KEY`, and write {fromCredentials: KEY} in its place. " +
        "A setting that takes no such reference is never secret, so write that plainly"
    : "only the content of seed.kubeconfig stays secret, and credentials, which a shoot names with {fromCredentials: KEY}; write it plainly";
}

/** Of a stack's own files. */
export function encryptedSettings(written: Layer): Problem[] {
  // Such a file is refused as it is merged, and walking it might never end.
  if (
    structureProblem(
      "",
      mapValues(written, ({ value }) => value),
    )
  )
    return [];
  return Object.entries(written).flatMap(([name, given]) =>
    [...(name === "credentials" ? [] : descend(given.value))].flatMap(([keys, value]) => {
      const path = dotted("", name, ...keys);
      if (!isEncrypted(value) || path === "seed.kubeconfig") return [];
      return problemAt(keys.reduce(below, given), path, `is encrypted, but ${EXPOSED}; ${remedyFor(name)}`);
    }),
  );
}

/** Pulumi tells a program only which top-level keys are `secret`. The files tell the rest, where they are known. */
export function exposedSecrets(handed: StackConfig, secret: readonly string[], written: Layer): Problem[] {
  const found = encryptedSettings(written);
  if (found.length > 0) return found;
  const { kubeconfig } = isMap(handed.seed) ? handed.seed : {};
  const isContent = typeof kubeconfig === "string" && /[\n{]/.test(kubeconfig);
  return secret
    .filter((name) => name !== "credentials" && !(name === "seed" && isContent))
    .map((name) => ({ path: dotted("", name), message: `holds a secret, which ${EXPOSED}; ${remedyFor(name)}` }));
}

export function plainCredentials({ credentials }: StackConfig, secret: readonly string[]): Problem[] {
  const message =
    "are in the stack file in clear; encrypt each with `pulumi config set --secret --path credentials.SHOOT.KEY`";
  return credentials && !secret.includes("credentials") ? [warning("credentials", message)] : [];
}
