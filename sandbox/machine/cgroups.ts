/** Every process of the sandbox lives in a cgroup named after it, which is how it is found again and ended. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sandboxName } from "../layout";
import { isGone, killIfRunning, readIfPresent, waitFor } from "../support/process";

const root = "/sys/fs/cgroup";

export interface Hierarchy {
  /** As `mount -o` takes them. Empty for the single hierarchy of cgroup v2. */
  readonly controllers: string;
  /** The cgroup under which ours are made. */
  readonly parent: string;
}

/** The v1 hierarchies in a /proc/PID/cgroup. Nesting under the caller's cgroups keeps the caller's limits in force. */
export function legacyHierarchies(membership: string): Hierarchy[] {
  return [...membership.matchAll(/^\d+:([^:\n]+):(.*)$/gm)].map(([, controllers = "", path = ""]) => ({
    controllers,
    parent: join(root, controllers.replace("name=", ""), path),
  }));
}

function isUnified(): boolean {
  return existsSync(join(root, "cgroup.controllers"));
}

function hierarchies(): Hierarchy[] {
  // Under v2 a cgroup that holds processes, as the caller's does, cannot hand controllers down.
  if (isUnified()) return [{ controllers: "", parent: root }];
  return legacyHierarchies(readFileSync("/proc/self/cgroup", "utf8")).filter(({ parent }) => existsSync(parent));
}

/** The controllers that the kubelet insists on and this host does not offer. */
export function missingControllers(): string[] {
  const needed = ["cpu", "cpuset", "memory", "pids", ...(isUnified() ? [] : ["cpuacct", "name=systemd"])];
  const offered = isUnified()
    ? readFileSync(join(root, "cgroup.subtree_control"), "utf8").split(/\s/)
    : hierarchies().flatMap(({ controllers }) => controllers.split(","));
  return needed.filter((controller) => !offered.includes(controller));
}

/** Makes a cgroup in every hierarchy, and returns their directories and controllers. */
export function createCgroup(name: string): { directory: string; controllers: string }[] {
  return hierarchies().map(({ controllers, parent }) => {
    const directory = join(parent, `${sandboxName}.${name}`);
    mkdirSync(directory, { recursive: true });
    // A v1 cpuset admits no process until it has been given processors and memory.
    for (const file of controllers.split(",").includes("cpuset") ? ["cpuset.cpus", "cpuset.mems"] : []) {
      writeFileSync(join(directory, file), readFileSync(join(dirname(directory), file)));
    }
    return { directory, controllers };
  });
}

/** Ends every process in the named cgroup, or in all of this sandbox's, and removes them. */
export async function removeCgroups(name?: string): Promise<void> {
  const isOurs = (directory: string): boolean =>
    name ? basename(directory) === `${sandboxName}.${name}` : basename(directory).startsWith(`${sandboxName}.`);
  await waitFor("the sandbox's processes to end", 60, () => {
    const cgroups = deepestFirst(root).filter(isOurs).flatMap(deepestFirst);
    const members = cgroups.flatMap(
      (cgroup) => readIfPresent(join(cgroup, "cgroup.procs"))?.match(/^[1-9]\d*$/gm) ?? [],
    );
    new Set(members.map(Number)).forEach(killIfRunning);
    cgroups.forEach((cgroup) => rmdirSync(cgroup));
    return true;
  });
}

function deepestFirst(directory: string): string[] {
  try {
    const children = readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return [...children.flatMap((child) => deepestFirst(join(directory, child.name))), directory];
  } catch (error) {
    if (isGone(error)) return [];
    throw error;
  }
}
