/** The first thing a newcomer runs: the seed, the `demo` shoot on it, and a worker in that shoot. */
import { relative } from "node:path";
import { capture } from "./exec";
import { checkout, paths } from "./layout";
import { checkPrerequisites } from "./prerequisites";
import { throughRelay } from "./relay/kubeconfig";
import { relayTo } from "./relay/relay";
import { deployShoot, joinWorkers } from "./stack";
import { writeFile } from "./support/files";
import { say, step } from "./support/progress";
import { up } from "./up";

export async function start(): Promise<void> {
  checkPrerequisites();
  say("While this runs, these work in another terminal:\n  npm test\n  npx seedbed render Pulumi.dev.yaml\n");
  await up({ networkPolicies: false });
  await capture(["pulumi", "stack", "select", "--create", "--non-interactive", "--stack=dev"], checkout);
  const demo = await step("Deploying stack dev", "1 min", () => deployShoot("dev", "demo"));
  writeFile(paths.demoKubeconfig, throughRelay(demo.kubeconfig, await relayTo(new URL(demo.endpoint))), 0o600);
  await joinWorkers(demo, "demo-worker");
  say(nextSteps());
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

docs/first-hour.md goes on from here: an app, a rotation, a second stack, a policy, an upgrade and a restore. npm stop removes it all.`;
}
