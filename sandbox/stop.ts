import { readdirSync, readlinkSync, rmSync } from "node:fs";
import { paths } from "./layout";
import { removeCgroups } from "./machine/cgroups";
import { seed } from "./machine/machine";
import { killIfRunning, processFacts } from "./support/process";

/** Ends everything that the sandbox started and deletes its state. Its mounts and links go with its namespaces. */
export async function removeSandbox(): Promise<void> {
  leftByExec().forEach(killIfRunning);
  await removeCgroups();
  rmSync(paths.state, { recursive: true, force: true });
}

/** What `exec` started is in no cgroup of ours. Whoever called us is spared. */
function leftByExec(): number[] {
  const { pid } = seed;
  const network = pid && networkOf(pid);
  if (!network) return [];
  const callers = lineage(process.pid);
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.filter((other) => networkOf(other) === network && !callers.includes(other));
}

function lineage(pid: number): number[] {
  const parent = processFacts(pid)?.parent;
  return parent ? [pid, ...lineage(parent)] : [pid];
}

function networkOf(pid: number): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/ns/net`);
  } catch {
    return undefined;
  }
}
