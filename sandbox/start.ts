/** The first thing a newcomer runs: the seed, the `demo` shoot on it, and a worker in that shoot. */
import { join, relative } from "node:path";
import { hostAndPort } from "./arguments";
import { capture, exec } from "./exec";
import { checkout, kubernetesVersion, paths } from "./layout";
import { checkPrerequisites } from "./prerequisites";
import { throughRelay } from "./relay/kubeconfig";
import { relayTo } from "./relay/relay";
import { SandboxError } from "./support/errors";
import { writeFile } from "./support/files";
import { waitFor } from "./support/process";
import { say, step } from "./support/progress";
import { up } from "./up";
import { addWorker, hasJoined, removeWorker } from "./worker/worker";

const WORKER = "demo-worker";
const STACK = "--stack=dev";

interface Outputs {
  readonly kubeconfigs?: { readonly demo?: string };
  readonly shoots?: { readonly demo?: { readonly endpoint: string; readonly version?: string } };
}

export async function start(): Promise<void> {
  checkPrerequisites();
  say("While this runs, these work in another terminal:\n  npm test\n  npx seedbed render Pulumi.dev.yaml\n");
  await up();
  const { kubeconfigs, shoots } = await step("Deploying stack dev", "1 min", deploy);
  if (!kubeconfigs?.demo || !shoots?.demo)
    throw new SandboxError("stack dev has no shoot named demo; restore it in Pulumi.dev.yaml");
  const endpoint = new URL(shoots.demo.endpoint);
  writeFile(paths.demoKubeconfig, throughRelay(kubeconfigs.demo, await relayTo(endpoint)), 0o600);
  await joinWorker(hostAndPort(endpoint.href), shoots.demo.version ?? kubernetesVersion);
  await step("Waiting for the node and its addons", "30 s", () =>
    waitFor("demo to be healthy", 180, async () => Boolean(await seedbed("status", "demo"))),
  );
  say(nextSteps());
}

async function deploy(): Promise<Outputs> {
  await capture(["pulumi", "stack", "select", "--create", "--non-interactive", STACK], checkout);
  if ((await exec(["pulumi", "up", "--yes", "--skip-preview", STACK], checkout)) !== 0) {
    throw new SandboxError(
      "pulumi up failed, for the reason above. The seed is still running, and npm start continues from here.",
    );
  }
  return JSON.parse(
    await capture(["pulumi", "stack", "output", "--json", "--show-secrets", STACK], checkout),
  ) as Outputs;
}

/** Fails unless the command ends with status 0. */
function seedbed(...args: string[]): Promise<string> {
  return capture([process.execPath, join("bin", "seedbed.js"), ...args, STACK], checkout);
}

async function joinWorker(server: string, version: string): Promise<void> {
  if (hasJoined(WORKER, server)) return;
  await removeWorker(WORKER);
  const { token, caCertHash } = JSON.parse(await seedbed("join", "demo", "--json")) as {
    token: string;
    caCertHash: string;
  };
  await addWorker(WORKER, { server, token, caCertHash, version, timeoutSeconds: 120, families: ["IPv4"] });
}

function nextSteps(): string {
  return `
The shoot "demo" is running, with one node. Try:

  export KUBECONFIG=$PWD/${relative(checkout, paths.demoKubeconfig)}
  ${relative(checkout, paths.bin)}/kubectl get nodes,pods --all-namespaces    # or your own kubectl

  # its health, part by part
  npm run -s sandbox -- exec npx seedbed status

  # its control plane, as pods on the seed
  npm run -s sandbox -- exec kubectl --kubeconfig ${relative(checkout, paths.seedKubeconfig)} get pods --namespace shoot--dev--demo

  # edit Pulumi.dev.yaml, then see what would change
  npm run -s sandbox -- exec pulumi preview --diff --stack dev

docs/first-hour.md goes on from here: an app, a second stack, a policy, an upgrade and a restore. npm stop removes it all.`;
}
