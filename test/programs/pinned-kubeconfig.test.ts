import assert from "node:assert/strict";
import { createAuthority } from "../../components/pki/certificates";
import { loadKubeconfig } from "../../components/runtime/kubeconfig";
import { isPinOutdated, pin, unpinned } from "../../components/runtime/pinned-kubeconfig";
import { tool } from "../../sandbox/tools/catalog";
import { base64, World } from "../support/kubeconfig-world";
import { ROOT, run, succeeds } from "../support/stack";

describe("a pinned kubeconfig, under kubectl, which has the provider's client", () => {
  let world: World, path: string;
  beforeEach(async () => (world = await World.start()));
  afterEach(() => world.stop());

  const write = (user?: object, cluster?: object) => (path = world.write("seed", world.config(user, cluster)));
  const pinned = async () => pin(await loadKubeconfig({ kubeconfig: path }), path, "bin/seed-credential.js");
  const get = async ({ kubeconfig }) =>
    run(await tool("kubectl"), ["get", "--raw=/api", "--kubeconfig", world.write("pinned", kubeconfig)], {
      env: world.env,
    });

  it("holds no credential, and uses whichever the file has by then", async () => {
    write({ token: "canary", as: "deployer", "as-groups": ["ops"] });
    const stored = await pinned();
    assert.deepEqual([stored.kubeconfig.includes("canary"), stored.isSecret], [false, false]);
    const { certificate, privateKey } = await world.client("renewed");
    const withCertificate = { "client-certificate-data": base64(certificate), "client-key-data": base64(privateKey) };
    for (const user of [withCertificate, world.plugin({ answers: [{ token: "plugged" }] })]) {
      write(user);
      await succeeds(get(stored));
    }
    assert.deepEqual(world.callers, ["renewed", "plugged"]);
    const { headers } = world.requests[0];
    assert.deepEqual([headers["impersonate-user"], headers["impersonate-group"]], ["deployer", "ops"]);
    assert.deepEqual(unpinned(stored), { kubeconfig: path, context: "seed" });
    assert.equal(await isPinOutdated(stored, ROOT), false);
  });

  it("sends nothing anywhere once the file is another cluster's", async () => {
    write();
    const stored = await pinned();
    await world.serveUnder(await createAuthority("other"));
    write();
    assert.match((await get(stored)).output, /seed\.kubeconfig: its context 'seed' now has another CA/);
    assert.deepEqual(world.requests, []);
    assert.equal(await isPinOutdated(stored, ROOT), true);
  });

  it("is secret if it must hold a password", async () => {
    write({ username: "me", password: "canary" });
    assert.ok((await pinned()).isSecret);
    write(undefined, { "proxy-url": `http://me:canary@${world.proxy}` });
    assert.ok((await pinned()).isSecret);
  });
});
