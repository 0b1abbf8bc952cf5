import assert from "node:assert/strict";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createAuthority } from "../../components/pki/certificates";
import { base64, createIntermediate, HOST, World } from "./kubeconfig-world";

export interface Client {
  /** Makes one GET, in the world's environment and with no terminal. Rejects with what the user would read. */
  get(world: World): Promise<unknown>;
  /** Lets time pass for a request that is under way. */
  elapse(seconds: number): Promise<void>;
}

const NOW = { "retry-after": "0" };

/** What kubectl does with a kubeconfig, and so what Seedbed's client must do. Both are put through it. */
export function kubeconfigCases(client: Client): void {
  let world: World;
  beforeEach(async () => (world = await World.start()));
  afterEach(() => world.stop());

  const arrivesAs = async (...callers) => {
    await client.get(world);
    assert.deepEqual(world.callers, callers);
  };
  const fails = (reason: RegExp) => assert.rejects(client.get(world), reason);
  const search = (...files) => {
    const paths = files.map((file, index) =>
      file === undefined ? "/no/such/file" : world.write(`${index}/config`, file),
    );
    world.env.KUBECONFIG = paths.join(delimiter);
  };

  describe("KUBECONFIG", () => {
    it("may name files that are missing or empty", () => {
      search(undefined, "", "# nothing\n", world.config(), undefined);
      return arrivesAs("canary");
    });

    it("takes a repeated name, and the current context, from the first file", () => {
      search(world.config({ token: "first" }), { ...world.config({ token: "second" }), "current-context": "other" });
      return arrivesAs("first");
    });

    it("joins a context to a cluster and a user from other files, whose paths start at their own", () => {
      const { users, clusters, ...rest } = world.config(
        { tokenFile: "token" },
        { "certificate-authority-data": undefined, "certificate-authority": "ca.crt" },
      );
      search({ users }, { clusters }, rest);
      world.write("0/token", "from-file");
      world.write("1/ca.crt", world.authority.certificate);
      return arrivesAs("from-file");
    });

    it("may hold unfinished entries that the context does not use", () => {
      const config = world.config();
      config.contexts.unshift({ name: "unfinished", context: { cluster: "", user: "" } });
      search(config);
      return arrivesAs("canary");
    });
  });

  describe("a user", () => {
    it("with a tokenFile sends its content, trimmed, in place of a token", () => {
      world.use({ token: "stale", tokenFile: world.write("token", "from-file\n") });
      return arrivesAs("from-file");
    });

    it("with a certificate shows it", async () => {
      const { certificate, privateKey } = await world.client("alice");
      world.use({ "client-certificate-data": base64(certificate), "client-key-data": base64(privateKey) });
      await arrivesAs("alice");
    });

    it("may act as another, with groups, a UID and extras", async () => {
      const other = { as: "bob", "as-groups": ["a", "b"], "as-uid": "7", "as-user-extra": { "x.io/why": ["test"] } };
      world.use({ token: "canary", ...other });
      await arrivesAs("canary");
      const sent = ["user", "group", "uid", "extra-x.io%2fwhy"].map(
        (key) => world.requests[0].headers[`impersonate-${key}`],
      );
      assert.deepEqual(sent, ["bob", "a, b", "7", "test"]);
    });

    it("sends no credential without TLS", () => {
      world.use(undefined, { server: `http://127.0.0.1:${world.plainPort}` });
      return arrivesAs(undefined);
    });
  });

  describe("a credential plugin", () => {
    it("may take longer than a request may", async () => {
      world.use(world.plugin({ gate: join(world.folder, "gate") }));
      const opening = async () => {
        while (world.runs.length === 0) await sleep(10);
        await client.elapse(16);
        world.write("gate", "");
      };
      await Promise.all([arrivesAs("canary"), opening()]);
    });

    for (const apiVersion of ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]) {
      it(`of ${apiVersion} is told that there is no terminal`, async () => {
        world.use(world.plugin({}, { apiVersion }));
        await arrivesAs("canary");
        assert.deepEqual(world.runs, [{ apiVersion, kind: "ExecCredential", spec: { interactive: false } }]);
      });
    }

    it("is told of the cluster if it asks", async () => {
      const cluster = { "tls-server-name": HOST, "proxy-url": `http://${world.proxy}` };
      world.use(world.plugin({}, { provideClusterInfo: true }), {
        ...cluster,
        "certificate-authority-data": undefined,
        "certificate-authority": world.write("ca.crt", world.authority.certificate),
        extensions: [{ name: "client.authentication.k8s.io/exec", extension: { audience: "seed" } }],
      });
      await arrivesAs("canary");
      assert.deepEqual(world.runs[0].spec.cluster, {
        ...cluster,
        server: `https://127.0.0.1:${world.port}`,
        "certificate-authority-data": base64(world.authority.certificate),
        config: { audience: "seed" },
      });
    });

    it("that must prompt is not run without a terminal", async () => {
      world.use(world.plugin({}, { interactiveMode: "Always" }));
      await fails(/terminal/);
      assert.deepEqual(world.runs, []);
    });

    const expiries = { "no expiry": undefined, "a later expiry": "2999-01-01T00:00:00Z" };
    for (const [what, expirationTimestamp] of Object.entries(expiries)) {
      it(`that gives ${what} runs once`, () => {
        world.use(world.plugin({ answers: [{ token: "first", expirationTimestamp }, { token: "second" }] }));
        world.refusals.push([429, NOW], [429, NOW]);
        return arrivesAs("first", "first", "first");
      });
    }

    it("runs again once its credential has expired", async () => {
      const expired = { token: "first", expirationTimestamp: "2001-01-01T00:00:00Z" };
      world.use(world.plugin({ answers: [expired, { token: "second" }] }));
      world.refusals.push([429, NOW]);
      await arrivesAs("first", "second");
    });

    it("runs again after a 401", async () => {
      world.use(world.plugin());
      world.refusals.push([401], [401]);
      await fails(/401|logged in/);
      assert.equal(world.runs.length, 2);
    });

    it("may give a certificate, also for use through a proxy", async () => {
      const { certificate, privateKey } = await world.client("alice");
      const answers = [{ clientCertificateData: certificate, clientKeyData: privateKey }];
      world.use(world.plugin({ answers }), { "proxy-url": `http://${world.proxy}` });
      await arrivesAs("alice");
    });

    it("is found from the kubeconfig's folder if its path is relative", () => {
      world.use(world.plugin({}, { command: "../bin/plugin" }));
      return arrivesAs("canary");
    });

    it("is found on the PATH if it has a bare name", () => {
      world.use(world.plugin({}, { command: "plugin", args: ["client.authentication.k8s.io/v1"] }));
      world.env.PATH += delimiter + join(world.folder, "bin");
      return arrivesAs("canary");
    });

    it("is not run for a user who has a token", async () => {
      world.use({ ...world.plugin(), token: "static" });
      await arrivesAs("static");
      assert.deepEqual(world.runs, []);
    });

    it("that is missing is reported with its hint", () => {
      world.use(world.plugin({}, { command: "no-such-plugin", installHint: "ask the platform team" }));
      return fails(/no-such-plugin.*ask the platform team/s);
    });

    it("that fails is not believed", () => {
      world.use(world.plugin({ exit: 3 }));
      return fails(/code 3/);
    });
  });

  describe("an authority", () => {
    it("may be an intermediate one, without its root", async () => {
      await world.serveUnder(await createIntermediate());
      world.use();
      await arrivesAs("canary");
    });

    it("may be an intermediate one behind a proxy", async () => {
      await world.serveUnder(await createIntermediate());
      world.use(undefined, { "proxy-url": `http://${world.proxy}` });
      await arrivesAs("canary");
    });

    it("that did not sign the server's certificate ends the request", async () => {
      world.use();
      await world.serveUnder(await createAuthority("other"));
      await fails(/certificate/);
      assert.deepEqual(world.requests, []);
    });
  });

  describe("a proxy", () => {
    const routes: [Record<string, string>, "used" | "passed over"][] = [
      [{ HTTPS_PROXY: "http://PROXY" }, "used"],
      [{ https_proxy: "PROXY" }, "used"],
      [{ HTTP_PROXY: "http://PROXY", ALL_PROXY: "http://PROXY", npm_config_proxy: "http://PROXY" }, "passed over"],
      ...["corp.test", ".corp.test", "*.corp.test", "a.test, CORP.test", HOST, "corp.test:PORT", "a.test,*"].map(
        (NO_PROXY) => [{ HTTPS_PROXY: "http://PROXY", NO_PROXY }, "passed over"] as any,
      ),
      ...["orp.test", `.${HOST}`, "corp.test:1", "127.0.0.0/8"].map(
        (NO_PROXY) => [{ HTTPS_PROXY: "http://PROXY", NO_PROXY }, "used"] as any,
      ),
      [{ HTTPS_PROXY: "http://PROXY", NO_PROXY: "", no_proxy: "corp.test" }, "passed over"],
      [{ HTTPS_PROXY: "http://PROXY", NO_PROXY: "a.test", no_proxy: "corp.test" }, "used"],
    ];
    for (const [variables, outcome] of routes) {
      it(`is ${outcome} for ${HOST} with ${JSON.stringify(variables)}`, async () => {
        for (const [name, value] of Object.entries(variables))
          world.env[name] = value.replace("PROXY", world.proxy).replace("PORT", String(world.port));
        world.use(undefined, { server: `https://${HOST}:${world.port}` });
        await arrivesAs("canary");
        assert.equal(world.tunnels.length, outcome === "used" ? 1 : 0);
      });
    }

    it("of the environment is passed over for loopback", async () => {
      world.env.HTTPS_PROXY = `http://${world.proxy}`;
      world.use();
      await arrivesAs("canary");
      assert.deepEqual(world.tunnels, []);
    });

    it("of the kubeconfig is used whatever NO_PROXY says, with its password", async () => {
      world.env.NO_PROXY = "*";
      world.use(undefined, { "proxy-url": `http://me:p%40ss@${world.proxy}` });
      await arrivesAs("canary");
      assert.equal(world.tunnels[0].headers["proxy-authorization"], `Basic ${base64("me:p@ss")}`);
    });
  });

  describe("a busy server", () => {
    beforeEach(() => world.use());

    it("is asked again, no sooner than it says", async () => {
      world.refusals.push([503, NOW], [429, { "retry-after": "1" }]);
      const started = Date.now();
      await arrivesAs("canary", "canary", "canary");
      assert.ok(Date.now() - started >= 1000);
    });

    it("is asked again ten times at most", async () => {
      world.refusals.push(...Array(20).fill([429, NOW]));
      await fails(/429|TooManyRequests/);
      assert.equal(world.requests.length, 11);
    });

    it("is not asked again unless it says when", async () => {
      world.refusals.push([429]);
      await fails(/429|TooManyRequests/);
    });
  });
}
