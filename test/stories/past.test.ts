import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { seedNode } from "../../sandbox/layout";
import { tool } from "../support/api-server";
import { startBucket } from "../support/bucket";
import { backup, NEVER } from "../support/disasters";
import { loadVersion } from "../support/images";
import { addWorker, FOR_WORKERS, imageOf } from "../support/nodes";
import { definitionOf, jsonOf, past, quietMoment } from "../support/past";
import { eventually, ROOT, run, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const PASSWORD = "canary-password";
const metadata = (name, more = {}) => ({ name, namespace: "shop", ...more });

function volume(name, persistentVolumeReclaimPolicy) {
  const common = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
  const spec = { ...common, capacity: { storage: "1Gi" }, hostPath: { path: `/tmp/${name}` } };
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { ...spec, persistentVolumeReclaimPolicy },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: metadata(name),
      spec: { ...common, volumeName: name, resources: { requests: spec.capacity } },
    },
  ];
}

function shopWith(image) {
  const labels = { app: "cart" };
  const server = {
    name: "cart",
    image,
    command: ["sh", "-c", "[ -e /data/index.html ] || hostname >/data/index.html; exec httpd -f -p 8080 -h /data"],
    envFrom: [{ secretRef: { name: "database" } }],
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "kept" } }];
  const template = { metadata: { labels }, spec: { terminationGracePeriodSeconds: 1, containers: [server], volumes } };
  const once = { restartPolicy: "Never", containers: [{ name: "migrate", image, command: ["true"] }] };
  return [
    { apiVersion: "v1", kind: "Secret", metadata: metadata("database"), stringData: { password: PASSWORD } },
    ...volume("kept", "Retain"),
    ...volume("scratch", "Delete"),
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: metadata("cart"),
      spec: { selector: labels, ports: [{ port: 8080 }] },
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: metadata("cart"),
      spec: { selector: { matchLabels: labels }, template },
    },
    { apiVersion: "batch/v1", kind: "Job", metadata: metadata("migrate"), spec: { template: { spec: once } } },
  ];
}

