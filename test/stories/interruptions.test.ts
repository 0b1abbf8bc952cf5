import assert from "node:assert/strict";
import { once } from "node:events";
import { loadVersion } from "../support/images";
import { eventually, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

describe("Pulumi killed with SIGKILL", () => {
  let stack, namespace, authority, writer;
  const configure = (changes) => stack.configure({ shoots: { web: { workerless: true, ...changes } } });
  const etcdAuthority = async () =>
    Buffer.from((await seed.get("secret", "-n", namespace, "etcd")).data["ca.crt"], "base64").toString();
  const apiServerGeneration = async () =>
    (await seed.get("deployment", "-n", namespace, "kube-apiserver")).metadata.generation;

  /** Kills a run as soon as `reached` passes, then recovers as docs/operations.md says. */
  async function interrupt(reached) {
    const running = stack.start("up");
    running.stdout.resume();
    const exited = once(running, "exit");
    await eventually(reached, 240);
    process.kill(-running.pid, "SIGKILL");
    assert.deepEqual(await exited, [null, "SIGKILL"]);
    await succeeds(stack.attempt("cancel", "--yes"));
    await succeeds(stack.attempt("refresh", "--clear-pending-creates"));
  }

  async function interruptRollout() {
    const before = await apiServerGeneration();
    await interrupt(async () => (await apiServerGeneration()) > before);
  }

  before(async () => {
    await loadVersion("1.33.4");
    stack = await TestStack.create("killed");
    namespace = stack.namespace("web");
  });

  after(async () => {
    await writer?.stop();
    await stack.remove();
  });

  it("during creation converges with the authorities it had made", async () => {
    configure({ version: "1.33.4" });
    await interrupt(() => seed.get("statefulset", "-n", namespace, "etcd"));
    authority = await etcdAuthority();
    await stack.up();
    assert.equal(await etcdAuthority(), authority);
    writer = startWriter((await stack.shoot("web")).kubeconfig);
  });

  it("during an upgrade refuses the way back, and converges forwards", async () => {
    configure({ version: "1.34.3" });
    await interruptRollout();
    assert.match((await configure({ version: "1.33.4" }).attempt("preview")).output, /is a downgrade/);
    await configure({ version: "1.34.3" }).up();
    assert.match(await (await stack.shoot("web")).text("version"), /Server Version: v1\.34/);
    assert.equal(await etcdAuthority(), authority);
  });

  it("during a rotation refuses the next phase, and converges on this one", async () => {
    const rotation = (phase) => ({ rotation: { authorities: { generation: 2, phase } } });
    configure(rotation("prepare"));
    await interruptRollout();
    const both = await etcdAuthority();
    assert.match((await configure(rotation("activate")).attempt("preview")).output, /has not finished/);
    await configure(rotation("prepare")).up();
    assert.ok(both.startsWith(authority) && both !== authority);
    assert.equal(await etcdAuthority(), both);
    console.log(`      ${await writer.verify()}`);
  });
});
