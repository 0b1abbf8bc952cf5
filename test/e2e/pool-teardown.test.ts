import assert from "node:assert/strict";
import { AUDITED, withoutWrites } from "../support/audit";
import { summaryIn } from "../support/engine-events";
import {
  claim,
  CREDENTIALS,
  hold,
  loadBalancer,
  machinesOf,
  pool,
  shootWithStandIns,
  userOf,
  volume,
} from "../support/machines";
import { long } from "../support/long";
import { eventually, seed, succeeds, TestStack } from "../support/stack";

describe("worker pools, with stand-ins for the controllers", () => {
  let stack, base, shoot;
  const configure = (workers, more = {}) =>
    stack.configure({
      shoots: { web: { ...base, kubeAPIServer: AUDITED, workers, ...more } },
      credentials: CREDENTIALS,
    });
  const onSeed = (...args) => seed.get(...args, "-n", stack.namespace("web"));

  before(async () => {
    base = await shootWithStandIns();
    stack = await TestStack.create("machines");
    await configure({ scaled: pool(1, { maximum: 4 }), spare: pool(2) }).up();
    shoot = await stack.shoot("web");
  });

  after(() => stack?.remove());

  it("ends `up` with each pool's minimum, admitted through the webhooks on the seed", async () => {
    assert.deepEqual([(await machinesOf(shoot, "scaled")).length, (await machinesOf(shoot, "spare")).length], [1, 2]);
    assert.ok((await shoot.get("secret", "cloud-init-getter-token", "-n", "cloud-init-settings")).data.token);
    assert.equal((await onSeed("cronjob", "seedbed-teardown")).spec.suspend, true);
  });

  it("refuses an administrator's machine for another cloud before the webhook that holds the credential sees it", async () => {
    const create = (name, cloudProvider) =>
      shoot.attempt(
        ["create", "--dry-run=server", "--as=jo", "--as-group=seedbed:admins", "-f", "-"],
        JSON.stringify({
          apiVersion: "cluster.k8s.io/v1alpha1",
          kind: "Machine",
          metadata: { name, namespace: "kube-system" },
          spec: { providerSpec: { value: { cloudProvider } } },
        }),
      );
    assert.match((await create("foreign", "kubevirt")).output, /must have cloudProvider hetzner/);
    await succeeds(create("own", "hetzner"));
    const log = await seed.text("logs", "deployment/machine-controller-webhook", "-n", stack.namespace("web"));
    assert.deepEqual(log.match(/admitted (own|foreign)/g), ["admitted own"]);
    const removal = await shoot.attempt([
      "delete",
      "validatingadmissionpolicybinding",
      "seedbed-credential-guard",
      "--as=jo",
      "--as-group=seedbed:admins",
    ]);
    assert.match(removal.output, /only-the-stack-may-do-this/);
  });

  long.it("refuses to sleep beside a MachineDeployment that is no pool, before it has written anything", async () => {
    const { code, output } = await withoutWrites(stack.namespace("web"), () =>
      configure({ scaled: pool(1, { maximum: 4 }) }, { hibernated: true }).attempt("up"),
    );
    assert.notEqual(code, 0);
    assert.match(output, /shoots\.web\.hibernated: web-spare is not among the pools/);
  });

  long.it(
    "refuses to sleep under a webhook that the config does not have, and that would keep it from waking",
    async () => {
      const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
      const clientConfig = { service: { name: "gate", namespace: "policy" } };
      await shoot.apply({
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "gate" },
        webhooks: [
          { name: "gate.example.com", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig, rules },
        ],
      });
      const { output } = await configure(
        { scaled: pool(1, { maximum: 4 }), spare: pool(2) },
        { hibernated: true },
      ).attempt("preview");
      await shoot.text("delete", "validatingwebhookconfiguration", "gate");
      assert.match(output, /shoots\.web\.hibernated: webhook gate.example.com of gate refuses every new pod/);
    },
  );

  it("removes a pool's machines with it, and leaves volumes, other machines and the autoscaler's choice alone", async () => {
    await shoot.apply(
      { apiVersion: "v1", kind: "Node", metadata: { name: "server" } },
      loadBalancer("site"),
      ...volume("data", "Delete"),
      ...volume("kept", "Retain"),
    );
    await shoot.text(
      "scale",
      "machinedeployment/web-scaled",
      "-n",
      "kube-system",
      "--replicas=3",
      "--as=cluster-autoscaler",
    );
    await eventually(async () => (await machinesOf(shoot, "scaled")).length === 3);
    const before = await machinesOf(shoot, "scaled");
    const { previewDiagnostics } = await configure({ scaled: pool(2, { maximum: 5 }) }).previewAndUp();
    assert.match(summaryIn(previewDiagnostics), /deletes every machine of pool spare, for good/);
    assert.deepEqual(await machinesOf(shoot), before);
    const { metadata, spec } = await shoot.get("machinedeployment/web-scaled", "-n", "kube-system");
    assert.deepEqual(
      [spec.replicas, metadata.annotations["cluster.k8s.io/cluster-api-autoscaler-node-group-max-size"]],
      [3, "5"],
    );
    assert.deepEqual(
      (await shoot.get("pvc")).items.map((item) => item.metadata.deletionTimestamp),
      [undefined, undefined],
    );
  });

  it("destroys load balancers, then disks, then machines, and only then the control plane", async () => {
    await shoot.apply(userOf("data"));
    const balancer = await hold(shoot, "service/site");
    const machine = await hold(shoot, `machine/${(await machinesOf(shoot))[0]}`, "-n", "kube-system");
    const destroying = stack.attempt("destroy");

    await balancer.deletion();
    assert.equal((await shoot.get("node/server")).metadata.annotations["kubermatic.io/skip-eviction"], "true");
    for (const object of [claim("again"), loadBalancer("again")]) {
      await eventually(async () =>
        assert.match(
          (await shoot.attempt(["create", "--dry-run=server", "-f", "-"], JSON.stringify(object))).output,
          /being destroyed/,
        ),
      );
    }
    await balancer.release();

    await eventually(async () => (await shoot.get("pv/data")).status.phase === "Released");
    await eventually(async () =>
      (await onSeed("jobs", "--field-selector=status.successful=0")).items.some(({ status }) => status.failed),
    );
    assert.equal(await machine.isDeleted(), false);
    // What the CSI driver does once the disk is gone.
    await shoot.text("delete", "pv/data");

    await machine.deletion();
    assert.equal((await shoot.get("pv/kept")).status.phase, "Released");
    const running = (await onSeed("deployments")).items
      .filter(({ status }) => status.readyReplicas)
      .map(({ metadata }) => metadata.name);
    for (const name of [
      "kube-apiserver",
      "machine-controller",
      "machine-controller-webhook",
      "operating-system-manager",
    ])
      assert.ok(running.includes(name), name);
    await machine.release();

    await succeeds(destroying);
    assert.match((await seed.attempt(["get", "namespace", stack.namespace("web")])).output, /NotFound/);
  });
});
