import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../layout";
import { processFacts } from "../support/process";

/**
 * The cache's directory `key`, made by `create` if it is missing. An entry gets its name only once it is complete,
 * so an interrupted run leaves nothing that a later one would trust.
 */
export async function cached(
  key: string,
  create: (directory: string) => Promise<unknown>,
  cache: string = paths.cache,
): Promise<string> {
  const entry = join(cache, key);
  if (existsSync(entry)) return entry;
  const drafts = join(cache, "drafts");
  const draft = join(drafts, `${process.pid}-${key}`);
  mkdirSync(draft, { recursive: true });
  removeAbandoned(drafts);
  try {
    await create(draft);
    renameSync(draft, entry);
  } catch (error) {
    // Another process may have made the same entry meanwhile.
    if (!existsSync(entry)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return entry;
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
