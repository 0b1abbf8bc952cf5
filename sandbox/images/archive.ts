/** Packs programs into a one-layer image, in the format of `docker save`. */
import { createHash } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  createReadStream,
  mkdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { run } from "../support/process";
import { cached, fingerprint } from "../tools/cache";

export const LIBRARIES = "/usr/lib/x86_64-linux-gnu";
const LOADER = "/lib64/ld-linux-x86-64.so.2";

export interface ImageContents {
  /** Files of the host, by their path in the image. The shared libraries that they need come along. */
  readonly programs: Readonly<Record<string, string>>;
  /** Symbolic links' targets, by their path in the image. */
  readonly links?: Readonly<Record<string, string>>;
  /** Contents of more files, by path. */
  readonly texts?: Readonly<Record<string, string>>;
  /** The programs that run as root, whoever starts them. */
  readonly setuid?: readonly string[];
  /** Where to look for shared libraries before the host's own. */
  readonly libraryPath?: string;
  readonly config?: { Entrypoint?: string[]; Cmd?: string[]; User?: string; WorkingDir?: string; StopSignal?: string };
}

const accounts = {
  "/etc/passwd": "root:x:0:0::/root:/bin/sh\nnonroot:x:65532:65532::/:/bin/false\nnobody:x:65534:65534::/:/bin/false\n",
  "/etc/group": "root:x:0:\nnonroot:x:65532:\nnobody:x:65534:\n",
};

/** The path of the image's archive, which is made once. */
export async function imageArchive(reference: string, contents: ImageContents, cache?: string): Promise<string> {
  const sizes = Object.values(contents.programs).map((file) => statSync(file).size);
  const key = `image-${basename(reference).replace(":", "-")}-${fingerprint(reference, contents, sizes, accounts, LOADER)}`;
  return join(await cached(key, (directory) => pack(reference, contents, directory), cache), "image.tar");
}

async function pack(reference: string, contents: ImageContents, cwd: string): Promise<void> {
  await layOut(join(cwd, "root"), contents);
  // The mode is spelled out so that a strict umask cannot lock non-root containers out.
  await run(["tar", "--create", "--file=layer.tar", "--owner=0", "--group=0", "--mode=a+rX", "--directory=root", "."], {
    cwd,
  });
  const digest = createHash("sha256");
  await pipeline(createReadStream(join(cwd, "layer.tar")), digest);
  const config = {
    architecture: "amd64",
    os: "linux",
    config: { Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"], ...contents.config },
    rootfs: { type: "layers", diff_ids: [`sha256:${digest.digest("hex")}`] },
  };
  writeFileSync(join(cwd, "config.json"), JSON.stringify(config));
  writeFileSync(
    join(cwd, "manifest.json"),
    JSON.stringify([{ Config: "config.json", RepoTags: [reference], Layers: ["layer.tar"] }]),
  );
  await run(["tar", "--create", "--file=image.tar", "--remove-files", "manifest.json", "config.json", "layer.tar"], {
    cwd,
  });
  rmSync(join(cwd, "root"), { recursive: true });
}

async function layOut(root: string, contents: ImageContents): Promise<void> {
  const place = (path: string): string => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  for (const [path, source] of Object.entries({ ...(await sharedLibraries(contents)), ...contents.programs })) {
    copyFileSync(source, place(path));
    chmodSync(place(path), contents.setuid?.includes(path) ? 0o4755 : 0o755);
  }
  for (const [path, target] of Object.entries(contents.links ?? {})) symlinkSync(target, place(path));
  for (const [path, text] of Object.entries({ ...accounts, ...contents.texts })) writeFileSync(place(path), text);
  mkdirSync(place("/tmp"));
  chmodSync(place("/tmp"), 0o1777);
}

async function sharedLibraries({ programs, libraryPath }: ImageContents): Promise<Record<string, string>> {
  const env = { ...process.env, LD_LIBRARY_PATH: libraryPath };
  // ldd fails on a static program, which simply needs nothing.
  const listing = await run(["sh", "-c", 'ldd "$@" || true', "-", ...Object.values(programs)], { env });
  const found = [...listing.matchAll(/^\t(\S+)(?: => (\/.*))? \(0x/gm)].flatMap(([, name = "", source]) => {
    if (name.startsWith("/")) return [[name, source ?? name]];
    return source ? [[`${LIBRARIES}/${name}`, source]] : [];
  });
  // This is what ldd says of a program that needs the loader and no library, as some of conda-forge's do.
  if (listing.includes("statically linked")) found.push([LOADER, LOADER]);
  return Object.fromEntries(found) as Record<string, string>;
}
