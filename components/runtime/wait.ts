import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, NO_REASON } from "./rest";

/** Thrown by a check to end the wait at once. */
export class Hopeless extends Error {}

/**
 * Repeats a check until it returns undefined. Anything else, or an error, says what is still missing.
 * Resolves with the last such text if the time runs out, and with undefined on success.
 */
export async function waitUntil(
  seconds: number,
  check: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const started = Date.now();
  for (;;) {
    let missing: string | undefined;
    try {
      missing = await check();
    } catch (error) {
      missing = messageOf(error);
      if (error instanceof Hopeless) return missing;
    }
    const elapsed = Date.now() - started;
    if (missing === undefined) return undefined;
    if (elapsed > seconds * 1000) return missing || NO_REASON;
    await sleep(Math.min(200 + elapsed / 50, 2000));
  }
}
