import assert from "node:assert/strict";
import { addonsReady, FOR_WORKERS, imageOf, joinWorker, serveWebhook, ticketFor } from "../support/nodes";
import { eventually, sandbox, seed, succeeds, TestStack } from "../support/stack";

describe("a node that joins, during a rotation, two API servers that verify kubelets", () => {
  let stack, shoot, webhookAnswers;
  const LOGS = ["logs", "daemonset/kube-proxy", "-n", "kube-system", "--tail=1"];

  /** The shoot as served by one API server pod each, past the load balancer. */
  async function eachServer() {
    const { items } = await seed.get("pods", "-n", stack.namespace("web"), "-l", "role=apiserver");
    const serving = items.filter(({ metadata }) => !metadata.deletionTimestamp);
    assert.equal(serving.length, 2);
    return serving.map(({ status }) => [`--server=https://${status.podIP}`, "--tls-server-name=kubernetes"]);
  }

  async function everyServerReachesIn() {
    for (const server of await eachServer()) {
      await eventually(() => succeeds(shoot.attempt([...server, ...LOGS])));
      await eventually(() => webhookAnswers(...server));
    }
  }

  before(async () => {
    stack = await TestStack.create("tunnel");
    // In this phase the node pins the new CA, while the old one still signs for the API.
    const rotation = { authorities: { generation: 2, phase: "prepare" } };
    await stack
      .configure({
        shoots: {
          web: { ...FOR_WORKERS, rotation, highAvailability: "node", kubeAPIServer: { verifyKubelets: true } },
        },
      })
      .up();
    shoot = await stack.shoot("web");
    await succeeds(joinWorker(stack.name, await ticketFor(stack, "web")));
    webhookAnswers = await serveWebhook(shoot, await imageOf("busybox"));
  });

  after(async () => {
    await sandbox("worker", "remove", stack.name);
    await stack.remove();
  });

  it("gives no logs until the kubelet's serving certificate is approved", async () => {
    await eventually(async () => assert.match((await shoot.attempt(LOGS)).output, /tls: internal error/), 120);
    const requests = await shoot.text(
      "get",
      "csr",
      "-o",
      "name",
      "--field-selector=spec.signerName=kubernetes.io/kubelet-serving",
    );
    await shoot.text("certificate", "approve", ...requests.trim().split("\n"));
    await eventually(() => succeeds(shoot.attempt(LOGS)));
  });

  it("has metrics-server verify the kubelet too", async () => {
    await addonsReady(shoot);
    await eventually(async () => assert.match(await shoot.text("top", "nodes"), /\d+Mi/), 90);
  });

  it("connects the agents to every API server", everyServerReachesIn);

  it("connects them again when the API servers are replaced", async () => {
    const deployment = ["deployment/kube-apiserver", "-n", stack.namespace("web")];
    await seed.text("rollout", "restart", ...deployment);
    await seed.text("rollout", "status", ...deployment);
    await everyServerReachesIn();
  });
});
