import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { nameOf, networks } from "../../sandbox/layout";
import { Connections } from "../../sandbox/support/connections";
import { addWorker, FOR_WORKERS, imageOf } from "../support/nodes";
import { kubectlInPod, removeRouterNow, routerAt, routerLeads, servesEverything } from "../support/router";
import { eventually, sandbox, seed, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const ADDRESS = "10.40.0.230";
const router = routerAt(ADDRESS);
const OWN_HOST = `api.two.${nameOf(ADDRESS)}`;
/** The seed's node gives its own connections to a load balancer an address from the first. */
const TESTER = [networks.pods, networks.nodes];
const LEAN = { ...FOR_WORKERS.addons, nodeExporter: { enabled: false }, blackboxExporter: { enabled: false } };

describe("three shoots behind one router", () => {
  let owner, guest, one, two, three, images, untouched;
  const routerPods = async () => (await seed.get("pods", "-n", "garden", "-l", "role=router")).items;
  const routerState = async () => [
    ...(await seed.get("deployment/router", "configmap/router", "service/router", "-n", "garden")).items.map(
      ({ metadata }) => metadata.generation ?? metadata.resourceVersion,
    ),
    ...(await routerPods()).map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].restartCount]),
  ];
  const reaches = (name) => routerLeads(ADDRESS, name);
  const asGuest = (endpoint, changes = {}) =>
    guest.configure({
      seed: { router: { ...router, ...changes }, system: { enabled: false } },
      shoots: { three: { workerless: true, endpoint: { shared: true, ...endpoint } } },
    });
  const asOwner = (changes = {}) =>
    owner.configure({
      seed: { router: { ...router, ...changes } },
      shoots: {
        one: { ...FOR_WORKERS, addons: LEAN, endpoint: { shared: true } },
        two: {
          ...FOR_WORKERS,
          addons: LEAN,
          endpoint: { shared: true, host: OWN_HOST, sourceRanges: [...TESTER, networks.workers] },
        },
      },
    });

  before(async () => {
    images = { busybox: await imageOf("busybox"), kubectl: await imageOf("kubectl") };
    await imageOf("haproxy");
    [owner, guest] = [await TestStack.create("router"), await TestStack.create("guest")];
    await asOwner().up("--policy-pack", "policy");
    untouched = await routerState();
    await Promise.all([
      asGuest({ sourceRanges: TESTER }).up(),
      ...["one", "two"].map((name) => addWorker(owner, name, `${owner.name}-${name}`)),
    ]);
    [one, two, three] = [await owner.shoot("one"), await owner.shoot("two"), await guest.shoot("three")];
  });

  it("spells out one record, and makes one load balancer", async () => {
    const { shoots, router: output } = await owner.outputs();
    assert.deepEqual(output.dnsRecords[0], { name: `*.${router.domain}`, type: "A", value: ADDRESS });
    assert.equal(shoots.one.endpoint, `https://${owner.namespace("one")}.${router.domain}:443`);
    assert.equal(shoots.two.endpoint, `https://${OWN_HOST}:443`);
    const { items } = await seed.get("services", "--all-namespaces", "--field-selector=spec.type=LoadBalancer");
    const ours = items.filter(({ metadata }) => /^(garden|shoot--(router|guest)-)/.test(metadata.namespace));
    assert.deepEqual(
      ours.map(({ metadata }) => metadata.name),
      ["router"],
    );
  });

  it("passes client certificates through", async () => {
    for (const shoot of [one, two, three]) assert.match(await shoot.text("auth", "whoami"), /seedbed:admin/);
  });

  it("serves logs, exec, top, a webhook and kubernetes.default on both shoots with nodes", () =>
    Promise.all([one, two].map((shoot) => servesEverything(shoot, images))));

  it("holds a shoot to its source ranges, by the client's own address", async () => {
    const fromNode = (host) =>
      kubectlInPod(
        one,
        images.kubectl,
        `--server=https://${host}`,
        "--token=none",
        "--insecure-skip-tls-verify",
        "get",
        "--raw=/api",
      );
    assert.match(await fromNode(OWN_HOST), /Unauthorized|must be logged in/);
    assert.match(await fromNode(`${guest.namespace("three")}.${router.domain}`), /EOF|reset by peer/);
  });

  it("leads no other name anywhere", async () => {
    const namespace = owner.namespace("one");
    assert.ok(await reaches(`${namespace}.${router.domain}`.toUpperCase()));
    const names = ["etcd-client", "kube-apiserver", "router-gate"].flatMap((service) => [
      `${service}.${namespace}.svc.cluster.local`,
      `${service}.${namespace}.${router.domain}`,
    ]);
    for (const name of [...names, "", namespace, `default.${router.domain}`, "kubernetes.default.svc"])
      assert.equal(await reaches(name), false, name);
  });

  it("lets only the router reach a gate", async () => {
    // By address: the API's name has an IPv6 one too, which the sandbox's pods cannot dial.
    const { items } = await seed.get("services", "kube-apiserver", "router-gate", "-n", owner.namespace("one"));
    const script = items
      .map(({ spec }) => `nc -w 2 ${spec.clusterIP} ${spec.ports[0].port} -e true 2>/dev/null; echo $?`)
      .join(";");
    await seed.text(
      "run",
      owner.name,
      `--image=${images.busybox}`,
      "--restart=Never",
      "--",
      "sh",
      "-c",
      `sleep 2; ${script}`,
    );
    await eventually(async () => assert.equal(await seed.text("logs", owner.name), "0\n1\n"), 30).finally(() =>
      seed.text("delete", "pod", owner.name),
    );
  });

  it("refuses another shoot's name, and stacks that disagree about the router", async () => {
    const refusal = async (stack) => (await stack.attempt("preview")).output;
    const stolen = await refusal(asGuest({ host: OWN_HOST }, { port: 8443 }));
    assert.match(stolen, new RegExp(`already leads ${OWN_HOST} to ${owner.namespace("two")}`));
    assert.match(stolen, /seed\.router\.port: is not that of the router on the seed/);
    const second = await refusal(guest.configure({ seed: { router } }));
    assert.match(second, new RegExp(`seed.system.enabled: is true, but .*${owner.name} already has`));
    const moved = await refusal(asOwner({ port: 8443 }));
    assert.match(moved, new RegExp(`seed.router.port: would change while the shoots in ${guest.namespace("three")}`));
    asOwner();
    asGuest({ sourceRanges: TESTER });
  });

  it("serves one shoot while another name and invented ones are flooded", async () => {
    const [writer, flood] = [startWriter(one.kubeconfig), new Connections(`${ADDRESS}:443`)];
    const invented = Array.from({ length: 1000 }, (_, index) => `n${index}.${router.domain}`);
    // As fast as this process can go without starving the writer, which runs in it too.
    const flooding = Promise.all([
      flood.open([`${guest.namespace("three")}.${router.domain}`], 2000, 5000),
      ...Array.from({ length: 5 }, () => flood.open(invented, 300, 100)),
    ]).finally(() => flood.close());
    do assert.match(await one.text("auth", "whoami", "--request-timeout=10s"), /seedbed:admin/);
    while (!(await Promise.race([flooding.then(() => true), sleep(100)])));
    console.log(`      ${await writer.verify()}`);
    assert.equal(writer.counts.failedWrites, 0);
  });

  it("stays as it is while a shoot comes and goes", async () => {
    await guest.configure({ seed: { router, system: { enabled: false } } }).up();
    await eventually(async () => !(await reaches(`${guest.namespace("three")}.${router.domain}`)));
    assert.deepEqual(await routerState(), untouched);
  });

  it("loses no acknowledged write when its pods are killed, and is back within five seconds", async () => {
    const writers = [one, two].map(({ kubeconfig }) => startWriter(kubeconfig));
    for (const { metadata } of await routerPods()) {
      await sleep(1000);
      await seed.text("delete", "pod", metadata.name, "-n", "garden", "--grace-period=0", "--force");
      await eventually(() => seed.text("rollout", "status", "deployment/router", "-n", "garden"));
      await sleep(3000);
    }
    for (const writer of writers) {
      const counts = await writer.verify();
      const gap = Math.max(...writer.counts.times.map((time, index, all) => (all[index + 1] ?? time) - time));
      console.log(`      ${counts}; longest gap ${gap} ms`);
      assert.ok(gap < 5000 && Date.now() - writer.counts.times.at(-1) < 5000, `${gap} ms without a write`);
    }
    await eventually(() => one.text("exec", "hello", "--", "true"), 10);
  });

  it("serves metrics", async () => {
    const [{ status }] = (await routerPods()).filter(({ metadata }) => !metadata.deletionTimestamp);
    const metrics = await (await fetch(`http://${status.podIP}:8404/metrics`)).text();
    for (const metric of ["current_sessions", "limit_sessions"])
      assert.match(metrics, new RegExp(`^haproxy_frontend_${metric}\\{proxy="clients"\\} \\d+`, "m"));
  });

  it("goes with the stack that owns it", async () => {
    for (const name of ["one", "two"]) await sandbox("worker", "remove", `${owner.name}-${name}`);
    await Promise.all([guest.destroy(), owner.destroy()]);
    await removeRouterNow();
  });
});
