import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { get } from "node:https";
import { json } from "node:stream/consumers";
import { parse } from "yaml";
import { startApiServer } from "../support/api-server";
import { containerOf, one, renderShoot, secretData } from "../support/render";
import { eventually, succeeds } from "../support/stack";

describe("a real API server, for the metrics API of a shoot without nodes", () => {
  let server;
  before(async () => (server = await startApiServer()));
  after(() => server?.stop());

  /** The namespace controller finishes no deletion while there is one. */
  async function staleGroups() {
    const { clusters, users } = parse(readFileSync(server.kubeconfig, "utf8"));
    const [{ cluster }, { user }] = [clusters[0], users[0]];
    const options = {
      ca: atob(cluster["certificate-authority-data"]),
      cert: atob(user["client-certificate-data"]),
      key: atob(user["client-key-data"]),
      headers: { accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" },
    };
    const { items }: any = await json(
      await new Promise((resolve, reject) => get(`${cluster.server}/apis`, options, resolve).on("error", reject)),
    );
    return items.filter(({ versions }) => versions[0].freshness === "Stale").map(({ metadata }) => metadata.name);
  }

  it("has no stale group until the pod registers, and keeps the registration through the next run", async () => {
    const { inside } = await renderShoot();
    const declared = one(inside, "APIService", "v1beta1.metrics.k8s.io");
    const apply = () => succeeds(server.attempt(["apply", "--server-side", "-f", "-"], JSON.stringify(declared)));
    await apply();
    await succeeds(server.attempt(["wait", "--for=condition=Available", "apiservice", declared.metadata.name]));
    assert.deepEqual(await staleGroups(), []);

    const args = containerOf(inside, "metrics-server", "register-api").args.slice(0, -1);
    await succeeds(server.attempt([...args, "--patch", secretData(inside, "metrics-server")["registration.json"]]));
    await apply();
    await eventually(async () => assert.deepEqual(await staleGroups(), ["metrics.k8s.io"]), 20);
  });
});
