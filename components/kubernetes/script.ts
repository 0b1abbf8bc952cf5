import { readFileSync } from "node:fs";

/**
 * The text of a shell script, by its path below `components/`. `imports` in package.json finds it from the sources, a
 * bundle and the build alike, which `__dirname` would not.
 *
 * The opening comment and ShellCheck's directives are left out, so that rewording them restarts no pod.
 */
export function readScript(path: string): string {
  return readFileSync(require.resolve(`#components/${path}`), "utf8")
    .replaceAll("\r\n", "\n")
    .replace(/^(#.*\n)+/, "")
    .replace(/^ *# shellcheck .*\n/gm, "");
}
