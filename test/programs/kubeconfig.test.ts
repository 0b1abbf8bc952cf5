import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { quote } from "shell-quote";
import { checkout } from "../../sandbox/layout";
import { tool } from "../../sandbox/tools/catalog";
import { kubeconfigCases } from "../support/kubeconfig-cases";
import { HOST, World } from "../support/kubeconfig-world";

const execute = promisify(execFile);
const kubectl = async () => [await tool("kubectl"), "get", "--raw", "/api"];

describe("kubectl", () => {
  kubeconfigCases({
    async get(world) {
      // In a mount namespace of its own, so that only kubectl sees this hosts file.
      const hosts = world.write("hosts", `127.0.0.1 ${HOST}\n`);
      const script = 'mount --bind "$0" /etc/hosts && exec "$@"';
      const args = ["--map-root-user", "--mount", "sh", "-c", script, hosts, ...(await kubectl())];
      await execute("unshare", args, { env: world.env });
    },
    elapse: (seconds) => sleep(seconds * 1000),
  });
});

describe("a credential plugin that prompts on a terminal", () => {
  const PROMPT = `#!/bin/sh
case "$KUBERNETES_EXEC_INFO" in *'"interactive":true'*) ;; *) exit 1 ;; esac
printf 'Code: ' >&2
read -r code
printf '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "%s"}}' "$1" "$code"
`;
  const GET = 'require(process.argv[1]).KubeApi.connect({}).then((api) => api.rest.text("/api"))';
  const seedbed = async () => [
    process.execPath,
    "--require",
    "tsx/cjs",
    "-e",
    GET,
    join(checkout, "components/runtime/api"),
  ];
  let world: World;
  beforeEach(async () => (world = await World.start()));
  afterEach(() => world.stop());

  for (const [name, command] of Object.entries({ kubectl, seedbed })) {
    it(`gets its answer under ${name}`, async () => {
      world.use(world.plugin({}, { command: world.write("prompt", PROMPT), interactiveMode: "Always" }));
      const args = ["--quiet", "--return", "--command", quote(await command()), "/dev/null"];
      const running = execute("script", args, { env: world.env, cwd: checkout });
      running.child.stdout.on("data", (text) => text.includes("Code: ") && running.child.stdin.write("123456\n"));
      await running;
      assert.deepEqual(world.callers, ["123456"]);
    });
  }
});
