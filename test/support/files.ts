import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";

const folders = [];
process.on("exit", () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

/** Writes files into a folder, by default a new one. An object is what a stack file has under `config`. */
export function writeFiles(files, folder = folders[folders.push(mkdtempSync(join(tmpdir(), "seedbed-files-"))) - 1]) {
  for (const [name, content] of Object.entries<any>(files)) {
    const isText = typeof content === "string" || Buffer.isBuffer(content);
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      isText ? content : stringify({ config: content }, { aliasDuplicateObjects: false }),
    );
  }
  return folder;
}
