import assert from "node:assert/strict";
import dns from "node:dns";
import { mock } from "node:test";
import { KubeApi } from "../../components/runtime/api";
import { Hopeless, waitUntil } from "../../components/runtime/wait";
import { HOST, World } from "../support/kubeconfig-world";

describe("a wait", () => {
  const environment = process.env;
  afterEach(() => {
    mock.restoreAll();
    process.env = environment;
  });

  const failures = {
    "an error with no message": new Error(),
    "a hopeless one with no message": new Hopeless(),
    "something that is no error": "refused",
  };
  for (const [what, failure] of Object.entries(failures))
    it(`fails after ${what}`, async () => assert.ok(await waitUntil(0, () => Promise.reject(failure))));

  it("fails after a check that gives an empty reason", async () => assert.ok(await waitUntil(0, async () => "")));

  it("fails, and says why, when both addresses of a name refuse", async () => {
    const world = await World.start();
    const kubeconfig = JSON.stringify(world.config(undefined, { server: `https://${HOST}:${world.port}` }));
    world.stop();
    const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
    mock.method(dns, "lookup", (_name, _options, done) => done(null, addresses));
    process.env = {};
    const api = await KubeApi.connect({ kubeconfig });
    assert.match(await waitUntil(0, async () => void (await api.rest.text("/readyz"))), /127\.0\.0\.1.*127\.0\.0\.2/);
  });
});
