/* eslint-disable max-lines -- Its parts share one shoot, and a second would cost minutes. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { seedNode } from "../../sandbox/layout";
import { AUDITED, withoutWrites, writesDuring } from "../support/audit";
import { backUp, startBucket } from "../support/bucket";
import { assertPreviewed, summaryIn } from "../support/engine-events";
import { etcdOf, MEMBERS } from "../support/etcd-members";
import { loadVersion } from "../support/images";
import { certificateWorks, tokenWorks } from "../support/logins";
import { addWorker, addonsReady, FOR_WORKERS, tunnelWorks } from "../support/nodes";
import { IS_LONG, long } from "../support/long";
import { eventually, run, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const [OLD, NEW] = ["1.33.4", "1.34.3"];
const NODE = "veteran";

const rotation = (phase) => {
  const step = { generation: 2, phase };
  return { rotation: { authorities: step, serviceAccountKey: step, encryptionKey: step } };
};
const manifest = (object) => ({ addons: { ...FOR_WORKERS.addons, manifests: [object] } });
const WILDCARD_ROLE = manifest({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRole",
  metadata: { name: "everything" },
  rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }],
});
const decode = (base64) => Buffer.from(base64, "base64").toString();

function assertSays(text, ...patterns) {
  for (const pattern of patterns) assert.match(text, pattern);
}

// Each test goes on from the one before. Runs are slow, so one often serves several, and high availability comes late.
describe("the life of one shoot, with a node and a client that writes", () => {
  let bucket, stack, namespace, etcd, spec, shoot, writer, isDestroyed;

  /** For the next command only. */
  const trying = (changes = {}, name = "web") =>
    stack.configure({
      seed: { rolloutTimeout: "3m" },
      shoots: { [name]: { ...spec, ...changes } },
      credentials: { [name]: bucket.credentials },
    });
  /** From now on. */
  const keeping = (changes = {}) => {
    spec = { ...spec, ...changes };
    return trying();
  };
  const deploy = (configured) => (IS_LONG ? configured.previewAndUp() : configured.up());
  const readOnly = (action) => withoutWrites(namespace, action);
  /** The output of a command that must fail, and write nothing. */
  async function refusal(configured, ...command) {
    const { code, output } = await readOnly(() => configured.attempt(...command));
    assert.notEqual(code, 0, output);
    return output;
  }
  async function assertPolicySeesInside(changes) {
    const output = await refusal(trying({ ...changes, ...WILDCARD_ROLE }), "preview", "--policy-pack=policy");
    assert.match(output, /\[mandatory\]\s+no-wildcard-roles[^[]*everything/);
  }
  async function takeNewKubeconfig() {
    shoot = await stack.shoot("web");
    writer?.use(shoot.kubeconfig);
  }
  const onSeed = (...args) => seed.get("-n", namespace, ...args);
  const copyState = (verb, name) =>
    succeeds(stack.attempt("stack", verb, "--file", join(stack.folder, `${name}.json`)));
  const etcdAuthority = async () => decode((await onSeed("secret", "etcd")).data["ca.crt"]);
  const joinNode = () => addWorker(stack, "web", NODE, "--version", OLD);
  async function removeNode() {
    await sandbox("worker", "remove", NODE);
    await shoot.text("delete", "node", NODE);
  }

  before(async () => {
    [bucket, stack] = await Promise.all([startBucket(seedNode.address), TestStack.create("life")]);
    await loadVersion(OLD, "kubeProxy", "konnectivityAgent");
    await sandbox("images", "rclone", "node", "kubeProxy", "konnectivityAgent");
    namespace = stack.namespace("web");
    etcd = etcdOf(namespace);
    spec = {
      ...FOR_WORKERS,
      version: OLD,
      kubeAPIServer: AUDITED,
      // A schedule that no test run meets, so that only runs and tests take snapshots.
      etcd: { backup: { schedule: "0 0 29 2 *", recipients: [], s3: bucket.s3 } },
    };
  });

  after(async () => {
    await writer?.stop();
    await bucket?.stop();
    await sandbox("worker", "remove", NODE);
    if (!stack || isDestroyed) return;
    await stack.attempt("cancel", "--yes");
    await stack.attempt("state", "unprotect", "--all", "--yes");
    await stack.remove();
  });

  describe("its creation", () => {
    let writes;

    it("converges after a kill, with the authorities that it had made", async () => {
      await keeping().interrupt(() => onSeed("statefulset", "etcd"));
      const authority = await etcdAuthority();
      writes = await writesDuring(namespace, () => stack.previewAndUp());
      assert.equal(await etcdAuthority(), authority);
      await takeNewKubeconfig();
      writer = startWriter(shoot.kubeconfig);
      await shoot.text("create", "configmap", "x-before", "--from-literal=value=1");
      await shoot.text("create", "secret", "generic", "early", "--from-literal=value=1");
    });

    it("shows in the audit logs of the seed and of the shoot", () => {
      assert.match(writes.seed.join("\n"), /deployments.*kube-apiserver.* pulumi-kubernetes/);
      assert.match(writes.shoot.join("\n"), /coredns.* pulumi-kubernetes/);
    });

    it("takes a node, whose token shows there as a write of Seedbed's own client", async () => {
      assert.match((await writesDuring(namespace, joinNode)).shoot.join("\n"), /kube-system\/secrets/);
    });

    long.it("is followed by a preview and an `up` that write nothing, and say so", async () => {
      const { preview } = await readOnly(() => stack.previewAndUp());
      assert.match(preview, /shoots\.web: nothing restarts, and the API stays up/);
    });
  });

  describe("a rotation of every key", () => {
    let old, oldToken, endpoint, planned, prepared, activated;
    const oldLoginsWork = async () => [await certificateWorks(old), await tokenWorks(endpoint, oldToken)];

    before(async () => {
      old = shoot;
      await copyState("export", "older");
      oldToken = await old.token("--duration=2h");
      ({ endpoint } = (await stack.outputs()).shoots.web);
    });

    long.it("hides nothing inside the shoot from policy", () => assertPolicySeesInside(rotation("prepare")));

    long.it("refuses the next phase after a kill in `prepare`, and converges on this one", async () => {
      const generation = async () => (await onSeed("deployment", "kube-apiserver")).metadata.generation;
      const [authority, before] = [await etcdAuthority(), await generation()];
      planned = await readOnly(() => keeping(rotation("prepare")).preview());
      await stack.interrupt(async () => (await generation()) > before);
      const both = await etcdAuthority();
      assert.match(await refusal(trying(rotation("activate")), "preview"), /has not finished/);
      prepared = await keeping().previewAndUp();
      await takeNewKubeconfig();
      assert.ok(both.startsWith(authority) && both !== authority);
      assert.equal(await etcdAuthority(), both);
    });

    if (!IS_LONG)
      it("begins with `prepare`", async () => {
        const authority = await etcdAuthority();
        prepared = await keeping(rotation("prepare")).up();
        await takeNewKubeconfig();
        assert.ok((await etcdAuthority()).startsWith(`${authority}-----BEGIN`));
      });

    long.it("had previewed all of that while the shoot trusted only the old keys", () =>
      assertPreviewed(planned, prepared),
    );

    it("trusts old and new once prepared", async () => {
      const { cluster } = parse(readFileSync(shoot.kubeconfig, "utf8")).clusters[0];
      assert.equal(decode(cluster["certificate-authority-data"]).match(/BEGIN CERTIFICATE/g).length, 2);
      await old.get("namespaces");
      await tunnelWorks(shoot, NODE);
    });

    it("names the node that must join again, and refuses `activate` until it has", async () => {
      const status = await run("node", ["bin/seedbed.js", "status", "--stack", stack.name]);
      for (const text of [prepared.update ?? prepared.output, status.output])
        assertSays(text, /must join again/, new RegExp(NODE));
      const output = await refusal(trying(rotation("activate")), "preview");
      assertSays(output, /shoots\.web\.rotation\.authorities:/, new RegExp(NODE));
    });

    it("lets the only node be drained, and join again", async () => {
      const flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--disable-eviction", "--timeout=90s"];
      await shoot.text("drain", NODE, ...flags);
      await removeNode();
      await joinNode();
    });

    it("still takes old credentials once the new keys are active", async () => {
      activated = await deploy(keeping({ ...rotation("activate"), deletionProtection: true }));
      await takeNewKubeconfig();
      assert.deepEqual(await oldLoginsWork(), [true, true]);
      await tunnelWorks(shoot, NODE);
    });

    long.it("had said what restarts, that the API goes down, and what comes next", () => {
      const summary = summaryIn(activated.previewDiagnostics);
      assertSays(summary, /restarts .*etcd/, /restarts .*kube-apiserver/, /takes the API down/, /Next: /);
    });

    describe("with a pause before its last phase, in which the shoot", () => {
      long.it("is protected from a new name, in words that say what it would do", async () => {
        assertSays(await refusal(trying({}, "shop"), "preview"), /deletes the shoot/, /deletionProtection: false/);
      });

      it("sleeps with no pod left", async () => {
        await deploy(keeping({ hibernated: true, deletionProtection: false }));
        assert.deepEqual((await onSeed("pods", "--field-selector=status.phase=Running")).items, []);
      });

      long.it("can be refreshed and previewed asleep", async () => {
        const before = (await stack.state()).resources.length;
        await readOnly(async () => {
          await succeeds(stack.attempt("refresh"));
          await succeeds(stack.attempt("preview", "--expect-no-changes"));
        });
        assert.equal((await stack.state()).resources.length, before);
      });

      long.it("hides nothing from policy when it is to wake", () => assertPolicySeesInside({ hibernated: false }));

      it("wakes into `complete` with its data and its keys", async () => {
        // Asleep, nobody can say which tokens the pods hold.
        const { serviceAccountKey } = spec.rotation;
        const completed = { ...rotation("complete").rotation, serviceAccountKey };
        await deploy(keeping({ hibernated: false, rotation: completed }));
        const { data } = await eventually(() => shoot.get("configmap", "x-before", "--request-timeout=3s"));
        assert.equal(data.value, "1");
        await takeNewKubeconfig();
        assert.equal((await shoot.get("secret", "early")).data.value, "MQ==");
        await eventually(async () => assert.equal(await certificateWorks(old), false));
        await tunnelWorks(shoot, NODE);
      });

      long.it("then rejects old credentials, and has kept its node", async () => {
        await addonsReady(shoot);
        await keeping(rotation("complete")).up();
        await eventually(async () => assert.deepEqual(await oldLoginsWork(), [false, false]));
        assert.ok(await tokenWorks(endpoint, await shoot.token()));
        await tunnelWorks(shoot, NODE);
        const renewed = async () => (await shoot.get("lease", "-n", "kube-node-lease", NODE)).spec.renewTime;
        const first = await renewed();
        await eventually(async () => (await renewed()) > first);
      });
    });

    describe("and then a copy of the state from before it, which", () => {
      const unrotated = () => trying({ rotation: undefined });
      before(() => copyState("export", "newest").then(() => copyState("import", "older")));
      after(() => copyState("import", "newest"));

      it("is refused with its own config, naming the newer one", async () => {
        const status = await run("node", ["bin/seedbed.js", "status", "--stack", stack.name]);
        for (const output of [status.output, await refusal(unrotated(), "up", "--refresh")])
          assert.match(output, /shoots\.web: the seed is newer than this state: the shoot runs revision \d+-/);
      });

      long.it("overwrites no key even if the seed has no revision to go by", async () => {
        await seed.text("annotate", "namespace", namespace, "seedbed.io/revision-");
        assert.match(
          await refusal(unrotated(), "up"),
          /newer than this state: .*keys that it does not know.*encryptionKey/,
        );
      });
    });
  });

  describe("an upgrade", () => {
    after(removeNode);

    let planned;
    async function withoutFailedReads(action) {
      const { reads, failedReads } = structuredClone(writer.counts);
      await action();
      assert.ok(writer.counts.reads > reads, "the client has stopped reading");
      assert.deepEqual(writer.counts.failedReads.slice(failedReads.length), []);
    }
    const isUpgraded = (pod) => pod.spec.containers[0].image.endsWith(NEW);

    long.it(
      "can be undone if its API server never served, by a run that also makes the shoot highly available",
      async () => {
        await withoutFailedReads(async () => {
          const broken = { version: NEW, kubeAPIServer: { ...AUDITED, extraArgs: { "no-such-flag": "1" } } };
          assert.match((await trying(broken).attempt("up")).output, /kube-apiserver in \S+ is not ready/);
        });
        await keeping({ highAvailability: "node" }).previewAndUp();
        assert.match(await shoot.text("version"), /Server Version: v1\.33/);
        await etcd.whole();
      },
    );

    if (!IS_LONG)
      it("comes with three members of etcd, and keeps its node", async () => {
        const { output } = await keeping({ version: NEW, highAvailability: "node" }).up();
        assert.match(output, /1\.34\.3 starts, and reads \d+ objects/);
        assert.match(await shoot.text("version"), /Server Version: v1\.34/);
        await etcd.whole();
        await tunnelWorks(shoot, NODE);
      });

    if (!IS_LONG)
      it("is taken back with no failed read", async () => {
        await withoutFailedReads(() => keeping({ version: OLD }).up());
        assert.match(await shoot.text("version"), /Server Version: v1\.33/);
      });

    long.it("converges after a kill, with no failed read", async () => {
      const authority = await etcdAuthority();
      planned = await readOnly(() => keeping({ version: NEW }).preview());
      await withoutFailedReads(async () => {
        // No earlier, or the pause would put the controllers after the API servers whatever the run does.
        await stack.interrupt(async () =>
          isUpgraded((await onSeed("deployment", "kube-controller-manager")).spec.template),
        );
        await keeping().previewAndUp();
        await tunnelWorks(shoot, NODE);
      });
      assert.match(await shoot.text("version"), /Server Version: v1\.34/);
      assert.equal(await etcdAuthority(), authority);
    });

    long.it("took every API server before any controller", async () => {
      const pods = async (role) => (await onSeed("pods", "-l", `role=${role}`)).items.filter(isUpgraded);
      const serving = (await pods("apiserver")).map(
        ({ status }) => status.conditions.find(({ type }) => type === "Ready").lastTransitionTime,
      );
      const created = (await pods("controller-manager")).map(({ metadata }) => metadata.creationTimestamp);
      assert.deepEqual([serving.length, created.length], [2, 2]);
      assert.ok(serving.sort().at(-1) <= created.sort()[0], "a controller was upgraded before every API server");
    });

    long.it("had said how it can be undone, and not that the API goes down", () => {
      const summary = summaryIn(planned.diagnostics);
      assertSays(
        summary,
        /upgrades Kubernetes from 1\.33\.4 to 1\.34\.3/,
        /restarts .*kube-apiserver/,
        /takes a snapshot before the upgrade/,
        /can be undone: set version: "1\.33\.4" again/,
      );
      assert.doesNotMatch(summary, /takes the API down/);
    });

    it("has lost no acknowledged write since the creation", async () => console.log(`      ${await writer.verify()}`));
  });

  // CI restores one member, in disasters.test.ts.
  long.describe("a restore on three members", () => {
    let snapshot, restore, planned, authority, repaired;
    const replaced = async (member) => join(await etcd.folder(member), "replaced-incident");
    /** What each member holds itself. */
    const configMaps = () =>
      Promise.all(
        MEMBERS.map(async (member) => {
          const flags = ["--prefix", "--keys-only", "--consistency=s"];
          const { kvs } = await etcd.ask(member, "get", "/registry/configmaps/default/x-", ...flags);
          return kvs.map(({ key }) => decode(key).split("/x-")[1]).join();
        }),
      );

    before(async () => {
      snapshot = await backUp(namespace);
      restore = { etcd: { ...spec.etcd, restore: { snapshot, id: "incident" } } };
      await shoot.text("create", "configmap", "x-lost");
    });

    it("is not begun by a preview, a refresh or an `up` of something else", async () => {
      const { urn } = (await stack.state()).resources.find(({ type }) => type.endsWith(":PriorityClass"));
      await readOnly(async () => {
        planned = await trying(restore).preview();
        for (const command of [
          ["refresh", "--run-program"],
          ["up", "--target", urn],
        ])
          assert.match((await stack.attempt(...command)).output, /this run leaves out restore/);
      });
      await shoot.get("configmap", "x-lost");
    });

    it("says what it would replace", () => {
      const replaces = new RegExp(`replaces all of the shoot's data with snapshot ${snapshot}`);
      assertSays(summaryIn(planned.diagnostics), /takes the API down/, replaces);
    });

    it("is finished by the next run after a kill between two members, even with its config removed", async () => {
      const first = await replaced("etcd-0");
      await trying(restore).interrupt(() => existsSync(first));
      assert.equal(existsSync(await replaced("etcd-2")), false);
      await keeping().previewAndUp();
      await etcd.whole();
      assert.deepEqual(await configMaps(), ["before", "before", "before"]);
      for (const member of MEMBERS) assert.ok(existsSync(join(await replaced(member), "member/snap/db")));
      await writer.verify();
      writer = startWriter(shoot.kubeconfig);
    });

    describe("and an `up --refresh` after damage by hand, which", () => {
      before(async () => {
        await shoot.text("create", "configmap", "x-since");
        await etcd.replaceVolume("etcd-0");
        await etcd.whole();
        authority = (await onSeed("secret", "ca")).data;
        await etcd.kubectl("patch", "secret", "ca", "-p", '{"stringData": {"ca.crt": "edited"}}');
        await etcd.kubectl("delete", "deployment/kube-controller-manager", "service/kube-apiserver");
        repaired = await trying(restore).previewAndUp("--refresh");
        await takeNewKubeconfig();
      });

      it("does not restore again for the same id, though the restored member was wiped", async () => {
        await etcd.whole();
        assert.deepEqual(await configMaps(), Array(3).fill("before,since"));
        console.log(`      ${await writer.verify()}`);
      });

      it("repairs a deleted Deployment and an edited Secret", async () => {
        assert.deepEqual((await onSeed("secret", "ca")).data, authority);
        assert.equal((await onSeed("deployment", "kube-controller-manager")).status.readyReplicas, 2);
      });

      it("says that a Service made again has cut off kubeconfigs and nodes", () => {
        assert.match(repaired.output, /shoots\.web\.endpoint: .*moved from .* to .*kubeconfigs and nodes/s);
      });
    });
  });

  describe("its end", () => {
    long.it("comes although its API has crashed", async () => {
      await writer.stop();
      await etcd.kubectl("scale", "deployment/kube-apiserver", "--replicas=0");
      await etcd.kubectl("delete", "pods", "-l", "role=apiserver", "--grace-period=1");
      await stack.destroy();
      isDestroyed = true;
      assert.doesNotMatch(await seed.text("get", "namespaces"), new RegExp(namespace));
    });
  });
});
