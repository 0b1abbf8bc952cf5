import assert from "node:assert/strict";
import { etcdOf } from "../support/etcd-members";
import { eventually, seed, succeeds, TestStack } from "../support/stack";

async function refusal(stack, ...command) {
  const { code, output } = await stack.attempt(...command);
  assert.notEqual(code, 0, output);
  return output;
}

describe("the old encryption key of a shoot without backups", () => {
  const KEY = "/registry/secrets/default/early";
  let stack, shoot, namespace, underOldKey;
  const inPhase = (phase, rolloutTimeout = "2m") =>
    stack.configure({
      seed: { rolloutTimeout },
      shoots: {
        web: {
          workerless: true,
          endpoint: { serviceType: "ClusterIP" },
          rotation: phase && { encryptionKey: { generation: 2, phase } },
        },
      },
    });
  const hasOldKey = async () =>
    atob((await seed.get("-n", namespace, "secret", "kube-apiserver")).data["encryption.yaml"]).includes("key1");
  async function bringBackOldData() {
    const put = ["/usr/local/bin/etcdctl", "--endpoints=https://localhost:2379", "put", KEY];
    await succeeds(seed.attempt(["-n", namespace, "exec", "-i", "etcd-0", "-c", "etcd", "--", ...put], underOldKey));
  }

  before(async () => {
    stack = await TestStack.create("oldkey");
    namespace = stack.namespace("web");
    await inPhase(undefined).up();
    shoot = await stack.shoot("web");
    await shoot.text("create", "secret", "generic", "early", "--from-literal=value=1");
    underOldKey = Buffer.from((await etcdOf(namespace).ask("etcd-0", "get", KEY)).kvs[0].value, "base64");
    await shoot.apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "gone" } },
      { apiVersion: "v1", kind: "Secret", metadata: { name: "orphan", namespace: "gone", finalizers: ["a.test/b"] } },
    );
    await shoot.text("delete", "namespace", "gone", "--wait=false");
    await eventually(async () => {
      const freed = JSON.stringify({ ...(await shoot.get("namespace", "gone")), spec: {} });
      await succeeds(shoot.attempt(["replace", "--raw", "/api/v1/namespaces/gone/finalize", "-f", "-"], freed));
    });
    await inPhase("prepare").up();
  });
  after(() => stack.remove());

  it("stops `activate` at a Secret that has outlived its namespace, with a remedy that works", async () => {
    assert.match(await refusal(inPhase("activate"), "up"), /secrets\/gone\/orphan[^]*kubectl create namespace/);
    await shoot.text("create", "namespace", "gone");
    await stack.up();
  });

  it("stays if data under it has come back, as by a restore, even if the check is left out", async () => {
    await bringBackOldData();
    assert.match(await refusal(inPhase("complete"), "up"), /secrets\/default\/early\. Set phase: activate/);
    assert.match(await refusal(stack, "up", "--exclude", "**/check-encryption"), /leaves out check-encryption/);
    assert.ok(await hasOldKey());
    await inPhase("activate").up();
  });

  it("comes back after a `complete` whose API server cannot read what came after the check", async () => {
    const failing = refusal(inPhase("complete", "25s"), "up");
    await eventually(async () => !(await hasOldKey()), 120);
    await bringBackOldData();
    assert.match(await failing, /kube-apiserver in \S+ is not ready/);
    await inPhase("activate").up();
    assert.ok(await hasOldKey());
  });

  it("goes once etcd holds nothing under it", async () => {
    await inPhase("complete").previewAndUp();
    assert.ok(!(await hasOldKey()));
    assert.equal((await shoot.get("secret", "early")).data.value, "MQ==");
    await shoot.get("secret", "-n", "gone", "orphan");
  });
});

describe("the old service-account key", () => {
  let stack, shoot;
  const inPhase = (phase) =>
    stack.configure({
      shoots: {
        web: { addons: { networkPlugin: "none" }, rotation: phase && { serviceAccountKey: { generation: 2, phase } } },
      },
    });
  /** No kubelet is needed: the pod has its node and its token's volume. */
  const startPod = (name) =>
    eventually(() =>
      shoot.apply({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name },
        spec: { nodeName: "far", tolerations: [{ operator: "Exists" }], containers: [{ name, image: "example" }] },
      }),
    );

  async function issueToken(name) {
    const metadata = { name, annotations: { "kubernetes.io/service-account.name": "default" } };
    await shoot.apply({ apiVersion: "v1", kind: "Secret", metadata, type: "kubernetes.io/service-account-token" });
    await eventually(async () => assert.ok((await shoot.get("secret", name)).data.token));
  }

  before(async () => {
    stack = await TestStack.create("oldtoken");
    await inPhase(undefined).up();
    await inPhase("prepare").up();
    shoot = await stack.shoot("web");
    await shoot.apply({ apiVersion: "v1", kind: "Node", metadata: { name: "far" } });
    await startPod("early");
    await issueToken("early");
    await inPhase("activate").previewAndUp();
    await startPod("late");
    await issueToken("late");
  });
  after(() => stack.remove());

  it("stays while a pod holds a token from before `activate`, however often it is asked", async () => {
    for (const verb of ["up", "preview"]) {
      const output = await refusal(inPhase("complete"), verb);
      assert.match(output, /rotation\.serviceAccountKey: .*tokens.*default\/early.*Keep phase: activate until 20/);
      assert.match(output, /never renew: default\/early\./);
      assert.doesNotMatch(output, /default\/late/);
    }
  });

  it("goes at once when those pods and Secrets are replaced", async () => {
    await shoot.text("delete", "pod,secret", "early", "--force");
    await shoot.text("delete", "pods", "--all", "-n", "kube-system", "--force");
    await stack.up();
    const { data } = await seed.get("-n", stack.namespace("web"), "secret", "kube-apiserver");
    assert.equal(atob(data["service-account.pub"]).match(/BEGIN/g).length, 1);
  });
});
