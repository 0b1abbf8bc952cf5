import assert from "node:assert/strict";
import { loadVersion } from "../support/images";
import { CREDENTIALS, hold, loadBalancer, machinesOf, pool, shootWithStandIns, volume } from "../support/machines";
import { eventually, seed, succeeds, TestStack } from "../support/stack";

function story(title, name, tell, version = undefined) {
  describe(title, () => {
    const web: any = {};
    web.configure = (change = {}) =>
      web.stack.configure({ shoots: { web: { ...web.base, ...change } }, credentials: CREDENTIALS });
    web.onSeed = (...args) => seed.text(...args, "-n", web.stack.namespace("web"));
    web.replicas = async (deployment) =>
      JSON.parse(await web.onSeed("get", "deployment", deployment, "-o", "json")).spec.replicas;
    web.isGone = async () =>
      assert.match((await seed.attempt(["get", "namespace", web.stack.namespace("web")])).output, /NotFound/);

    before(async () => {
      if (version) await loadVersion(version, "kubectl");
      web.base = {
        ...(version && { version }),
        ...(await shootWithStandIns()),
        workers: { scaled: pool(2, { maximum: 4 }), fixed: pool(1) },
      };
      web.stack = await TestStack.create(name);
      await web.configure().up();
      web.shoot = await web.stack.shoot("web");
      await web.shoot.apply(loadBalancer("site"), ...volume("data", "Delete"));
    });

    after(() => web.stack?.remove());
    tell(web);
  });
}

story("hibernating a shoot with pools", "pools-asleep", (web) => {
  it("stops the autoscaler, then removes the machines, and stops nothing else while one is left", async () => {
    await web.shoot.text(
      "scale",
      "machinedeployment/web-scaled",
      "-n",
      "kube-system",
      "--replicas=4",
      "--as=cluster-autoscaler",
    );
    const [stuck] = await machinesOf(web.shoot, "fixed");
    const machine = await hold(web.shoot, `machine/${stuck}`, "-n", "kube-system");
    const { code, output } = await web.configure({ hibernated: true, teardown: { timeout: "8s" } }).attempt("up");
    assert.notEqual(code, 0);
    assert.match(output, new RegExp(`shoots.web.hibernated: machines are left: ${stuck}\n`));
    assert.deepEqual(
      await Promise.all(["cluster-autoscaler", "machine-controller", "kube-apiserver"].map(web.replicas)),
      [0, 1, 1],
    );
    const marker = (await web.stack.state()).resources.find(({ urn }) =>
      urn.endsWith("Teardown$kubernetes:core/v1:ConfigMap::web/seedbed-teardown"),
    );
    assert.equal(marker.deletedWith, undefined, "a destroy would now orphan the machine");
    await machine.release();
  });

  it("falls asleep once it has gone, naming what the cloud keeps", async () => {
    assert.match(
      (await web.configure({ hibernated: true }).up()).output,
      /keeps load balancer default\/site, disk vol-data/,
    );
    assert.deepEqual(await Promise.all(["machine-controller", "kube-apiserver"].map(web.replicas)), [0, 0]);
  });

  it("wakes with each pool's minimum", async () => {
    await web.configure().up();
    assert.deepEqual(
      [(await machinesOf(web.shoot, "scaled")).length, (await machinesOf(web.shoot, "fixed")).length],
      [2, 1],
    );
  });

  it("sleeps again, takes a run while asleep, and is destroyed asleep once its disks are abandoned", async () => {
    await web.configure({ hibernated: true }).up();
    await web.stack.up("--expect-no-changes");
    await web.configure({ hibernated: true, teardown: { abandon: true } }).up();
    await succeeds(web.stack.attempt("destroy"));
    await web.isGone();
  });
});

