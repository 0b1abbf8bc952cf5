import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { State } from "../state";

interface SecretsProvider {
  readonly type?: string;
  readonly state?: { readonly salt?: string; readonly url?: string; readonly encryptedkey?: string };
}

/** What a stack file says of its secrets provider. Without it, Pulumi would encrypt the state under a new passphrase. */
export function secretsProviderOf({ deployment }: State): object {
  const { type, state } = (deployment?.secrets_providers ?? {}) as SecretsProvider;
  if (type === "passphrase") return { encryptionsalt: state?.salt };
  return type === "cloud" ? { secretsprovider: state?.url, encryptedkey: state?.encryptedkey } : {};
}

/** Gives `use` a stack file with no config, for a renewal while the stack's own is gone or cannot be read. */
export async function withEmptyConfig<T>(state: State, use: (file: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-"));
  try {
    const file = join(folder, "empty.yaml");
    writeFileSync(file, JSON.stringify(secretsProviderOf(state)));
    return await use(file);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
