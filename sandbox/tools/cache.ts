import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { paths } from "../layout";
import { withLock } from "../support/lock";
import { processFacts } from "../support/process";

/**
 * The cache's directory `key`, made by `create` if it is missing. An entry gets its name only once it is complete,
 * so an interrupted run leaves nothing that a later one would trust. Whoever needs it meanwhile waits.
 */
export async function cached(
  key: string,
  create: (directory: string) => Promise<unknown>,
  cache: string = paths.cache,
): Promise<string> {
  const entry = join(cache, key);
  if (!existsSync(entry)) await withLock(`seedbed-cache-${fingerprint(entry)}`, () => make(entry, create));
  return entry;
}

async function make(entry: string, create: (directory: string) => Promise<unknown>): Promise<void> {
  if (existsSync(entry)) return;
  const drafts = join(dirname(entry), "drafts");
  const draft = join(drafts, `${process.pid}-${basename(entry)}`);
  mkdirSync(draft, { recursive: true });
  removeAbandoned(drafts);
  try {
    await create(draft);
    renameSync(draft, entry);
  } catch (error) {
    // The lock does not reach a process in another network namespace, which may have made the same entry.
    if (!existsSync(entry)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

function removeAbandoned(drafts: string): void {
  for (const name of readdirSync(drafts)) {
    const owner = parseInt(name, 10);
    if (owner !== process.pid && !processFacts(owner)) rmSync(join(drafts, name), { recursive: true, force: true });
  }
}

/** A short hash of everything that an entry is made from, for its key. */
export function fingerprint(...inputs: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 12);
}