story("resizing pools", "pools-resized", (web) => {
  const fixed = ["machinedeployment/web-fixed", "-n", "kube-system"];
  const grown = {
    nodeSettings: { insecureRegistries: ["registry.example.com"] },
    workers: { scaled: pool(3, { maximum: 4 }), fixed: pool(2) },
  };
  const sizes = () => Promise.all(["scaled", "fixed"].map(async (name) => (await machinesOf(web.shoot, name)).length));

  it("gives the machines that a run adds the node settings of that run", async () => {
    const before = await machinesOf(web.shoot);
    await web.configure(grown).up();
    const { items } = await web.shoot.get("machines", "-n", "kube-system");
    const added = items.filter(({ metadata }) => !before.includes(metadata.name));
    assert.deepEqual([await sizes(), added.length], [[3, 2], 2]);
    for (const { metadata } of added)
      assert.match(metadata.annotations["example.com/user-data"], /registry\.example\.com/);
    await web.stack.up("--expect-no-changes");
  });

  it("takes back, with a refresh, a fixed size that was changed by hand", async () => {
    await web.shoot.text("scale", ...fixed, "--replicas=1");
    await web.stack.up("--refresh");
    await eventually(async () => assert.deepEqual(await sizes(), [3, 2]));
  });

  it("refills them after a hibernation that failed", async () => {
    const machine = await hold(web.shoot, `machine/${(await machinesOf(web.shoot, "fixed"))[0]}`, "-n", "kube-system");
    const { code } = await web.configure({ ...grown, hibernated: true, teardown: { timeout: "8s" } }).attempt("up");
    assert.notEqual(code, 0);
    await machine.release();
    await web.configure(grown).up();
    await eventually(async () => assert.deepEqual(await sizes(), [3, 2]));
  });

  it("empties a pool whose server type is withdrawn, and still has a new template checked", async () => {
    await web.shoot.text("label", ...fixed, "example.com/withdrawn=true");
    const change = JSON.stringify({ spec: { template: { spec: { versions: { kubelet: "1.33.0" } } } } });
    assert.match((await web.shoot.attempt(["patch", ...fixed, "--type=merge", "-p", change])).output, /withdrawn/);
    await web.configure({ ...grown, hibernated: true }).up();
    await web.configure({ ...grown, hibernated: true, teardown: { abandon: true } }).up();
  });
});

story(
  "going back a minor with pools",
  "pools-back",
  (web) => {
    const kubelets = async () =>
      (await web.shoot.get("machinedeployments", "-n", "kube-system")).items.map(
        ({ spec }) => spec.template.spec.versions.kubelet,
      );
    const isBack = async () => /"minor": "33"/.test(await web.shoot.text("get", "--raw", "/version"));

    it("takes the pools back before the API servers", async () => {
      await web.configure({ version: "1.34.3" }).up();
      assert.deepEqual(await kubelets(), ["1.34.3", "1.34.3"]);
      const [atThatTime] = await Promise.all([eventually(isBack, 600).then(kubelets), web.configure().up()]);
      assert.deepEqual(atThatTime, ["1.33.4", "1.33.4"]);
      await web.stack.up("--expect-no-changes");
    });

    it("is torn down after that", async () => {
      // No driver runs here that would delete the disk.
      await web.shoot.text("delete", "pvc/data", "pv/data");
      await succeeds(web.stack.attempt("destroy"));
      await web.isGone();
    });
  },
  "1.33.4",
);

