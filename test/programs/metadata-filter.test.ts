import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { filterConfig } from "../../components/addons/catalog/metadata-filter";
import { freePort, tool } from "../support/api-server";
import { eventually } from "../support/stack";

describe("kube2iam's filter, in a real HAProxy before a stand-in for the metadata service", () => {
  let service, haproxy, port, folder;

  /** As Go's client asks a proxy: with the whole URL. */
  async function ask(path, method = "GET") {
    const options = { host: "127.0.0.1", port, method, path: `http://metadata.example${path}`, agent: false };
    const [response] = await once(request({ ...options, headers: { host: "metadata.example" } }).end(), "response");
    const body = Buffer.concat(await response.toArray()).toString();
    return response.statusCode === 200 ? body : response.statusCode;
  }

  before(async () => {
    service = createServer(({ method, url }, reply) => reply.end(`${method} ${url}`)).listen(0, "127.0.0.1");
    await once(service, "listening");
    [port, folder] = [await freePort(), mkdtempSync(join(tmpdir(), "seedbed-filter-"))];
    writeFileSync(join(folder, "cfg"), filterConfig(`127.0.0.1:${port}`, `127.0.0.1:${service.address().port}`));
    const program = await tool("haproxy");
    // The libraries that the host lacks are unpacked beside it.
    const libraries = ["usr/lib", "lib"].map((path) => join(program, "../../..", path, "x86_64-linux-gnu"));
    haproxy = spawn(program, ["-db", "-f", join(folder, "cfg")], {
      env: { ...process.env, LD_LIBRARY_PATH: libraries.join(":") },
      stdio: ["ignore", "ignore", "inherit"],
    });
    await eventually(() => ask("/"), 20);
  });

  after(() => {
    haproxy?.kill("SIGKILL");
    service.close();
    rmSync(folder, { recursive: true });
  });

  it("hands on what kube2iam and the SDKs ask for", async () => {
    for (const path of ["/latest/meta-data/instance-id", "/latest/dynamic/instance-identity/document"])
      assert.equal(await ask(path), `GET ${path}`);
    assert.equal(await ask("/latest/api/token", "PUT"), "PUT /latest/api/token");
  });

  for (const path of [
    "/latest/user-data",
    "/2009-04-04/user-data/",
    "/latest/%75ser-data",
    "/latest/meta-data/../user-data",
    "/latest/meta-data/%2e%2e/user-data",
    "/latest%2fuser-data%3f/meta-data/",
    "/latest/meta-data/../user-data%zz",
  ])
    it(`refuses ${path}`, async () => assert.equal(await ask(path), 403));
});
