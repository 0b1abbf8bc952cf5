import assert from "node:assert/strict";
import { addressAnnotation, nameOf } from "../../sandbox/layout";
import { Connections } from "../../sandbox/support/connections";
import { isReady, servesPods, serveWebhook } from "./nodes";
import { eventually, seed } from "./stack";

/** A `seed.router` block at a fixed address, whose wildcard record the sandbox already has. */
export const routerAt = (address) => ({
  domain: nameOf(address),
  annotations: { [addressAnnotation]: address },
  clientAddress: "preserved",
  deletionProtection: false,
});

export async function routerLeads(address, name) {
  const connections = new Connections(`${address}:443`);
  await connections.open([name], 1, 1000);
  connections.close();
  return connections.refused === 0;
}

/** The router's pods would keep its namespace from the next test for their whole grace period. */
export async function removeRouterNow() {
  await seed.attempt(["delete", "pods", "-n", "garden", "-l", "role=router", "--grace-period=1"]);
  await eventually(async () => (await seed.attempt(["get", "namespace", "garden"])).code !== 0);
}

/** Runs kubectl in a new pod, and returns what it printed. */
export async function kubectlInPod(shoot, image, ...args) {
  const name = `kubectl-${Math.random().toString(36).slice(2, 7)}`;
  await shoot.text(
    "run",
    name,
    `--image=${image}`,
    "--restart=Never",
    "--env=KUBERNETES_SERVICE_HOST=kubernetes.default",
    "--",
    ...args,
  );
  await eventually(async () => ["Succeeded", "Failed"].includes((await shoot.get("pod", name)).status.phase));
  return shoot.text("logs", name);
}

/** Logs, exec, top, a webhook, and a pod's own call to the API. Returns a check of them that can be repeated. */
export async function servesEverything(shoot, { busybox, kubectl }) {
  const [webhookAnswers] = await Promise.all([serveWebhook(shoot, busybox), servesPods(shoot, busybox)]);
  const check = async () => {
    await eventually(webhookAnswers);
    await eventually(async () => assert.equal(await shoot.text("exec", "hello", "--", "hostname"), "hello\n"));
    await eventually(async () =>
      assert.match(await kubectlInPod(shoot, kubectl, "auth", "whoami"), /serviceaccount:default:default/),
    );
    assert.ok((await shoot.get("nodes")).items.every(isReady));
  };
  await check();
  return check;
}
