import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { parse, stringify } from "yaml";
import { networkLabels, SELECTORS } from "../../components/kubernetes/names";
import { networks } from "../../sandbox/layout";
import { withTwin } from "../../sandbox/support/addresses";
import { freePort, tool } from "../support/api-server";
import { imageOf } from "../support/nodes";
import { scrapeConfigs } from "../support/prometheus";
import { eventually, ROOT, run, seed, succeeds, TestStack } from "../support/stack";
import { probePod, restrictedNamespace } from "../support/strict-seed";

const decode = (text) => Buffer.from(text, "base64").toString();

/** No operator runs here, so its kinds only need to exist. */
const definition = (kind) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.monitoring.coreos.com` },
  spec: {
    group: "monitoring.coreos.com",
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

/** The pack as the npm package holds it: compiled, with no sources beside it. */
function packagedPack(folder) {
  const sources = ["policy", "components/kubernetes"].flatMap((part) =>
    readdirSync(join(ROOT, part), { recursive: true }).map((file) => `${part}/${file}`),
  );
  buildSync({
    absWorkingDir: ROOT,
    entryPoints: sources.filter((file) => file.endsWith(".ts")),
    outbase: ".",
    outdir: join(folder, "dist"),
    format: "cjs",
  });
  for (const file of ["bin/load.js", ...sources.filter((name) => /^policy\/[^/]+\.(js|json|yaml)$/.test(name))])
    cpSync(join(ROOT, file), join(folder, file));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return join(folder, "policy");
}

/** The HTTP status, or the error that ended the connection. */
function statusOf(url, options): Promise<number | string> {
  return new Promise((done) =>
    request(url, { agent: false, ...options }, (response) => done(response.resume().statusCode))
      .on("error", (error) => done(error.message))
      .end(),
  );
}

describe("policies, isolation and monitoring on the sandbox", () => {
  let stack;
  const secret = async (shoot, name) => {
    const { data } = await seed.get("secret", "-n", stack.namespace(shoot), name);
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, decode(value)]));
  };

  before(async () => {
    stack = await TestStack.create("policy");
    await seed.apply(definition("PodMonitor"), definition("PrometheusRule"));
  });

  after(() => stack.remove());

  describe("a first `up` that breaks rules", () => {
    let result, offline;

    before(async () => {
      const settings = join(stack.folder, "settings.json");
      const production = JSON.parse(readFileSync(join(ROOT, "policy/production.json"), "utf8"));
      production["load-balancers-restricted"].waivers.push({
        resource: "Service web/kube-apiserver",
        reason: "a public API",
      });
      writeFileSync(settings, JSON.stringify(production));
      stack.configure({
        seed: { monitoring: true },
        shoots: {
          web: {
            deletionProtection: true,
            kubeAPIServer: { extraArgs: { profiling: true } },
            images: { coreDNS: "coredns:latest" },
            cloud: { provider: "hetzner", location: "fsn1", network: "web" },
            workers: { default: { minimum: 1, machine: { serverType: "cx33" } } },
            addons: { networkPlugin: "none" },
          },
        },
        credentials: { web: { token: "0".repeat(64) } },
      });
      const pack = ["--policy-pack", "policy", "--policy-pack-config", settings];
      result = await run("pulumi", [
        "up",
        "--yes",
        "--non-interactive",
        "--stack",
        stack.name,
        "--config-file",
        stack.file,
        ...pack,
      ]);
      offline = await run("node", ["bin/seedbed.js", "check", stack.file, "--policy-config", settings, "--json"]);
    });

    it("is stopped for an object on the seed and for one inside the shoot, though their addresses are unknown", () => {
      assert.notEqual(result.code, 0, result.output);
      assert.match(
        result.output,
        /\[mandatory\]\s+no-profiling[^[]*Deployment web\/kube-apiserver: kube-apiserver lacks/,
      );
      assert.match(result.output, /\[mandatory\]\s+images-pinned[^[]*Deployment web\/coredns: container coredns runs/);
      assert.equal(result.output.match(/\[advisory\].*\n.*/g)?.join("\n"), undefined);
    });

    it("gets the verdict that `seedbed check` gives, waiver included", () => {
      const { violations } = JSON.parse(offline.stdout);
      const standing = violations.filter(({ waived }) => !waived);
      assert.equal(offline.code, 1);
      assert.equal(violations.length - standing.length, 1);
      assert.deepEqual(
        [...result.output.matchAll(/\[mandatory\]\s+(\S+)/g)].map(([, rule]) => rule).sort(),
        standing.map(({ rule }) => rule).sort(),
      );
      for (const { resource, message } of standing)
        assert.ok(result.output.includes(`${resource}: ${message}`), message);
    });

    it("leaves the seed and the state untouched", async () => {
      assert.ok(!(await seed.text("get", "namespaces,clusterroles", "-o", "name")).includes(stack.name));
      assert.deepEqual((await stack.state()).resources ?? [], []);
    });
  });

  describe("two shoots", () => {
    before(async () => {
      // The proxy and the issuer resolve to nothing; they make the seed take every form of network policy.
      const network = {
        networks: {
          nodes: withTwin(networks.nodes),
          pods: withTwin(networks.pods),
          services: withTwin(networks.services),
        },
        proxy: { url: "http://proxy.invalid:3128" },
      };
      stack.configure({
        seed: { monitoring: true, ...network },
        shoots: {
          a: { workerless: true },
          b: {
            workerless: true,
            kubeAPIServer: { oidc: { issuerURL: "https://login.invalid", clientID: "b" }, serverNetworks: ["ingress"] },
          },
        },
      });
      const { output } = await stack.up("--policy-pack", packagedPack(join(stack.folder, "package")));
      assert.match(output, /\[advisory\]\s+load-balancers-restricted/);
    });

    it("refuse each other's certificates and tokens at the API server", async () => {
      const { kubeconfigs, shoots } = await stack.outputs();
      const certificateOf = (name) => {
        const { user } = parse(kubeconfigs[name]).users[0];
        return { cert: decode(user["client-certificate-data"]), key: decode(user["client-key-data"]) };
      };
      for (const [own, other] of ["ab", "ba"]) {
        const shoot = await stack.shoot(own);
        const token = await shoot.token();
        for (const credential of [certificateOf(own), { headers: { authorization: `Bearer ${token}` } }]) {
          const at = (name) =>
            statusOf(`${shoots[name].endpoint}/api`, {
              ...credential,
              ca: decode(parse(kubeconfigs[name]).clusters[0].cluster["certificate-authority-data"]),
            });
          assert.deepEqual([await at(own), await at(other)], [200, 401]);
        }
      }
    });

    it("refuse each other's certificates at etcd", async () => {
      const keys = { a: await secret("a", "kube-apiserver"), b: await secret("b", "kube-apiserver") };
      for (const [own, other] of ["ab", "ba"]) {
        const { status } = await seed.get("pod", "-n", stack.namespace(own), "etcd-0");
        const as = (name) =>
          statusOf(`https://${status.podIP}:2379/version`, {
            servername: "etcd-client",
            ca: keys[own]["etcd-ca.crt"],
            cert: keys[name]["etcd-client.crt"],
            key: keys[name]["etcd-client.key"],
          });
        assert.equal(await as(own), 200);
        assert.match(String(await as(other)), /alert|ECONNRESET|EPIPE|hang up/);
      }
    });

    describe("seen from pods on the seed", () => {
      const paths = ["to-dns", "to-etcd", "to-shoot-apiserver", "to-public-networks", "to-private-networks"] as const;
      const addressesOf = async (shoot, role) => {
        const [{ status }] = (await seed.get("pods", "-n", stack.namespace(shoot), "-l", `role=${role}`)).items;
        assert.equal(status.podIPs.length, 2);
        return status.podIPs.map(({ ip }) => ip);
      };
      /** Which of a shoot's ports a pod reaches. Over IPv6, the sandbox lets pods reach none. */
      const openTo = async (pod, shoot) => {
        const ports = { main: [2379, 2380, 2381], "controller-manager": [10257], apiserver: [443] };
        const open = [];
        for (const [role, numbers] of Object.entries(ports)) {
          const addresses = await addressesOf(shoot, role);
          for (const port of numbers) for (const ip of addresses) if (await pod.reaches(ip, port)) open.push(port);
        }
        return open;
      };
      let neighbour, prometheus, stranger;

      before(async () => {
        const image = await imageOf("busybox");
        await restrictedNamespace(stack.name);
        const named = (name) => ({ "app.kubernetes.io/name": name });
        [neighbour, prometheus, stranger] = await Promise.all([
          probePod(stack.namespace("b"), "neighbour", networkLabels(...paths), image),
          probePod(stack.name, "prometheus", named("prometheus"), image),
          probePod(stack.name, "stranger", named("traefik"), image),
        ]);
      });

      after(() => seed.text("delete", "namespace", stack.name, "--wait=false"));

      it("let a pod with every path reach its own etcd and API, and nothing of the other shoot", async () => {
        await eventually(async () => assert.deepEqual(await openTo(neighbour, "b"), [2379, 443]), 20);
        assert.deepEqual(await openTo(neighbour, "a"), []);
      });

      it("let Prometheus reach the metrics, and any other pod only the API", async () => {
        assert.deepEqual(await openTo(prometheus, "a"), [2381, 10257, 443]);
        assert.deepEqual(await openTo(stranger, "a"), [443]);
        const [etcd] = await addressesOf("a", "main");
        assert.match(
          (await prometheus.exec("wget", "-qO-", `http://${etcd}:2381/metrics`)).stdout,
          /^etcd_server_has_leader 1$/m,
        );
      });

      it("let an issuer behind the seed's ingress controller be reached, and no other pod behind a load balancer", async () => {
        const labels = { ...SELECTORS.apiServer, ...networkLabels("to-public-networks") };
        const server = await probePod(stack.namespace("b"), "server", labels, await imageOf("busybox"));
        const behind = async (name) => {
          await seed.text(
            "expose",
            "pod",
            name,
            "-n",
            stack.name,
            "--type=LoadBalancer",
            "--port=443",
            "--target-port=8443",
          );
          const ip = await eventually(
            async () => (await seed.get("service", name, "-n", stack.name)).status.loadBalancer.ingress[0].ip,
          );
          await eventually(() => prometheus.reaches(ip, 443));
          return server.reaches(ip, 443);
        };
        assert.deepEqual([await behind("stranger"), await behind("prometheus")], [true, false]);
        await seed.text("delete", "pod", "server", "-n", stack.namespace("b"));
      });
    });

    it("refuse a privileged pod in their namespaces", async () => {
      const { output } = await seed.attempt([
        "run",
        "-n",
        stack.namespace("a"),
        "privileged",
        "--image=none",
        "--privileged",
        "--dry-run=server",
      ]);
      assert.match(output, /violates PodSecurity "restricted/);
    });

    it("give metrics to Prometheus's certificate alone, and it nothing else", async () => {
      const { "ca.crt": ca, "tls.crt": cert, "tls.key": key } = await secret("a", "prometheus-client");
      const [{ status }] = (await seed.get("pods", "-n", stack.namespace("a"), "-l", "role=controller-manager")).items;
      const metrics = (credential) =>
        statusOf(`https://${status.podIP}:10257/metrics`, { servername: "kube-controller-manager", ca, ...credential });
      await eventually(async () => (await metrics({ cert, key })) === 200);
      assert.ok([401, 403].includes(Number(await metrics({}))));
      assert.equal(
        await statusOf(`${(await stack.outputs()).shoots.a.endpoint}/api/v1/secrets`, { ca, cert, key }),
        403,
      );
    });

    it("are scraped by a real Prometheus, which then has no alert pending", async () => {
      const namespace = stack.namespace("a");
      const write = (name, content) => (
        writeFileSync(join(stack.folder, name), content, { mode: 0o600 }),
        join(stack.folder, name)
      );
      const keys = await secret("a", "prometheus-client");
      const [monitor, rules] = [
        await seed.get("podmonitor", "-n", namespace, "control-plane"),
        await seed.get("prometheusrule", "-n", namespace, "control-plane"),
      ];
      const config = write(
        "prometheus.yaml",
        stringify(
          {
            global: { scrape_interval: "3s", evaluation_interval: "1s" },
            rule_files: [write("rules.yaml", stringify(rules.spec))],
            scrape_configs: scrapeConfigs(monitor, (await seed.get("pods", "-n", namespace)).items, ({ key }) =>
              write(key, keys[key]),
            ),
          },
          { aliasDuplicateObjects: false },
        ),
      );
      await succeeds(run(await tool("promtool"), ["check", "config", config]));
      const address = `127.0.0.1:${await freePort()}`;
      const flags = [
        `--config.file=${config}`,
        `--storage.tsdb.path=${stack.folder}/tsdb`,
        `--web.listen-address=${address}`,
      ];
      const prometheus = spawn(await tool("prometheus"), flags, { stdio: "ignore" });
      const query = async (text, label) => {
        const { data } = await (await fetch(`http://${address}/api/v1/query?query=${encodeURIComponent(text)}`)).json();
        return data.result.map(({ metric }) => metric[label]).sort();
      };
      try {
        await eventually(async () =>
          assert.deepEqual(await query("up == 1", "job"), ["etcd", "kube-apiserver", "kube-controller-manager"]),
        );
        assert.deepEqual(
          await query(
            'count by (__name__) ({job="kube-controller-manager",role="controller-manager",pod=~".+",__name__!~"up|scrape_.*|ALERTS.*"})',
            "__name__",
          ),
          ["process_max_fds", "process_open_fds", "rest_client_requests_total"],
        );
        const filled =
          "etcd_mvcc_db_total_size_in_bytes / etcd_server_quota_backend_bytes > 0 and etcd_server_has_leader == 1";
        assert.deepEqual(await query(filled, "pod"), ["etcd-0"]);
        assert.deepEqual(
          await query("seedbed_certificate_expiry_timestamp_seconds - time() > 300 * 86400", "certificates"),
          ["authorities", "leaves"],
        );
        await eventually(async () => assert.deepEqual(await query("ALERTS", "alertname"), []));
      } finally {
        if (prometheus.kill("SIGKILL")) await once(prometheus, "exit");
      }
    });
  });
});
