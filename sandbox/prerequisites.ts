import { existsSync, statfsSync } from "node:fs";
import { checkout } from "./layout";
import { missingControllers } from "./machine/cgroups";
import { SandboxError } from "./support/errors";
import { findOnPath } from "./support/process";

const remedies = {
  bash: "install bash",
  unshare: "install util-linux",
  nsenter: "install util-linux",
  setpriv: "install util-linux",
  mount: "install mount",
  ip: "install iproute2",
  tar: "install tar",
  ldd: "install libc-bin",
  "apt-get": "use Debian or a derivative",
  "dpkg-deb": "use Debian or a derivative",
  micromamba: "see https://mamba.readthedocs.io",
  go: "install Go 1.26 or later from https://go.dev/dl",
};

type Program = keyof typeof remedies;

const OVERLAYFS_MAGIC = 0x794c7630;

export function missingPrograms(path?: string, programs = Object.keys(remedies) as Program[]): string[] {
  return programs
    .filter((program) => !findOnPath(program, path))
    .map((program) => `${program} on PATH: ${remedies[program]}`);
}

function missingFromSystem(): string[] {
  if (process.platform !== "linux") return [`Linux: this is ${process.platform}`];
  const controllers = missingControllers();
  return [
    process.arch !== "x64" && `an x86-64 processor: this is ${process.arch}`,
    process.getuid?.() !== 0 && "root, to make namespaces and cgroups: run the command with sudo",
    !existsSync("/proc/sys/net/ipv6") && "a kernel with IPv6: boot without ipv6.disable=1",
    controllers.length > 0 && `the cgroup controllers ${controllers.join(", ")}: enable them under /sys/fs/cgroup`,
    statfsSync(checkout).type === OVERLAYFS_MAGIC &&
      "a checkout outside overlayfs, which cannot hold containers: clone onto a volume",
  ].filter((problem) => problem !== false);
}

export function checkPrerequisites(): void {
  refuse([...missingFromSystem(), ...missingPrograms()]);
}

export function requirePrograms(...programs: Program[]): void {
  refuse(missingPrograms(undefined, programs));
}

function refuse(missing: readonly string[]): void {
  if (missing.length === 0) return;
  const list = missing.map((item) => `  - ${item}\n`).join("");
  throw new SandboxError(
    `the sandbox needs\n${list}Any other cluster can be the seed instead: see "With kind" in docs/sandbox.md.`,
  );
}
