import assert from "node:assert/strict";
import dns from "node:dns";
import os from "node:os";
import { mock } from "node:test";
import tty from "node:tty";
import { inspect } from "node:util";
import { KubeApi } from "../../components/runtime/api";
import { loadKubeconfig } from "../../components/runtime/kubeconfig";
import { proxyFor } from "../../components/runtime/proxy";
import { kubeconfigCases } from "../support/kubeconfig-cases";
import { World } from "../support/kubeconfig-world";

describe("Seedbed's client", () => {
  const environment = process.env;
  let deadlines: { milliseconds: number; controller: AbortController }[];

  beforeEach(() => {
    deadlines = [];
    mock.method(tty, "isatty", () => false);
    const { lookup } = dns;
    mock.method(dns, "lookup", (_name, ...rest) => (lookup as any)("127.0.0.1", ...rest));
    mock.method(AbortSignal, "timeout", (milliseconds) => {
      deadlines.push({ milliseconds, controller: new AbortController() });
      return deadlines.at(-1).controller.signal;
    });
  });

  afterEach(() => {
    mock.restoreAll();
    process.env = environment;
  });

  /** The default kubeconfig has one connection in a process, so each world needs a new client. */
  const connect = (world: World) => {
    process.env = world.env;
    mock.method(os, "homedir", () => world.folder);
    (KubeApi as any).known.clear();
    return KubeApi.connect({});
  };

  kubeconfigCases({
    get: async (world) => (await connect(world)).rest.text("/api"),
    async elapse(seconds) {
      for (const { milliseconds, controller } of deadlines) if (milliseconds <= seconds * 1000) controller.abort();
    },
  });

  describe("in a long run", () => {
    let world: World;
    beforeEach(async () => (world = await World.start()));
    afterEach(() => world.stop());
    const fiveAtOnce = (api) => Promise.all(Array.from({ length: 5 }, () => api.rest.text("/api")));

    it("runs a plugin once for requests that come together, and once more when all are refused", async () => {
      world.use(world.plugin({ answers: [{ token: "first" }, { token: "second" }] }));
      const api = await connect(world);
      await fiveAtOnce(api);
      assert.equal(world.runs.length, 1);
      world.revoked = "first";
      await fiveAtOnce(api);
      assert.deepEqual([world.runs.length, world.callers.filter((token) => token === "second").length], [2, 5]);
    });

    it("runs a plugin again after it has failed", async () => {
      world.use(world.plugin({ answers: [{}, { token: "second" }] }));
      const api = await connect(world);
      await assert.rejects(api.rest.text("/api"), /gave no token or certificate/);
      await api.rest.text("/api");
    });

    it("follows a tokenFile that is rewritten", async () => {
      world.use({ tokenFile: world.write("token", "first") });
      const api = await connect(world);
      await api.rest.text("/api");
      world.write("token", "second");
      await api.rest.text("/api");
      assert.deepEqual(world.callers, ["first", "second"]);
    });

    const mistakes = {
      "a plugin that prints a bare token": () => world.use(world.plugin({ output: "canary" })),
      "a plugin that fails": () => world.use(world.plugin({ exit: 1 }, { args: ["--secret=canary"] })),
      "a plugin that is missing": () => world.use(world.plugin({}, { command: "none", args: ["--secret=canary"] })),
      "a token of two lines": () => world.use({ token: "canary\ncanary" }),
      "a token in place of its file": () => world.use({ tokenFile: "canary" }),
      "a key in place of its file": () => world.use({ "client-key": "canary" }),
      "a proxy that is no URL": () => world.use(undefined, { "proxy-url": "http://me:canary@[" }),
      "a server that is no URL": () => world.use(undefined, { server: "https://me:canary@[" }),
      "a file that is not YAML": () => world.write(".kube/config", "users:\n- token: canary: [\n"),
    };
    for (const [what, make] of Object.entries(mistakes)) {
      it(`quotes no credential after ${what}`, async () => {
        make();
        const error = await connect(world)
          .then((api) => api.rest.text("/api"))
          .then(() => assert.fail("it worked"), inspect);
        assert.doesNotMatch(error, /canary/);
      });
    }
  });
});

describe("a kubeconfig", () => {
  it("that cannot be parsed is never quoted", async () => {
    await assert.rejects(
      loadKubeconfig({ kubeconfig: "users:\n- token: canary: [\n" }),
      ({ message }) => message === "the kubeconfig cannot be read as a kubeconfig",
    );
  });

  it("that is still in base64 is never quoted", async () => {
    await assert.rejects(
      loadKubeconfig({ kubeconfig: "Y2FuYXJ5".repeat(100) }),
      ({ message }) => message.includes("base64") && !message.includes("Y2Fu"),
    );
  });

  it("that is named must exist", async () => {
    await assert.rejects(loadKubeconfig({ kubeconfig: "/no/such/file" }), /\/no\/such\/file does not exist/);
  });

  it("without the context lists those it has", async () => {
    const kubeconfig = JSON.stringify({ contexts: [{ name: "other", context: { cluster: "c" } }] });
    await assert.rejects(loadKubeconfig({ kubeconfig, context: "seed" }), /no context "seed" \(it has: other\)/);
  });
});

describe("NO_PROXY", () => {
  it("exempts addresses by range or by value, and loopback always", () => {
    const env = {
      HTTPS_PROXY: "http://proxy.example.com:3128",
      NO_PROXY: "192.0.2.0/24,2001:db8:0::1,[2001:db8::2]:6443,.7",
    };
    const direct = ["192.0.2.7:6443", "[2001:db8::1]", "[2001:db8::2]:6443", "127.0.0.2", "[::1]", "localhost"];
    const proxied = ["198.51.100.7", "[2001:db8::2]"];
    assert.deepEqual(
      [...direct, ...proxied].filter((host) => proxyFor(new URL(`https://${host}`), env)),
      proxied,
    );
  });
});