story("a shoot that is not meant to lose its volumes", "pools-kept", (web) => {
  const marker = ["configmap/seedbed-teardown", "-n", "kube-system"];
  const assertUntouched = async () => {
    for (const object of ["pvc/data", "service/site"])
      assert.equal((await web.shoot.get(object)).metadata.deletionTimestamp, undefined);
    assert.equal(
      (await web.shoot.get("validatingadmissionpolicies")).items.some(
        ({ metadata }) => metadata.name === "seedbed-teardown",
      ),
      false,
    );
  };

  it("keeps them when the job is started by hand", async () => {
    await web.onSeed("create", "job", "stray", "--from=cronjob/seedbed-teardown");
    await web.onSeed("wait", "job/stray", "--for=condition=Failed", "--timeout=120s");
    await web.onSeed("delete", "job/stray");
    await assertUntouched();
  });

  it("keeps them when the marker is deleted by hand, and says how to fix that", async () => {
    await web.shoot.text("delete", ...marker, "--wait=false");
    const { output } = await web.stack.attempt("up");
    assert.match(output, /seedbed-teardown was deleted/);
    await assertUntouched();
    await web.shoot.text("patch", ...marker, "--type=merge", "-p", '{"metadata":{"finalizers":null}}');
    await web.stack.up("--refresh");
    assert.deepEqual((await web.shoot.get(...marker)).metadata.finalizers, ["seedbed.io/teardown"]);
  });

  it("keeps them when a pool is destroyed with all that depends on it", async () => {
    const { urn } = (await web.stack.state()).resources.find((resource) => resource.urn.endsWith("::web/web-fixed"));
    await succeeds(web.stack.attempt("destroy", "--target", urn, "--target-dependents"));
    assert.deepEqual(await machinesOf(web.shoot, "fixed"), []);
    assert.match((await web.shoot.attempt(["get", ...marker])).output, /NotFound/);
    await assertUntouched();
    await web.stack.up();
  });

  it("refuses another cloud", async () => {
    const { output } = await web
      .configure({ cloud: { provider: "digitalocean", region: "fra1" }, workers: {} })
      .attempt("preview");
    assert.match(output, /shoots\.web\.cloud\.provider: cannot change from hetzner to digitalocean/);
  });

  it("keeps its cloud while a MachineDeployment of the user's own has machines", async () => {
    const { apiVersion, kind, spec } = await web.shoot.get("machinedeployment/web-fixed", "-n", "kube-system");
    await web.shoot.apply({
      apiVersion,
      kind,
      metadata: { name: "mine", namespace: "kube-system" },
      spec: { ...spec, selector: { matchLabels: { own: "yes" } } },
    });
    await eventually(async () => (await machinesOf(web.shoot)).some((name) => name.startsWith("mine-")));
    const { output } = await web.stack.configure({ shoots: { web: { addons: web.base.addons } } }).attempt("up");
    assert.match(
      output,
      /shoots\.web\.cloud: cannot be removed while machines that belong to no pool would keep running: mine-/,
    );
    assert.notDeepEqual(await machinesOf(web.shoot, "fixed"), []);
    await web.shoot.text("delete", "machinedeployment/mine", "-n", "kube-system", "--cascade=foreground");
  });

  it("keeps them when the pools are taken away, and then the cloud", async () => {
    await web.configure({ workers: {} }).up();
    await web.stack.configure({ shoots: { web: { addons: web.base.addons, teardown: { abandon: true } } } }).up();
    assert.match((await web.shoot.attempt(["get", "crd/machines.cluster.k8s.io"])).output, /NotFound/);
    await assertUntouched();
  });
});

story("a shoot whose API is dead", "pools-dead", (web) => {
  it("is not destroyed while machines would be left", async () => {
    await web.onSeed("scale", "deployment/kube-apiserver", "--replicas=0");
    await eventually(
      async () => (await web.shoot.attempt(["get", "--raw=/version", "--request-timeout=2s"])).code !== 0,
    );
    const { code, output } = await web.stack.attempt("destroy");
    assert.notEqual(code, 0);
    assert.match(output, /machines-disks-and-load-balancers[^]*unreachable/);
    assert.equal(await web.replicas("machine-controller"), 1);
    assert.equal(await web.onSeed("get", "cronjob/seedbed-teardown", "-o", "jsonpath={.spec.suspend}"), "true");
  });

  it("is destroyed once its machines are abandoned", async () => {
    await web.configure({ hibernated: true, teardown: { abandon: true } }).up();
    await succeeds(web.stack.attempt("destroy"));
    await web.isGone();
  });
});
