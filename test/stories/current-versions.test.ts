import assert from "node:assert/strict";
import { loadVersion } from "../support/images";
import { addonsReady, addWorker, FOR_WORKERS, imageOf, servesPods, tunnelWorks } from "../support/nodes";
import { sandbox, TestStack } from "../support/stack";

// These are built from source, which takes ten minutes each the first time.
describe("the Kubernetes minors that are newer than the seed's", function () {
  this.timeout(3_600_000);
  const oidc = { issuerURL: "https://127.0.0.1:1", clientID: "kubernetes" };
  const settings = { ...FOR_WORKERS, kubeAPIServer: { oidc, auditPolicy: { rules: [{ level: "None" }] } } };
  const versionOf = async (shoot) => JSON.parse(await shoot.text("get", "--raw", "/version")).gitVersion;
  let lasting, upgraded;

  before(async () => {
    lasting = await TestStack.create("lasting");
    await lasting.configure({ shoots: { web: settings } }).up();
    upgraded = await lasting.shoot("web");
    await addWorker(lasting, "web", lasting.name);
    await upgraded.text("create", "secret", "generic", "kept", "--from-literal=since=1.34");
  });

  after(async () => {
    await sandbox("worker", "remove", lasting.name);
    await lasting.remove();
  });

  for (const version of ["1.35.4", "1.36.3", "1.37.2"]) {
    it(`upgrades a shoot to ${version}, keeping its data and its node of 1.34`, async () => {
      await loadVersion(version, "kubeProxy", "konnectivityAgent");
      await lasting
        .configure({ shoots: { web: { ...settings, version, upgrade: { accept: [`node/${lasting.name}/cgroup`] } } } })
        .up();
      assert.equal(await versionOf(upgraded), `v${version}`);
      assert.equal(atob((await upgraded.get("secret", "kept")).data.since), "1.34");
      await addonsReady(upgraded);
      await tunnelWorks(upgraded, lasting.name);
    });

    it(`creates a shoot of ${version}, and joins a node of it`, async () => {
      const stack = await TestStack.create("current");
      try {
        await stack.configure({ shoots: { web: { ...FOR_WORKERS, version } } }).up();
        await addWorker(stack, "web", stack.name, "--version", version);
        const shoot = await stack.shoot("web");
        assert.equal((await shoot.get("node", stack.name)).status.nodeInfo.kubeletVersion, `v${version}`);
        await servesPods(shoot, await imageOf("busybox"));
      } finally {
        await sandbox("worker", "remove", stack.name);
        await stack.remove();
      }
    });
  }
});
