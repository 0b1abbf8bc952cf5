import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { seedNode } from "../../sandbox/layout";
import { startBucket } from "../support/bucket";
import { backup, NEVER } from "../support/disasters";
import { loadVersion } from "../support/images";
import { addonsReady, addWorker, FOR_WORKERS, tunnelWorks } from "../support/nodes";
import { sandbox, seed, succeeds, TestStack } from "../support/stack";
import { NEIGHBOURS } from "../support/versions";
import { startWriter } from "../support/writer";

const REHEARSED = /starts, and reads \d+ objects/;
const minorOf = (version) => version.slice(0, 4);

async function serving(shoot) {
  const { minor, emulationMinor = minor } = JSON.parse(await shoot.text("get", "--raw", "/version"));
  return `1.${parseInt(minor)} as 1.${parseInt(emulationMinor)}`;
}

// Minors after the seed's are built from source, which takes ten minutes each the first time.
for (const [OLD, NEW] of NEIGHBOURS) {
  describe(`both ways back from ${NEW} to ${OLD}, with a node, three etcd members and a client that writes`, function () {
    this.timeout(3_600_000);
    const [old, next, node] = [minorOf(OLD), minorOf(NEW), `from-${minorOf(OLD).slice(2)}`];
    let stack, shoot, writer;
    async function deploy(versions) {
      // The sandbox has cgroup v1, and tells its kubelets to bear with that.
      const upgrade = { accept: [`node/${node}/cgroup`] };
      const { update, output } = (await stack
        .configure({ shoots: { web: { ...FOR_WORKERS, highAvailability: "node", upgrade, ...versions } } })
        .up()) as any;
      return update ?? output;
    }
    const proxy = async () =>
      (await shoot.get("-n", "kube-system", "daemonset", "kube-proxy")).spec.template.spec.containers[0].image.split(
        ":v",
      )[1];

    before(async () => {
      stack = await TestStack.create("back");
      for (const version of [OLD, NEW]) await loadVersion(version, "kubeProxy", "konnectivityAgent", "kubectl");
      await deploy({ version: OLD });
      shoot = await stack.shoot("web");
      await addWorker(stack, "web", node, "--version", OLD);
      await addonsReady(shoot);
      writer = startWriter(shoot.kubeconfig);
    });

    after(async () => {
      await writer?.stop();
      await sandbox("worker", "remove", node);
      await stack.remove();
      // Frees the cores, also where the stack is kept.
      await seed.text("delete", "namespace", stack.namespace("web"), "--wait=false", "--ignore-not-found");
    });

    it("goes up under emulation, and back", async () => {
      assert.match(await deploy({ version: NEW, emulatedVersion: old }), REHEARSED);
      assert.deepEqual([await serving(shoot), await proxy()], [`${next} as ${old}`, OLD]);
      assert.match((await stack.seedbed("status")).output, new RegExp(`version +${NEW}, acting as ${old}`));
      assert.doesNotMatch(await deploy({ version: OLD }), REHEARSED);
      assert.equal(await serving(shoot), `${old} as ${old}`);
    });

    it("goes up in full, and back with the API servers last", async () => {
      await deploy({ version: NEW });
      await succeeds(stack.seedbed("status"));
      assert.deepEqual([await serving(shoot), await proxy()], [`${next} as ${next}`, NEW]);
      assert.match(await deploy({ version: OLD }), REHEARSED);
      assert.deepEqual([await serving(shoot), await proxy()], [`${old} as ${old}`, OLD]);
      const times = async (role, of) =>
        (await seed.get("-n", stack.namespace("web"), "pods", "-l", `role=${role}`)).items
          .filter(({ metadata }) => !metadata.deletionTimestamp)
          .map(of)
          .sort();
      const made = ({ metadata }) => metadata.creationTimestamp;
      assert.ok((await times("controller-manager", made)).at(-1) < (await times("apiserver", made))[0]);
    });

    it("goes up again, with no acknowledged write lost and no read failed", async () => {
      await deploy({ version: NEW });
      await addonsReady(shoot);
      await tunnelWorks(shoot, node);
      console.log(`      ${await writer.verify()}`);
      assert.deepEqual(writer.counts.failedReads, []);
    });
  });
}

