import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadKubeconfig, proxyFor } from "../../components/runtime/kubeconfig";
import { plainLogin } from "../../components/runtime/plain-kubeconfig";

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

  it("without the context lists those it has", async () => {
    const kubeconfig = JSON.stringify({
      clusters: [],
      users: [],
      contexts: [{ name: "other", context: { cluster: "c" } }],
    });
    await assert.rejects(loadKubeconfig({ kubeconfig, context: "seed" }), /no context "seed" \(it has: other\)/);
  });

  it("gives the same login with and without the client library, which any further setting calls for", async () => {
    const cluster = { server: "https://127.0.0.1:6443", "certificate-authority-data": "Y2E=" };
    const configWith = (more) =>
      JSON.stringify({
        "current-context": "other",
        contexts: [
          { name: "other", context: { cluster: "none", user: "none" } },
          { name: "seed", context: { cluster: "c", user: "u" } },
        ],
        clusters: [{ name: "c", cluster: { ...cluster, ...more } }],
        users: [{ name: "u", user: { "client-certificate-data": "Y2VydA==", "client-key-data": "a2V5" } }],
      });
    for (const [more, servername] of [
      [{}, undefined],
      [{ "tls-server-name": "api" }, "api"],
    ] as const) {
      const [login, options] = [await loadKubeconfig({ kubeconfig: configWith(more), context: "seed" }), {} as any];
      await login.authorize(options);
      const { ca, cert, key } = options;
      assert.deepEqual(
        [login.context, login.server, `${ca} ${cert} ${key}`, options.servername],
        ["seed", cluster.server, "ca cert key", servername],
      );
      assert.equal(plainLogin({ content: configWith(more) }, "seed") === undefined, servername !== undefined);
    }
  });

  it("goes through the environment's proxy when kubectl would", () => {
    const saved = process.env;
    process.env = { HTTPS_PROXY: "http://proxy.example.com:3128", NO_PROXY: ".corp.example.com, 192.0.2.0/24" };
    try {
      const hosts = ["api.example.com", "api.corp.example.com", "192.0.2.7:6443", "127.0.0.1:6443", "[::1]"];
      assert.deepEqual(
        hosts.map((host) => proxyFor(`https://${host}`)),
        [process.env.HTTPS_PROXY, undefined, undefined, undefined, undefined],
      );
    } finally {
      process.env = saved;
    }
  });
});

describe("the plain kubeconfig reader", () => {
  const configWith = (server = "https://api.example.com", user = {}) =>
    JSON.stringify({
      "current-context": "web",
      contexts: [{ name: "web", context: { cluster: "c", user: "u" } }],
      clusters: [{ name: "c", cluster: { server, "certificate-authority-data": "Y2E=" } }],
      users: [{ name: "u", user: { "client-certificate-data": "Y2VydA==", "client-key-data": "a2V5", ...user } }],
    });

  it("reads a file, in its current context unless another is named", () => {
    const folder = mkdtempSync(join(tmpdir(), "seedbed-"));
    try {
      const path = join(folder, "kubeconfig");
      writeFileSync(path, configWith());
      assert.equal(plainLogin({ path }, undefined)?.context, "web");
      assert.equal(plainLogin({ path }, "other"), undefined);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it("leaves a server without TLS, and a user with more than a certificate, to the client library", () => {
    assert.equal(plainLogin({ content: configWith("http://api.example.com") }, "web"), undefined);
    assert.equal(plainLogin({ content: configWith(undefined, { as: "viewer" }) }, "web"), undefined);
  });

  it("is passed over for a server behind a proxy, which only the client library can use", async () => {
    const saved = process.env;
    const agentWith = async (env) => {
      process.env = env;
      const options = {} as any;
      await (await loadKubeconfig({ kubeconfig: configWith() })).authorize(options);
      return options.agent;
    };
    try {
      assert.equal(await agentWith({}), undefined);
      assert.equal(
        (await agentWith({ HTTPS_PROXY: "http://proxy.example.com:3128" }))?.proxy.host,
        "proxy.example.com:3128",
      );
    } finally {
      process.env = saved;
    }
  });
});
