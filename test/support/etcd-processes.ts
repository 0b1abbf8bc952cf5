import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Etcd } from "../../agent/etcd";
import { freePort, tool } from "./api-server";
import { eventually, run, succeeds } from "./stack";

/** Runs etcd, and the scripts of its pods, as plain processes on loopback with the programs that the images have. */
export async function etcdProcesses() {
  const root = mkdtempSync(join(tmpdir(), "seedbed-etcd-"));
  const folder = (name = undefined) =>
    name ? (mkdirSync(join(root, name), { recursive: true }), join(root, name)) : mkdtempSync(join(root, "work-"));
  const bin = folder("bin");
  for (const name of ["etcd", "etcdctl", "etcdutl", "rclone"]) symlinkSync(await tool(name), join(bin, name));
  await succeeds(run(await tool("busybox"), ["--install", "-s", bin]));
  // The agent's code, which tests call in this process, finds its programs there.
  const { PATH } = process.env;
  process.env.PATH = `${folder("programs")}:${PATH}`;
  for (const name of ["etcd", "etcdctl", "etcdutl", "rclone"])
    symlinkSync(join(bin, name), join(root, "programs", name));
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
      api: new Etcd(client),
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

  /** A lone member that answers, on a new volume or on one whose `data` the agent has built. */
  async function started({ flags = [], volume = undefined } = {}) {
    const one = await member("etcd-0");
    one.volume = volume ?? one.volume;
    one.start({
      flags: [`--initial-cluster=etcd-0=${one.peer}`, "--heartbeat-interval=10", "--election-timeout=50", ...flags],
    });
    await eventually(() => one.etcdctl("get", "health"));
    return one;
  }

  return {
    folder,
    member,
    started,
    script: (script, cwd, env = {}) => run(join(bin, "sh"), shell(script), { cwd, env: { PATH: bin, ...env } }),
    async stop() {
      process.env.PATH = PATH;
      await Promise.all([...running].map((kill) => kill()));
      rmSync(root, { recursive: true, force: true });
    },
  };
}
