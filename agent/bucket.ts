import { existsSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { inScratch } from "./files";
import type { StoredObject } from "./layout";
import { run } from "./programs";

/** A shoot's folder in its bucket. Errors give the store's own reason. To ask for an object that is not there is one. */
export interface Bucket {
  list(folder?: string): Promise<StoredObject[]>;
  read(name: string): Promise<Buffer>;
  write(name: string, content: Uint8Array | string): Promise<void>;
  upload(file: string, name: string): Promise<void>;
  /** Each object keeps its name in the local folder `into`. */
  download(folder: string, names: readonly string[], into: string): Promise<void>;
  remove(folder: string, names: readonly string[]): Promise<void>;
  /** It keeps what is deleted, as every bucket with object lock does. False also if the credential may not ask. */
  isVersioned(): Promise<boolean>;
}

export type ReadableBucket = Pick<Bucket, "list" | "read" | "download">;

/** From this size on, rclone uploads a file in parts. */
const IN_PARTS_BYTES = 200 * 2 ** 20;

export function bucketAt(root: string, variables: Readonly<Record<string, string | undefined>>): Bucket {
  const rclone = (...args: string[]) => run("rclone", args, { ...process.env, ...variables });
  const each = (names: readonly string[], ...args: string[]) =>
    inScratch(async (scratch) => {
      if (names.length === 0) return;
      await writeFile(join(scratch, "names"), names.join("\n"));
      await rclone(...args, `--files-from-raw=${join(scratch, "names")}`, "--no-traverse");
    });
  // Checking first would fail on a HEAD request, whose answer has no body to give a reason in.
  async function upload(file: string, name: string): Promise<void> {
    await rclone("copyto", file, `${root}/${name}`, "--no-check-dest");
    // An upload that was killed leaves parts that no listing shows. Not every credential may abort them.
    if (statSync(file).size >= IN_PARTS_BYTES)
      await rclone("backend", "cleanup", root, "--option=max-age=24h").catch(() => undefined);
  }
  const list = async (folder = "") => {
    const lines = String(await rclone("lsf", `${root}/${folder}`, "--files-only", "--format=sp", "--separator= "));
    return [...lines.matchAll(/^(\d+) (.+)$/gm)].map(([, bytes, name = ""]) => ({ name, bytes: Number(bytes) }));
  };
  // rclone takes an object that it cannot find for an empty folder, or skips it, and succeeds.
  const withheld = (name: string) => new Error(`the store did not deliver ${name}`);
  return {
    upload,
    list,
    async read(name) {
      const content = await rclone("cat", `${root}/${name}`);
      if (content.length > 0) return content;
      const neighbours = await list(name.includes("/") ? dirname(name) : "");
      if (neighbours.some((object) => object.name === basename(name) && object.bytes === 0)) return content;
      throw withheld(name);
    },
    write: (name, content) =>
      inScratch(async (scratch) => {
        await writeFile(join(scratch, "content"), content);
        await upload(join(scratch, "content"), name);
      }),
    async download(folder, names, into) {
      await each(names, "copy", `${root}/${folder}`, into);
      const missing = names.find((name) => !existsSync(join(into, name)));
      if (missing) throw withheld(join(folder, missing));
    },
    remove: (folder, names) => each(names, "delete", `${root}/${folder}`),
    isVersioned: () =>
      rclone("backend", "versioning", root).then(
        (state) => String(state).includes("Enabled"),
        () => false,
      ),
  };
}
