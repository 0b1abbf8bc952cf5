import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../layout";
import { requirePrograms } from "../prerequisites";
import { withLock } from "../support/lock";
import { run, type Command } from "../support/process";
import { step } from "../support/progress";
import { cached, fingerprint } from "./cache";

// Package lists of our own: the host's may be missing or stale, and are not ours to refresh.
const aptState = join(paths.cache, "apt");
const apt: Command = ["apt-get", "-qq", "-o", `Dir::State::Lists=${aptState}/lists`, "-o", `Dir::Cache=${aptState}`];
let listsRefreshed: Promise<unknown> | undefined;

/** A directory with these packages unpacked, along with the libraries that the host lacks. Nothing is installed. */
export function debianPackages(...names: [string, ...string[]]): Promise<string> {
  const key = `debian-${names[0]}-${fingerprint(names, readFileSync("/etc/os-release", "utf8"))}`;
  return cached(key, (directory) => {
    requirePrograms("apt-get", "dpkg-deb");
    // apt fails at once if another has its lists.
    return withLock(`seedbed-apt-${fingerprint(aptState)}`, () =>
      step(`Downloading ${names.join(", ")} with apt`, "10 s", () => unpack(names, directory)),
    );
  });
}

async function unpack(names: readonly string[], directory: string): Promise<void> {
  for (const folder of ["lists", "archives"]) mkdirSync(join(aptState, folder, "partial"), { recursive: true });
  await (listsRefreshed ??= run([...apt, "update"]));
  const plan = await run([...apt, "install", "--simulate", "--no-install-recommends", ...names]);
  const libraries = plan.match(/(?<=^Inst )lib\S+/gm) ?? [];
  await run([...apt, "download", ...names, ...libraries], { cwd: directory });
  for (const archive of readdirSync(directory)) {
    await run(["dpkg-deb", "--extract", archive, "."], { cwd: directory });
    rmSync(join(directory, archive));
  }
}