// Each test goes on from the one before.
describe("a shoot's past, with a node and a client that writes", () => {
  let bucket, stack, namespace, shoot, writer, helm, page, address, beforeDeletion;
  const configure = (more = {}, continuous = true) =>
    stack.configure({
      shoots: {
        web: {
          ...FOR_WORKERS,
          version: "1.33.4",
          etcd: { backup: { schedule: NEVER, s3: bucket.s3, recipients: [], continuous } },
          ...more,
        },
      },
      credentials: { web: bucket.credentials },
    });
  const inShop = (...args) => shoot.get("-n", "shop", ...args);
  const served = () =>
    eventually(
      () => shoot.text("-n", "shop", "exec", "deploy/cart", "--", "wget", "-qO-", `http://${address}:8080`),
      120,
    );
  const undelete = (...args) => stack.seedbed("undelete", "web", ...args);
  const history = (...args) => jsonOf(stack.seedbed("history", "web", "--json", ...args));
  const copies = async () =>
    (await seed.text("-n", namespace, "get", "jobs,pods,secrets", "-o", "name")).match(/.*\/copy-.*/g);
  const ownedBy = async (...args) => {
    const { apiVersion, kind, metadata } = await inShop(...args);
    return { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] };
  };

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("past"),
      loadVersion("1.33.4").then(() => sandbox("images", "rclone", "node")),
    ]);
    namespace = stack.namespace("web");
    await configure().up();
    shoot = await stack.shoot("web");
    await addWorker(stack, "web", "past", "--version", "1.33.4");
    helm = async (...args) =>
      succeeds(run(await tool("helm"), ["--kubeconfig", shoot.kubeconfig, "-n", "shop", ...args]));
    await shoot.text("create", "namespace", "shop");
    await shoot.apply(definitionOf("Basket"), ...shopWith(await imageOf("busybox")));
    await helm("install", "greeter", "test/fixtures/greeter", "--no-hooks", "--set=auth.password=x");
    const basket = { apiVersion: "example.com/v1", kind: "Basket", spec: { items: 3 } };
    await shoot.apply({ ...basket, metadata: metadata("first", await ownedBy("deployment", "cart")) });
    await shoot.apply({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: metadata("receipt", await ownedBy("basket", "first")),
    });
    await shoot.text(
      "-n",
      "shop",
      "patch",
      "serviceaccount",
      "default",
      "-p",
      '{"imagePullSecrets":[{"name":"registry"}]}',
    );
    await shoot.text("-n", "shop", "wait", "--for=condition=Complete", "job/migrate", "--timeout=120s");
    address = (await inShop("service", "cart")).spec.clusterIP;
    page = await served();
    writer = startWriter(shoot.kubeconfig);
  });

  after(async () => {
    await writer?.stop();
    if (!process.env.SEEDBED_TEST_KEEP) await sandbox("worker", "remove", "past");
    await bucket?.stop();
    await stack?.remove();
  });

  it("lists what a deleted namespace would get back, and writes nothing unasked", async () => {
    beforeDeletion = await quietMoment();
    await shoot.text("delete", "namespace", "shop", "--wait=false");
    const { output } = await succeeds(undelete("namespace/shop"));
    assert.match(output, /Job shop\/migrate: it had finished/);
    assert.match(output, /LOST:\n +PersistentVolumeClaim shop\/scratch +its disk (was|is being) deleted/);
    assert.match(output, /Nothing was written/);
    assert.equal(await shoot.text("get", "namespace", "shop", "--ignore-not-found"), "");
  });

  it("stops before the workloads if a PVC is refused, and a second call finishes", async () => {
    const rule = {
      apiGroups: [""],
      apiVersions: ["v1"],
      operations: ["CREATE"],
      resources: ["persistentvolumeclaims"],
    };
    const policy = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "no-claims" } };
    await shoot.apply(
      {
        ...policy,
        kind: "ValidatingAdmissionPolicy",
        spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression: "false" }] },
      },
      {
        ...policy,
        kind: "ValidatingAdmissionPolicyBinding",
        spec: { policyName: "no-claims", validationActions: ["Deny"] },
      },
    );
    const { code, output } = await undelete("ns/shop", "--yes");
    assert.equal(code, 1, output);
    assert.match(output, /Deployment shop\/cart +it waits for PersistentVolumeClaim/);
    await shoot.text("delete", "validatingadmissionpolicybinding", "no-claims");
    assert.match((await succeeds(undelete("ns/shop", "--yes"))).output, /To finish, from an earlier call/);
  });

  it("serves the app again, from its own disk and at its own address, with no other write lost or refused", async () => {
    assert.equal(await served(), page);
    assert.equal(atob((await inShop("secret", "database")).data.password), PASSWORD);
    assert.deepEqual(
      (await inShop("pvc")).items.map(({ status }) => status.phase),
      ["Bound", "Lost"],
    );
    assert.deepEqual((await inShop("jobs")).items, []);
    assert.deepEqual((await inShop("serviceaccount", "default")).imagePullSecrets, [{ name: "registry" }]);
    const ownerOf = async (...args) => ({ ownerReferences: (await inShop(...args)).metadata.ownerReferences });
    assert.deepEqual(await ownerOf("basket", "first"), await ownedBy("deployment", "cart"));
    assert.deepEqual(await ownerOf("configmap", "receipt"), await ownedBy("basket", "first"));
    assert.doesNotMatch(await shoot.text("get", "ns/shop", "-o", "yaml"), /undeleting/);
    await helm("upgrade", "greeter", "test/fixtures/greeter", "--no-hooks", "--reuse-values", "--set=greeting=again");
    assert.equal((await inShop("configmap", "greeter")).data.greeting, "again");
    console.log(`      ${await writer.verify()}`);
    assert.deepEqual([writer.counts.failedWrites, writer.counts.failedReads], [0, []]);
  });

  it("brings a CRD back with its objects, and with what those owned", async () => {
    await shoot.text(
      "-n",
      "shop",
      "patch",
      "basket",
      "first",
      "--subresource=status",
      "--type=merge",
      "-p",
      '{"status":{"paid":true}}',
    );
    await shoot.text("delete", "crd", "baskets.example.com");
    await eventually(async () => (await shoot.text("-n", "shop", "get", "cm/receipt", "--ignore-not-found")) === "");
    await succeeds(undelete("crd/baskets.example.com", "--yes", "--keep-status", "baskets"));
    const { spec, status } = await inShop("basket", "first");
    assert.deepEqual([spec, status], [{ items: 3 }, { paid: true }]);
    assert.deepEqual(
      { ownerReferences: (await inShop("cm", "receipt")).metadata.ownerReferences },
      await ownedBy("basket", "first"),
    );
  });

  it("tells what happened and who did it, without a Secret's values", async () => {
    await shoot.text("-n", "shop", "patch", "secret", "database", "-p", '{"stringData":{"password":"canary-next"}}');
    const { changes } = await history();
    const of = (kind, name) =>
      changes.filter((one) => one.kind === kind && one.name === name).map(({ action }) => action);
    assert.deepEqual(of("Namespace", "shop"), ["created", "deleted", "created"]);
    assert.deepEqual(
      of("Basket", "first").filter((action) => action !== "changed"),
      ["created", "deleted", "created", "deleted", "created"],
    );
    assert.deepEqual(
      changes.filter(({ kind }) => ["Lease", "Event", "EndpointSlice"].includes(kind)),
      [],
    );
    const { output } = await succeeds(stack.seedbed("history", "web", "secret/database", "-n", "shop"));
    assert.match(
      output,
      /changed +Secret +shop +database +kubectl-patch\n[^]*- {2}password: \(hidden value 1\)\n\+ {2}password: \(hidden value 2\)/,
    );
    assert.doesNotMatch(output, new RegExp(`canary|${btoa("canary")}`));
  });

  it("shows at any moment what the live API listed then", async () => {
    const listing = ["get", "configmaps,secrets,baskets", "-n", "random", "-o", "json"];
    const contents = ({ items }) =>
      items.map(({ metadata: { resourceVersion: _, ...metadata }, ...rest }) => ({ ...rest, metadata }));
    const write = fc.record({
      kind: fc.constantFrom("ConfigMap", "Secret", "Basket"),
      name: fc.nat(2),
      value: fc.option(fc.nat(), { freq: 3 }),
    });
    const rounds = fc.sample(fc.array(write, { minLength: 2, maxLength: 5 }), { seed: 31, numRuns: 8 });
    await shoot.text("create", "namespace", "random");
    const seen = [];
    for (const [index, writes] of rounds.entries()) {
      for (const { kind, name, value } of writes) {
        const apiVersion = kind === "Basket" ? "example.com/v1" : "v1";
        if (value === null) await shoot.text("-n", "random", "delete", kind, `n${name}`, "--ignore-not-found");
        else
          await shoot.apply({
            apiVersion,
            kind,
            metadata: { name: `n${name}`, namespace: "random" },
            data: { value: btoa(`${value}`) },
          });
      }
      if (index === 3) await backup(stack, "now");
      seen.push({ moment: await quietMoment(), live: contents(JSON.parse(await shoot.text(...listing))) });
    }
    for (const { moment, live } of fc.sample(fc.subarray(seen, { minLength: 4, maxLength: 4 }), {
      seed: 31,
      numRuns: 1,
    })[0])
      assert.deepEqual(contents(await jsonOf(past(stack, moment, "kubectl", ...listing))), live, moment);
  });

  it("refuses writes, other credentials, and a moment that it lacks", async () => {
    const script = `kubectl delete ns shop; kubectl --token=other get ns;
      kubectl get --raw /api/v1/namespaces/shop/services/cart:8080/proxy/
      kubectl --server=$(kubectl --kubeconfig ${shoot.kubeconfig} config view -o jsonpath='{..server}') --insecure-skip-tls-verify get ns; exit 7`;
    const { code, output } = await past(stack, beforeDeletion, "sh", "-c", script);
    assert.equal(code, 7, output);
    assert.match(
      output,
      /Forbidden.*read-only copy of shoot web as it was at[^]*only the command that made[^]*dev\/null\/none[^]*logged in/,
    );
    const refused = await past(stack, "2d", "true");
    assert.equal(refused.code, 2);
    const [, nearest] = /before the oldest snapshot; the nearest moment that can be had is (\S+)/.exec(refused.output);
    await succeeds(past(stack, nearest, "kubectl", "get", "namespace", "default"));
  });

  it("removes a copy whose command was killed", async () => {
    const words = ["past", "web", "--stack", stack.name, "--at", "20s", "--", "sh", "-c", "echo begun; sleep 600"];
    const child = spawn("node", ["bin/seedbed.js", ...words], { cwd: ROOT, detached: true });
    await once(child.stdout, "data");
    process.kill(-child.pid, "SIGKILL");
    assert.ok((await copies()).length >= 3);
    await eventually(async () => assert.equal(await copies(), null), 120);
  });

  it("reaches back across an upgrade and a key rotation, also while the shoot sleeps", async () => {
    const rotated = (phase) => ({ version: "1.34.3", rotation: { encryptionKey: { generation: 2, phase } } });
    for (const phase of ["prepare", "activate", "complete"])
      await configure({ ...rotated(phase), version: "1.33.4" }).up();
    await shoot.text("delete", "node", "past");
    await sandbox("worker", "remove", "past");
    await configure(rotated("complete")).up();
    await configure({ ...rotated("complete"), hibernated: true }).up();
    const { data } = await jsonOf(
      past(stack, beforeDeletion, "kubectl", "-n", "shop", "get", "secret/database", "-o", "json"),
    );
    assert.equal(atob(data.password), PASSWORD);
    assert.equal((await history("secret/database", "-n", "shop")).changes.at(-1).manager, "kubectl-patch");
    await configure(rotated("complete"), false).up();
  });

  it("works at the times of the snapshots when there is no log, and says so", async () => {
    await shoot.text("create", "configmap", "rare", "--from-literal=a=1");
    await backup(stack, "now");
    await sleep(6000);
    await shoot.text("delete", "configmap", "rare");
    const { output } = await succeeds(past(stack, "1s", "kubectl", "get", "configmap", "rare"));
    assert.match(output, /snapshots only, so this is the snapshot of/);
    await backup(stack, "now");
    const { changes, notes } = await history("configmap/rare");
    assert.deepEqual(
      changes.map(({ action, after }) => [action, Boolean(after)]),
      [
        ["created", true],
        ["deleted", true],
      ],
    );
    assert.match(notes.join(), /snapshots only/);
    assert.match((await succeeds(undelete("cm/rare", "--yes"))).output, /last seen/);
    assert.deepEqual((await shoot.get("configmap", "rare")).data, { a: "1" });
  });
});
