import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, tool } from "./api-server";
import { run, succeeds } from "./stack";

/** Runs etcd, and the scripts of its pods, as plain processes on loopback with the programs that the images have. */
export async function etcdProcesses() {
  const root = mkdtempSync(join(tmpdir(), "seedbed-etcd-"));
  const folder = (name = undefined) =>
    name ? (mkdirSync(join(root, name), { recursive: true }), join(root, name)) : mkdtempSync(join(root, "work-"));
  const bin = folder("bin");
  for (const name of ["etcd", "etcdctl", "etcdutl", "rclone"]) symlinkSync(await tool(name), join(bin, name));
  await succeeds(run(await tool("busybox"), ["--install", "-s", bin]));
  const shell = (script) => ["-euo", "pipefail", "-c", script];
  const running = new Set<() => Promise<void>>();

  async function member(name) {
    const [client, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    const self = {
      name,
      client,
      peer,
      volume: mkdtempSync(join(root, `${name}-`)),
      log: "",
      kill: async () => undefined,
      etcdctl: async (...args) =>
        (
          await succeeds(run(join(bin, "etcdctl"), [`--endpoints=${client}`, "--command-timeout=3s", ...args]))
        ).stdout.trim(),
      start({ script = 'exec etcd "$@"', env = {}, flags = [`--initial-cluster=${name}=${peer}`] } = {}) {
        const child = spawn(
          join(bin, "sh"),
          [
            ...shell(script),
            "etcd",
            `--name=${name}`,
            "--data-dir=data",
            "--log-level=error",
            "--unsafe-no-fsync",
            `--listen-client-urls=${client}`,
            `--advertise-client-urls=${client}`,
            `--listen-peer-urls=${peer}`,
            `--initial-advertise-peer-urls=${peer}`,
            ...flags,
          ],
          { cwd: self.volume, env: { PATH: bin, ...env }, detached: true },
        );
        self.log = "";
        for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (self.log += text));
        const closed = once(child, "close");
        const kill = async () => {
          if (running.delete(kill) && !child.stdout.closed) process.kill(-child.pid, "SIGKILL");
          await closed;
        };
        running.add((self.kill = kill));
      },
    };
    return self;
  }

  return {
    folder,
    member,
    script: (script, cwd, env = {}) => run(join(bin, "sh"), shell(script), { cwd, env: { PATH: bin, ...env } }),
    async stop() {
      await Promise.all([...running].map((kill) => kill()));
      rmSync(root, { recursive: true, force: true });
    },
  };
}
