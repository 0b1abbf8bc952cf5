import assert from "node:assert/strict";
import { loadKubeconfig, proxyFor } from "../../components/runtime/kubeconfig";

describe("a kubeconfig", () => {
  it("that cannot be parsed is never quoted", async () => {
    await assert.rejects(loadKubeconfig({ kubeconfig: "users:\n- token: canary: [\n" }), ({ message }) => message === "the kubeconfig cannot be read as a kubeconfig");
  });

  it("that is still in base64 is never quoted", async () => {
    await assert.rejects(loadKubeconfig({ kubeconfig: "Y2FuYXJ5".repeat(100) }), ({ message }) => message.includes("base64") && !message.includes("Y2Fu"));
  });

  it("without the context lists those it has", async () => {
    const kubeconfig = JSON.stringify({ clusters: [], users: [], contexts: [{ name: "other", context: { cluster: "c" } }] });
    await assert.rejects(loadKubeconfig({ kubeconfig, context: "seed" }), /no context "seed" \(it has: other\)/);
  });

  it("goes through the environment's proxy when kubectl would", () => {
    const saved = process.env;
    process.env = { HTTPS_PROXY: "http://proxy.example.com:3128", NO_PROXY: ".corp.example.com, 192.0.2.0/24" };
    try {
      const hosts = ["api.example.com", "api.corp.example.com", "192.0.2.7:6443", "127.0.0.1:6443", "[::1]"];
      assert.deepEqual(hosts.map((host) => proxyFor(`https://${host}`)), [process.env.HTTPS_PROXY, undefined, undefined, undefined, undefined]);
    } finally {
      process.env = saved;
    }
  });
});
