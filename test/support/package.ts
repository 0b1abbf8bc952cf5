import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { ROOT, run, succeeds } from "./stack";

/** A copy of an example outside the checkout. */
export function copyExample(name = "library") {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-library-"));
  cpSync(join(ROOT, "examples", name), folder, { recursive: true });
  return folder;
}

/** Installs Seedbed there with no network: given this project's lock, npm finds each dependency by its digest in the cache that `npm ci` filled. */
export async function install(folder, source) {
  const read = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
  const lock = read(ROOT, "package-lock.json");
  const manifest = existsSync(join(folder, "package.json"))
    ? read(folder, "package.json")
    : { dependencies: { ...lock.packages[""].peerDependencies } };
  manifest.dependencies.seedbed = source;
  const located = Object.fromEntries(
    Object.entries<any>(lock.packages).map(([path, entry]) => [path, { resolved: tarballOf(path, entry), ...entry }]),
  );
  const packages = {
    ...located,
    "": manifest,
    "node_modules/seedbed": { ...lock.packages[""], devDependencies: undefined, resolved: source },
  };
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  writeFileSync(join(folder, "package-lock.json"), JSON.stringify({ ...lock, name: manifest.name, packages }));
  // The Kubernetes SDK's install script would have Pulumi download a plugin, so Pulumi is hidden from it.
  const PATH = process.env.PATH.split(delimiter)
    .filter((entry) => !existsSync(join(entry, "pulumi")))
    .join(delimiter);
  await succeeds(
    run("npm", ["install", "--offline", "--no-audit", "--no-fund"], { cwd: folder, env: { ...process.env, PATH } }),
  );
}

/** Packs the checkout, and installs the tarball there. */
export async function installPacked(folder) {
  await succeeds(run("npm", ["pack", "--pack-destination", folder]));
  await install(folder, `file:${readdirSync(folder).find((name) => name.endsWith(".tgz"))}`);
}

/** Without an address in the lock, npm would first ask the registry for one. */
function tarballOf(path, { name = path.split("node_modules/").at(-1), version }) {
  return `https://registry.npmjs.org/${name}/-/${name.split("/").at(-1)}-${version}.tgz`;
}

export const installedCommand =
  (folder) =>
  (...args) =>
    run(join(folder, "node_modules/.bin/seedbed"), args, { cwd: folder });
