import { randomUUID } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { InputError } from "./command";

/** Through a new file, since an existing one would keep its mode, and its readers. */
export function writePrivately(path: string, content: string, option = "output"): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flag: "wx" });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new InputError(
      `--${option}: ${path} cannot be written (${(error as NodeJS.ErrnoException).code}); choose a path in a folder that you may write to`,
    );
  }
}
