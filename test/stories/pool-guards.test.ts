import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { CREDENTIALS, machinesOf, pool, shootWithStandIns } from "../support/machines";
import { seed, succeeds, TestStack } from "../support/stack";

function story(title, name, settings, tell) {
  describe(title, () => {
    const web: any = {};
    web.configure = (change = {}, credentials = web.credentials) =>
      web.stack.configure({ shoots: { web: { ...web.base, ...change } }, credentials });
    web.refusal = async (...command) => {
      const { code, output } = await web.stack.attempt(...command);
      assert.notEqual(code, 0, output);
      return output;
    };

    before(async () => {
      const { credentials = CREDENTIALS, ...own } = settings;
      Object.assign(web, { credentials, base: { ...(await shootWithStandIns()), ...own } });
      web.stack = await TestStack.create(name);
      await web.configure().up();
      web.shoot = await web.stack.shoot("web");
    });

    after(() => web.stack?.remove());
    tell(web);
  });
}

const zoned = (more) => ({ default: pool(2, { zones: ["nbg1", "hel1"], machine: { serverType: "cx33", ...more } }) });
const ZONED = { workers: zoned({ location: "nbg1" }), addons: { metricsServer: { enabled: false } } };

story("a pool's machines", "pools-guarded", ZONED, (web) => {
  it("are not replaced because their zone leaves `machine`", async () => {
    web.configure({ workers: zoned({}) });
    assert.match(await web.refusal("preview"), /workers\.default: would replace every machine in nbg1/);
  });

  it("stay when the node settings change, and are named", async () => {
    const before = await machinesOf(web.shoot);
    const { output } = await web.configure({ nodeSettings: { insecureRegistries: ["registry.example.com"] } }).up();
    assert.deepEqual(await machinesOf(web.shoot), before);
    const warning = output.split("\n").find((line) => line.includes("still run with earlier nodeSettings"));
    for (const name of before) assert.ok(warning?.includes(name), output);
    await web.stack.preview("--expect-no-changes");
  });
});

story("a sleeping shoot with a cloud", "pools-sealed", { ...ZONED, workers: { default: pool(1) } }, (web) => {
  it("is not destroyed, and loses nothing that matters in the attempt", async () => {
    await web.shoot.get("globalnetworkpolicies.crd.projectcalico.org", "seedbed.metadata");
    await web.configure({ hibernated: true }).up();
    const objects = async () =>
      (await web.stack.state()).resources.filter(({ type }) => type.startsWith("kubernetes:"));
    const before = (await objects()).length;
    assert.match(await web.refusal("destroy"), /destroying a sleeping shoot leaves its disks and load balancers/);
    assert.equal((await objects()).length, before);
  });

  it("is destroyed once they are abandoned", async () => {
    await web.configure({ hibernated: true, teardown: { abandon: true } }).up();
    await succeeds(web.stack.attempt("destroy"));
  });
});

const DIGITALOCEAN = {
  cloud: { provider: "digitalocean", region: "fra1" },
  credentials: { web: { ...CREDENTIALS.web, storageToken: "s".repeat(64) } },
};

story("a cloud's credentials", "cloud-guarded", DIGITALOCEAN, (web) => {
  it("do not uninstall the storage driver by going missing", async () => {
    web.configure({}, CREDENTIALS);
    assert.match(await web.refusal("up"), /credentials\.web\.storageToken: is missing, and the shoot's storage driver/);
    await web.shoot.get("csidriver", "dobs.csi.digitalocean.com");
  });

  it("have left the controllers before the API server stops guarding them", async () => {
    const namespace = web.stack.namespace("web");
    let hasEnded = false;
    const running = web.stack.configure({ shoots: { web: { addons: web.base.addons } } }).attempt("up");
    void running.finally(() => (hasEnded = true));
    let pods, isGuarded;
    do {
      const { spec } = await seed.get("deployment", "kube-apiserver", "-n", namespace);
      isGuarded = JSON.stringify(spec).includes("--authorization-config");
      pods = await seed.text("get", "pods", "-n", namespace, "-o", "name");
      await sleep(1000);
    } while (isGuarded && !hasEnded);
    await succeeds(running);
    assert.equal(isGuarded, false);
    assert.doesNotMatch(pods, /machine-controller/);
  });
});