describe("what would break an upgrade or a rollback", () => {
  const [OLD, NEW] = ["1.33.4", "1.34.3"];
  let bucket, stack, shoot, before33;
  const trying = ({ restore = undefined, ...config }) => {
    const etcd = { backup: { schedule: NEVER, s3: bucket.s3, recipients: [], continuous: false }, restore };
    return stack.configure({
      shoots: { web: { addons: { networkPlugin: "none" }, etcd, ...config } },
      credentials: { web: bucket.credentials },
    });
  };
  const pods = () =>
    seed.text(
      "-n",
      stack.namespace("web"),
      "get",
      "pods",
      "-l",
      "app=kubernetes",
      "-o",
      "name",
      "--field-selector=status.phase=Running",
    );
  /** The output of a command that fails, and after which the control plane is as it was. */
  async function refusal(running) {
    const generations = () =>
      seed.text("-n", stack.namespace("web"), "get", "deployments", "-o", "jsonpath={..generation}");
    const [before, { code, output }] = [await generations(), await running()];
    assert.notEqual(code, 0, output);
    assert.equal(await generations(), before);
    return output;
  }

  before(async () => {
    [bucket, stack] = await Promise.all([startBucket(seedNode.address), TestStack.create("plants")]);
    await loadVersion(OLD).then(() => sandbox("images", "rclone", "node"));
    await trying({ version: OLD }).up();
    shoot = await stack.shoot("web");
  });

  after(async () => {
    await bucket?.stop();
    await stack?.remove();
  });

  it("names a budget that allows no eviction and a removed API in a Helm release, in the preview and in status", async () => {
    const manifest =
      "---\napiVersion: admissionregistration.k8s.io/v1beta1\nkind: ValidatingAdmissionPolicy\nmetadata: {name: a}\n";
    const release = gzipSync(JSON.stringify({ name: "rules", namespace: "default", manifest })).toString("base64");
    const labels = { owner: "helm", status: "deployed" };
    await shoot.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "sh.helm.release.v1.rules.v1", labels },
      stringData: { release },
    });
    await shoot.text("create", "pdb", "db", "--selector=app=db", "--max-unavailable=0");
    const named =
      /pdb\/default\/db: allows no eviction[^]*helm\/default\/rules: has admissionregistration.k8s.io\/v1beta1 ValidatingAdmissionPolicy/;
    assert.match(await refusal(() => trying({ version: NEW }).attempt("preview")), named);
    assert.match((await stack.seedbed("status")).output, new RegExp(`before 1.34 +${named.source}`));
    await shoot.text("delete", "secret", "sh.helm.release.v1.rules.v1");
  });

  const upgrade = { accept: ["pdb/default/db"] };

  it("names a dropped feature gate, offline or in the binary's own words", async () => {
    const gate = "PodDisruptionConditions";
    const checked = await refusal(() =>
      trying({ version: NEW, upgrade, kubeScheduler: { featureGates: { [gate]: true } } }).attempt("preview"),
    );
    assert.match(checked, /featureGates.PodDisruptionConditions: Kubernetes 1.34.3 has no such feature gate/);
    const unchecked = { extraArgs: { "feature-gates": `${gate}=true` } };
    const output = await refusal(() =>
      trying({ version: NEW, upgrade, kubeScheduler: unchecked, kubeControllerManager: unchecked }).seedbed(
        "rehearse",
        "web",
      ),
    );
    console.log(output);
    for (const program of ["scheduler", "controller-manager"])
      assert.match(output, new RegExp(`kube-${program} does not start: .*unrecognized feature gate: ${gate}`));
  });

  it("stops a run at CEL that does not compile", async () => {
    const issuer = { url: "https://127.0.0.1:1", audiences: ["web"] };
    const jwt = [
      {
        issuer,
        claimMappings: { username: { claim: "sub", prefix: "a:" } },
        userValidationRules: [{ expression: "user.groups + 1 == 2" }],
      },
    ];
    const output = await refusal(() =>
      trying({ version: NEW, upgrade, kubeAPIServer: { authentication: { jwt } } }).attempt("up"),
    );
    assert.match(output, /the rehearsal of 1.34.3 has failed[^]*kube-apiserver does not start: .*compilation failed/);
  });

  it("names an object of a new kind before going back, and hides it once it is accepted", async () => {
    await shoot.text("create", "configmap", "early");
    before33 = (await backup(stack, "now")).name;
    await trying({ version: NEW, upgrade }).up();
    await shoot.apply({ apiVersion: "resource.k8s.io/v1", kind: "DeviceClass", metadata: { name: "gpu" }, spec: {} });
    const output = await refusal(() => trying({ version: OLD, upgrade: { rehearse: false } }).attempt("up"));
    assert.match(output, /kind\/deviceclasses.resource.k8s.io: 1.33 does not serve this kind, so it hides gpu/);
    await trying({ version: OLD, upgrade: { accept: ["kind/deviceclasses.resource.k8s.io"] } }).up();
    assert.equal(await serving(shoot), "1.33 as 1.33");
    assert.match(
      await refusal(() => trying({ version: "1.32.3" }).attempt("preview")),
      /is a downgrade from 1.33.4.*only once/,
    );
  });

  it("shows that object again after the next upgrade, and restores a backup with the version that made it", async () => {
    await trying({ version: NEW, upgrade: { ...upgrade, rehearse: false } }).up();
    await shoot.get("deviceclass", "gpu");
    await shoot.text("create", "configmap", "late");
    const newer = { id: "newer", snapshot: (await backup(stack, "now")).name };
    assert.match(
      await refusal(() => trying({ version: OLD, restore: newer }).attempt("up")),
      /was made by Kubernetes 1.34, which 1.33 may not/,
    );
    const { data } = await seed.get("-n", stack.namespace("web"), "configmap", "etcd-backup");
    assert.equal(JSON.parse(data["settings.json"]).minor, 34);
    await trying({ version: OLD, restore: { id: "older", snapshot: before33 } }).attempt("up");
    await succeeds(stack.attempt("up", "--refresh"));
    assert.equal(await serving(shoot), "1.33 as 1.33");
    assert.equal(
      await shoot.text("get", "configmap", "early", "late", "--ignore-not-found", "-o", "name"),
      "configmap/early\n",
    );
    assert.match(await pods(), /kube-scheduler/);
    await succeeds(stack.attempt("preview", "--expect-no-changes"));
  });
});
