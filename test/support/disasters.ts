import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { addressAnnotation } from "../../sandbox/layout";
import { eventually, seed, succeeds } from "./stack";

/** A schedule that no test run meets. */
export const NEVER = "0 0 29 2 *";

/** Outlives the shoot's Service, as a DNS name or a reserved address does. */
export const LASTING_ENDPOINT = { annotations: { [addressAnnotation]: "10.40.0.240" } };

/** A private age key in a file, as `age-keygen` writes one, and its public half. */
export async function ageKey(folder) {
  const [identity, file] = [await generateX25519Identity(), join(folder, "age.key")];
  const recipient = await identityToRecipient(identity);
  writeFileSync(file, `# public key: ${recipient}\n${identity}\n`);
  return { file, recipient };
}

/** Runs `seedbed backup` on the shoot `web`, and returns its JSON. */
export async function backup(stack, action, ...more) {
  return JSON.parse((await succeeds(stack.seedbed("backup", action, "web", ...more, "--json"))).stdout);
}

export function writesGoOn({ counts }, seconds = 120) {
  const { length } = counts.acknowledged;
  return eventually(() => counts.acknowledged.length > length + 4, seconds);
}

export async function eventsOf(namespace) {
  return (await seed.get("-n", namespace, "events")).items.map(({ message }) => message).join("\n");
}

/** Fails if the writes that are gone span more than `seconds`. Returns a line of counts. */
export async function lostAtMost(writer, seconds) {
  const { kept, lost } = await eventually(() => writer.survey());
  const span = lost.length > 0 ? (lost.at(-1) - lost[0]) / 1000 : 0;
  assert.ok(kept.length > 0 && span <= seconds, `${lost.length} writes of ${span} s were lost`);
  return `${kept.length} writes kept, ${lost.length} lost`;
}
