import assert from "node:assert/strict";
import { connect } from "node:net";
import { connect as connectTLS } from "node:tls";
import { addressAnnotation, hostnameAnnotation, nameOf } from "../../sandbox/layout";
import { Connections } from "../../sandbox/support/connections";
import { addonsReady, addWorker, FOR_WORKERS, imageOf } from "../support/nodes";
import { removeRouterNow, routerAt, servesEverything } from "../support/router";
import { eventually, sandbox, seed, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const [ROUTER, OWN] = ["10.40.0.231", "10.40.0.232"];
const router = routerAt(ROUTER);

/** A DNS record that the test can repoint. */
function record(name) {
  const point = (externalName) =>
    seed.apply({ apiVersion: "v1", kind: "Service", metadata: { name }, spec: { type: "ExternalName", externalName } });
  return { host: `${name}.default.svc.cluster.local`, point, remove: () => seed.text("delete", "service", name) };
}

/** A pod that calls the API through its Service five times a second. Returns how many calls failed, of how many. */
async function startCaller(shoot, busybox) {
  const script = "while :; do nc -w 2 $KUBERNETES_SERVICE_HOST 443 -e true 2>/dev/null; echo $?; sleep 0.2; done";
  await shoot.text("run", "caller", `--image=${busybox}`, "--", "sh", "-c", script);
  return async () => {
    const results = (await shoot.text("logs", "caller")).trim().split("\n");
    return [results.filter((status) => status !== "0").length, results.length];
  };
}

describe("endpoints without a load balancer's own IP", () => {
  let stack, owner, images, dns;

  before(async () => {
    images = { busybox: await imageOf("busybox"), kubectl: await imageOf("kubectl") };
    await imageOf("haproxy");
  });

  beforeEach(async () => {
    stack = await TestStack.create("routed");
    dns = record(stack.name);
    await dns.point(nameOf(OWN));
  });

  afterEach(async () => {
    await sandbox("worker", "remove", stack.name);
    await Promise.all([stack.remove(), dns.remove(), owner?.remove()]);
    owner = undefined;
    await removeRouterNow();
  });

  it("moves a running shoot to the router and back, and its node stays connected", async () => {
    const deploy = (endpoint) =>
      stack.configure({
        seed: { router },
        shoots: {
          web: { ...FOR_WORKERS, endpoint: { host: dns.host, annotations: { [addressAnnotation]: OWN }, ...endpoint } },
        },
      });
    await deploy({}).up();
    await addWorker(stack, "web", stack.name);
    const shoot = await stack.shoot("web");
    const works = await servesEverything(shoot, images);
    const readySince = async () =>
      (await shoot.get("node", stack.name)).status.conditions.find(({ type }) => type === "Ready").lastTransitionTime;
    const [since, writer, calls] = [
      await readySince(),
      startWriter(shoot.kubeconfig),
      await startCaller(shoot, images.busybox),
    ];
    const step = async (endpoint, type, target) => {
      await deploy(endpoint).up();
      await addonsReady(shoot);
      await works();
      assert.equal((await seed.get("service", "kube-apiserver", "-n", stack.namespace("web"))).spec.type, type);
      assert.equal((await shoot.get("endpointslice", "kubernetes")).endpoints[0].addresses[0], target);
    };

    const unshared = new Connections(`${ROUTER}:443`);
    await unshared.open([`${stack.namespace("web")}.${router.domain}`, dns.host], 2, 100);
    assert.equal(unshared.refused, 2);
    assert.match(
      (await deploy({ shared: true }).attempt("preview")).output,
      /endpoint\.shared: true would close the way/,
    );

    await step({ shared: true, moving: true }, "LoadBalancer", "240.0.0.1");
    await dns.point(nameOf(ROUTER));
    await step({ shared: true }, "ClusterIP", "240.0.0.1");
    await step({ moving: true }, "LoadBalancer", OWN);
    await dns.point(nameOf(OWN));
    await step({}, "LoadBalancer", OWN);

    const [failed, all] = await calls();
    console.log(`      ${await writer.verify()}; ${failed} of ${all} calls from a pod failed`);
    assert.equal(await readySince(), since);
    assert.deepEqual([failed, writer.counts.failedReads], [0, []]);
    assert.doesNotMatch(await shoot.text("get", "daemonsets", "-n", "kube-system"), /apiserver-proxy/);
    assert.doesNotMatch(await seed.text("get", "services", "-n", "garden"), /route-/);
  });

  it("serves both addresses while a shoot without a host moves, and sleeps and wakes behind the router", async () => {
    const deploy = (endpoint, more = {}) =>
      stack.configure({ seed: { router }, shoots: { web: { ...FOR_WORKERS, endpoint, ...more } } }).up();
    await deploy({});
    const old = await stack.shoot("web");
    const { output } = await deploy({ shared: true, moving: true });
    assert.match(output, /new address before you remove endpoint\.moving/);
    const moved = await stack.shoot("web");
    for (const shoot of [old, moved]) await shoot.text("get", "namespaces");
    await deploy({ shared: true });
    await deploy({ shared: true }, { hibernated: true });
    await deploy({ shared: true });
    await moved.text("get", "namespaces");
  });

  it("follows a load balancer that has only a name to its new address", async () => {
    const namespace = stack.namespace("web");
    // Stands for the cloud's own addresses behind the name.
    const balancer = (name, address) =>
      seed.apply({
        apiVersion: "v1",
        kind: "Service",
        metadata: { name, namespace, annotations: { [addressAnnotation]: address } },
        spec: {
          type: "LoadBalancer",
          selector: { app: "kubernetes", role: "apiserver" },
          ports: [
            { name: "https", port: 443 },
            { name: "tunnel", port: 8132 },
          ],
        },
      });
    const shoots = { web: { ...FOR_WORKERS, endpoint: { annotations: { [hostnameAnnotation]: dns.host } } } };
    await Promise.all([stack.configure({ shoots }).up(), eventually(() => balancer("first", OWN), 120)]);
    await addWorker(stack, "web", stack.name);
    const works = await servesEverything(await stack.shoot("web"), images);
    await balancer("second", "10.40.0.233");
    await dns.point(nameOf("10.40.0.233"));
    await seed.text("delete", "service", "first", "-n", namespace);
    await works();
  });

  it("leaves room for others when one shoot's clients take all the connections that they can", async () => {
    const shoot = { workerless: true, endpoint: { shared: true } };
    await stack
      .configure({ seed: { router }, shoots: { greedy: { ...shoot, replicas: { "kube-apiserver": 2 } }, calm: shoot } })
      .up();
    const pods = (await seed.get("pods", "-n", "garden", "-l", "role=router")).items;
    const { podIP } = pods[0].status;
    const metrics = await (await fetch(`http://${podIP}:8404/metrics`)).text();
    const limit = Number(/^haproxy_frontend_limit_sessions\{proxy="clients"\} (\d+)/m.exec(metrics)[1]);
    const flood = new Connections(`${podIP}:8443`);
    try {
      await flood.open([`${stack.namespace("greedy")}.${router.domain}`], Math.ceil(limit / 2) + 500, 300);
      const held = await flood.alive();
      assert.ok(Math.abs(held - limit / 2) < 100, `it holds ${held} of ${limit}`);
      const calm = new Connections(`${podIP}:8443`);
      await calm.open([`${stack.namespace("calm")}.${router.domain}`], 200, 50);
      assert.equal(await calm.alive(), 200);
      calm.close();
    } finally {
      flood.close();
    }
  });

  it("takes a client's address from a load balancer's PROXY header", async () => {
    const host = `${stack.namespace("web")}.${router.domain}`;
    owner = await TestStack.create("owner");
    await owner.configure({ seed: { router } }).up();
    const web = { workerless: true, endpoint: { shared: true, sourceRanges: ["10.0.0.0/8", "192.0.2.0/24"] } };
    await stack.configure({ seed: { router, system: { enabled: false } }, shoots: { web } }).up();
    // Last, since the sandbox has no load balancer that would add the header for Pulumi.
    await owner.configure({ seed: { router: { ...router, clientAddress: "proxyProtocol" } } }).up();
    const admits = (client) =>
      new Promise((answer) => {
        const socket = connect(443, ROUTER, () =>
          socket.write(`PROXY TCP4 ${client} ${ROUTER} 1234 443\r\n`, () =>
            connectTLS(
              { socket, servername: host, rejectUnauthorized: false },
              () => (answer(true), socket.destroy()),
            ).on("error", () => answer(false)),
          ),
        );
      });
    await eventually(() => admits("192.0.2.9"));
    assert.equal(await admits("198.51.100.9"), false);
  });
});
