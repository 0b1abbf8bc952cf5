import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "yaml";
import { paths } from "../../sandbox/layout";
import { seed as seedMachine } from "../../sandbox/machine/machine";
import { summaryIn } from "../support/engine-events";
import { filesOn, FOR_HOSTS, mirrorOf, onHost, SSH, sshCredentials, startHosts } from "../support/hosts";
import { loadVersion } from "../support/images";
import { addonsReady, isReady, ticketFor, tunnelWorks } from "../support/nodes";
import { request, site, startClient } from "../support/site";
import { eventually, sandbox, succeeds, TestStack } from "../support/stack";

const [OLD, NEW] = ["1.33.4", "1.34.3"];

describe("three hosts, one of them behind a bastion", () => {
  let stack, shoot, hosts, client;
  const web: any = { ...FOR_HOSTS, version: OLD };
  const configure = () => stack.configure({ shoots: { web }, credentials: { web: sshCredentials() } });
  const summary = async () => summaryIn((await configure().previewAndUp()).previewDiagnostics);
  const nodes = async () => (await shoot.get("nodes")).items;
  const versions = async () =>
    Object.fromEntries((await nodes()).map(({ metadata, status }) => [metadata.name, status.nodeInfo.kubeletVersion]));
  const sitePods = async () =>
    (await shoot.get("pods", "-l", "app=site")).items.map(
      ({ metadata, status }) => `${metadata.uid} ${status.containerStatuses[0].restartCount}`,
    );
  async function refusal(verb = "up") {
    const { code, output } = await configure().attempt(verb);
    assert.notEqual(code, 0, output);
    return output;
  }

  before(async () => {
    [stack, hosts] = await Promise.all([TestStack.create("hosts"), startHosts("a", "b", "c"), loadVersion(OLD)]);
    await mirrorOf(OLD);
    web.nodeSettings = await mirrorOf(NEW);
    const closed = `table ip bastion { chain output { type filter hook output priority 0; ip daddr ${hosts.c.address} tcp dport 22 reject; }; }`;
    await seedMachine.run(["nft", closed]);
    // Pools roll in the order of their names.
    web.workers = {
      metal: { ssh: SSH, hosts: { a: hosts.a, b: hosts.b }, readyTimeout: "5m" },
      remote: { ssh: { ...SSH, user: "admin", bastion: { ...hosts.a } }, hosts: { c: hosts.c }, readyTimeout: "5m" },
    };
  });

  after(async () => {
    if (client) client.isOn = false;
    await seedMachine.run(["nft", "delete table ip bastion"]);
    for (const name of process.env.SEEDBED_TEST_KEEP ? [] : Object.keys(hosts)) await sandbox("host", "remove", name);
    await stack.remove();
  });

  it("gives all findings at once, and sends nothing to a host with a wrong key", async () => {
    web.workers.metal.hosts.b = { ...hosts.b, hostKey: hosts.a.hostKey };
    await onHost("c", "mkdir -p /etc/kubernetes && touch /etc/kubernetes/kubelet.conf");
    const output = await refusal().finally(() => (web.workers.metal.hosts.b = hosts.b));
    await onHost("c", "rm -r /etc/kubernetes");
    assert.match(output, /hosts\.b: hostKey is not that of/);
    assert.match(output, /hosts\.c: has the kubelet of another cluster/);
    assert.doesNotMatch(await onHost("b", "journalctl -u ssh"), /user root|publickey/);
    assert.doesNotMatch(await filesOn("a"), /seedbed/);
  });

  it("become ready nodes in one run, and a second one writes nothing", async () => {
    await configure().previewAndUp();
    shoot = await stack.shoot("web");
    await addonsReady(shoot);
    assert.deepEqual(await versions(), { a: `v${OLD}`, b: `v${OLD}`, c: `v${OLD}` });
    await shoot.apply(...site("sandbox.local/library/busybox:1.37.0-musl"));
    await shoot.text("rollout", "status", "deployment/site", "--timeout=2m");
    await eventually(() => request(hosts.a.address));
    client = startClient(hosts.a.address);
    const before = await Promise.all(["a", "b", "c"].map(filesOn));
    await stack.up("--expect-no-changes");
    assert.deepEqual(await Promise.all(["a", "b", "c"].map(filesOn)), before);
  });

  it("drains nothing if a download has a bad checksum", async () => {
    const file = join(paths.downloads, `release/v${NEW}/bin/linux/amd64/kubelet.sha256`);
    const [good, pods] = [readFileSync(file), await sitePods()];
    rmSync(file);
    writeFileSync(file, "0".repeat(64));
    web.version = NEW;
    assert.match(
      await refusal().finally(() => writeFileSync(file, good)),
      /kubelet has the checksum \w{64}, and its source lists 0{64}/,
    );
    assert.deepEqual([await versions(), await sitePods()], [{ a: `v${OLD}`, b: `v${OLD}`, c: `v${OLD}` }, pods]);
  });

  it("upgrades one at a time, goes on after a run that was killed in the middle of a host, and leaves a cordon that it found", async () => {
    const cordoned = async () =>
      (await nodes()).filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);
    await configure().interrupt(async () => (await cordoned()).includes("b"));
    assert.deepEqual([await cordoned(), (await versions()).a], [["b"], `v${NEW}`]);
    await shoot.text("cordon", "c");
    const preview = await summary();
    assert.match(preview, /drains node c, takes its kubelet from 1\.33\.4 to 1\.34\.3/);
    assert.doesNotMatch(preview, /drains node a/);
    assert.deepEqual([await versions(), await cordoned()], [{ a: `v${NEW}`, b: `v${NEW}`, c: `v${NEW}` }, ["c"]]);
    await shoot.text("uncordon", "c");
  });

  it("goes back a minor before the control plane does", async () => {
    web.version = OLD;
    const isBack = async () => /"minor": "33"/.test(await shoot.text("get", "--raw", "/version"));
    const [kubelets] = await Promise.all([
      eventually(isBack, 900).then(versions),
      summary().then((text) => assert.match(text, /drains node a, takes its kubelet from 1\.34\.3 to 1\.33\.4/)),
    ]);
    assert.deepEqual(kubelets, { a: `v${OLD}`, b: `v${OLD}`, c: `v${OLD}` });
  });

  it("rotates the CAs with no pod moved or restarted", async () => {
    const issuer = async () =>
      new X509Certificate(await onHost("c", "cat /var/lib/kubelet/pki/kubelet-client-current.pem")).issuer;
    const [pods, old] = [await sitePods(), await issuer()];
    for (const phase of ["prepare", "activate", "complete"]) {
      web.rotation = { authorities: { generation: 2, phase } };
      await configure().previewAndUp();
    }
    shoot = await stack.shoot("web");
    for (const name of ["a", "b", "c"]) await tunnelWorks(shoot, name);
    assert.notEqual(await issuer(), old);
    assert.deepEqual([(await nodes()).map(isReady), await sitePods()], [[true, true, true], pods]);
  });

  it("removes a host only if it is marked, and no request has failed by then", async () => {
    web.deletionProtection = true;
    web.workers.remote.hosts = {};
    assert.match(await refusal("preview"), /remote\.hosts\.c: has left the config.*remove: true/);
    web.deletionProtection = false;
    web.workers.remote.hosts = { c: { ...hosts.c, remove: true } };
    assert.match(await summary(), /drains, resets and deletes node c/);
    assert.deepEqual(Object.keys(await versions()), ["a", "b"]);
    client.isOn = false;
    console.log(`      ${client.answered} requests were answered`);
    assert.deepEqual(client.failed, []);
  });

  it("adopts a node that user data has installed and joined, with its pods running", async () => {
    const {
      write_files: [{ path, content }],
      runcmd,
    } = parse((await ticketFor(stack, "web")).cloudInit);
    await onHost("c", `cat >${path}`, gunzipSync(Buffer.from(content, "base64")).toString());
    for (const words of runcmd) await onHost("c", `PATH=/usr/local/bin:$PATH ${words.join(" ")}`);
    await shoot.text(
      "run",
      "stays",
      "--image=sandbox.local/library/busybox:1.37.0-musl",
      '--overrides={"spec":{"nodeName":"c"}}',
      "--",
      "sleep",
      "1d",
    );
    await shoot.text("wait", "--for=condition=Ready", "pod/stays", "--timeout=2m");
    const container = async () => (await shoot.get("pod", "stays")).status.containerStatuses[0].containerID;
    const before = await container();
    web.workers.remote.hosts = { c: hosts.c };
    assert.match(await summary(), /adopts node c/);
    await tunnelWorks(shoot, "c");
    assert.equal(await container(), before);
  });

  it("goes on past a host that is off, and joins it again once it is reinstalled, from a folder", async () => {
    await sandbox("host", "remove", "b");
    await eventually(async () => !isReady(await shoot.get("node", "b")), 120);
    web.workers.metal.kubelet = { maxPods: 50 };
    const { output } = await configure().up();
    assert.match(output, /hosts\.b: .* does not answer/);
    assert.match(output, /workers\.metal: its upgrade waits: b cannot be reached/);

    web.workers.metal.hosts.b = (await startHosts("b")).b;
    web.nodeSettings = { ...web.nodeSettings, downloads: join(stack.folder, "downloads") };
    cpSync(paths.downloads, web.nodeSettings.downloads, { recursive: true });
    await configure().up();
    assert.deepEqual(
      (await nodes()).map(({ status }) => status.capacity.pods),
      ["50", "50", "110"],
    );
  });

  it("joins a host again whose certificate is gone, and gives up one that is dead", async () => {
    await onHost("a", "rm /var/lib/kubelet/pki/kubelet-client-*; systemctl restart kubelet");
    await sandbox("host", "stop", "b");
    web.workers.metal.hosts.b.abandon = true;
    await configure().up();
    assert.deepEqual(Object.keys(await versions()), ["a", "c"]);
    await eventually(() => succeeds(stack.seedbed("status")), 180, 5000);
  });
});
