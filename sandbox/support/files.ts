import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { quote } from "shell-quote";
import type { Command } from "./process";

/** Replaces a file in one step, since a running command may be reading it. */
export function writeFile(file: string, content: string, mode = 0o644): void {
  replace(file, (draft) => writeFileSync(draft, content, { mode }));
}

export function link(file: string, target: string): void {
  replace(file, (draft) => symlinkSync(target, draft));
}

/** Writes a script that becomes `command`, followed by the script's own arguments. */
export function writeLauncher(file: string, command: Command): void {
  writeFile(file, `#!/bin/sh\nexec ${quote(command)} "$@"\n`, 0o755);
}

function replace(file: string, create: (draft: string) => void): void {
  const draft = `${file}.${process.pid}`;
  mkdirSync(dirname(file), { recursive: true });
  rmSync(draft, { force: true });
  create(draft);
  renameSync(draft, file);
}
