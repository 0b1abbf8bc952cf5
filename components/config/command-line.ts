/** Pulumi does not tell a program of `--config-file`, and a copy of the stack file in another folder looks the same from inside. */
import { readFileSync } from "node:fs";
import { basename, isAbsolute } from "node:path";

/** The flag of the Pulumi that runs this program. Undefined without one, and where the system has no /proc to tell. */
export function configFileFlag(pid = process.ppid): string | null | undefined {
  try {
    const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    if (basename(words[0] ?? "") === "pulumi") return configFileIn(words);
    const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
    return parent > 0 ? configFileFlag(parent) : undefined;
  } catch {
    return undefined;
  }
}

/** Null for a relative path, since the folder in which Pulumi was started is not known. */
function configFileIn(words: readonly string[]): string | null | undefined {
  const parts = words.flatMap((word) => /^(--config-file)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const index = parts.lastIndexOf("--config-file");
  const path = parts[index + 1] ?? "";
  return index < 0 ? undefined : isAbsolute(path) ? path : null;
}
