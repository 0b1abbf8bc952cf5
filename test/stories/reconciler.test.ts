import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { registry, seedNode } from "../../sandbox/layout";
import { seed as seedMachine } from "../../sandbox/machine/machine";
import { startBucket } from "../support/bucket";
import { writeFiles } from "../support/files";
import { deployReconciler, loadRunnerImage, serveRepository } from "../support/runner";
import { eventually, kubectl, ROOT, run, seed, succeeds } from "../support/stack";
import { startWriter } from "../support/writer";

const HOME = "fleet-home";
const LOGIN = { username: "runner", password: "pa$$ 'word' $(x)" };
const MINUTES = 60;

describe("a fleet that a Reconciler runs, with nobody typing", function () {
  this.timeout(20 * MINUTES * 1000);
  const folder = writeFiles({
    "Pulumi.yaml": readFileSync(join(ROOT, "examples/fleet/Pulumi.yaml"), "utf8"),
    "index.js": readFileSync(join(ROOT, "examples/fleet/index.js"), "utf8"),
    "package.json": '{"dependencies": {"seedbed": "file:vendor"}}',
    ".gitignore": "node_modules\n",
    "vendor/package.json": '{"name": "seedbed", "version": "0.0.0"}',
    "vendor/index.js": "module.exports = require(process.env.CHECKOUT);",
    "vendor/bin/seedbed.js": 'require(process.env.CHECKOUT + "/bin/seedbed.js");',
  });
  let env, bucket, removeReconciler, writer, firstExpiry;
  const here = (command, ...args) => run(command, args, { cwd: folder, env });
  const status = async () =>
    JSON.parse((await here("node", join(ROOT, "bin/seedbed.js"), "status", "--all", "--json")).stdout).stacks;

  const git = (...args) => succeeds(here("git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args));
  function configure(stack, config) {
    const file = join(folder, `Pulumi.${stack}.yaml`);
    const { encryptionsalt } = parse(readFileSync(file, "utf8"));
    writeFileSync(file, stringify({ encryptionsalt, config: { extends: ["base.yaml"], ...config } }));
  }
  async function commit(web) {
    configure("second", { reconcile: { wave: 2 }, shoots: { web } });
    await git("add", "--all");
    await git("commit", "--message=change");
    return (await git("rev-parse", "HEAD")).stdout.trim();
  }

  const runners = async () => (await seed.get("-n", HOME, "pods")).items;
  const logOf = async ({ metadata }) =>
    (await seed.attempt(["-n", HOME, "logs", metadata.name, "--all-containers"])).output;
  /** Waits for a pod in this phase whose log matches, and fails with the logs of all. */
  const pass = (phase, pattern) =>
    eventually(async () => {
      const pods = await runners();
      const logs = await Promise.all(pods.map(logOf));
      const pod = pods.find(({ status }, index) => status.phase === phase && pattern.test(logs[index]));
      assert.ok(pod, `no ${phase} pass has ${pattern}:\n${logs.join("\n-----\n")}`);
      return pod;
    }, 8 * MINUTES);
  const inSecond = (...args) => seed.get("-n", "shoot--second--web", ...args);
  const servedExpiry = async () => {
    const { data } = await seed.get("-n", "shoot--first--web", "secret", "etcd");
    return new X509Certificate(Buffer.from(data["server.crt"], "base64")).validTo;
  };

  before(async () => {
    bucket = await startBucket(seedNode.address);
    const secrets = {
      PULUMI_BACKEND_URL: `s3://etcd/state?endpoint=${bucket.s3.endpoint}&s3ForcePathStyle=true&region=us-east-1`,
      PULUMI_CONFIG_PASSPHRASE: process.env.PULUMI_CONFIG_PASSPHRASE,
      AWS_ACCESS_KEY_ID: bucket.credentials.s3AccessKeyID,
      AWS_SECRET_ACCESS_KEY: bucket.credentials.s3SecretAccessKey,
    };
    const variables = (checkout, authority) => ({
      ...{ CHECKOUT: checkout, NODE_PATH: `${checkout}/node_modules`, AWS_CA_BUNDLE: authority },
      ...{ AWS_EC2_METADATA_DISABLED: "true", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true" },
      ...{ PULUMI_K8S_ENABLE_PATCH_FORCE: "true", npm_config_offline: "true", npm_config_update_notifier: "false" },
    });
    env = { ...process.env, ...secrets, ...variables(ROOT, bucket.env.RCLONE_CA_CERT), KUBECONFIG: seed.kubeconfig };

    const context = (await seed.text("config", "current-context")).trim();
    const system = { enabled: false, reserveExcessCapacity: { enabled: false } };
    const shootDefaults = { version: "1.34.3", workerless: true, deletionProtection: false };
    writeFiles({ "base.yaml": { seed: { context, imageRegistry: registry, system }, shootDefaults } }, folder);
    await succeeds(here("npm", "install"));
    await git("init", "--initial-branch=main");
    for (const stack of ["seed", "first", "second"])
      await succeeds(here("pulumi", "stack", "init", stack, "--no-select"));
    configure("seed", { seed: { system: { enabled: true } } });
    const renewing = { highAvailability: "node", certificates: { validity: "12m" } };
    configure("first", { reconcile: { wave: 1 }, shoots: { web: renewing } });
    await commit({});

    const secret = (name, stringData) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace: HOME },
      stringData,
    });
    await seed.apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name: HOME } },
      secret("pulumi", secrets),
      secret("git", LOGIN),
      secret("seeds", { kubeconfig: await seed.text("config", "view", "--raw", "--flatten") }),
    );
    removeReconciler = await deployReconciler("fleet", {
      namespace: HOME,
      schedule: "* * * * *",
      repository: { url: await serveRepository(folder, LOGIN), branch: "main" },
      secrets: { environment: "pulumi", kubeconfig: "seeds", git: "git" },
      image: await loadRunnerImage({ "/bucket.pem": bucket.s3.caBundle }),
      env: variables("/checkout", "/bucket.pem"),
    });
  });

  after(async () => {
    await writer?.stop();
    await seed.attempt(["delete", "namespace", HOME, "--wait=false"]);
    await removeReconciler?.();
    for (const stack of ["second", "first", "seed"]) {
      await here("pulumi", "cancel", "--yes", "--stack", stack);
      await here("pulumi", "destroy", "--yes", "--skip-preview", "--stack", stack);
    }
    await bucket?.stop();
  });

  it("comes up from its repository, the seed's stack first", async () => {
    await pass("Succeeded", /seed +seeds +updated[^]*first +1 +updated[^]*second +2 +updated/);
    firstExpiry = Date.parse(await servedExpiry());
    // A token, since the administrator's own certificate will expire.
    const { stdout } = await succeeds(
      here("pulumi", "stack", "output", "kubeconfigs", "--json", "--show-secrets", "-s", "first"),
    );
    const file = join(writeFiles({ kubeconfig: JSON.parse(stdout).web }), "kubeconfig");
    const shoot = kubectl(file);
    await shoot.text(
      "create",
      "clusterrolebinding",
      "writer",
      "--clusterrole=edit",
      "--serviceaccount=default:default",
    );
    const kubeconfig = parse(readFileSync(file, "utf8"));
    kubeconfig.users[0].user = { token: await shoot.token() };
    writeFileSync(file, stringify(kubeconfig));
    writer = startWriter(file);
  });

  it("gets a deleted Deployment back", async () => {
    await seed.text("-n", "shoot--second--web", "delete", "deployment", "kube-controller-manager");
    await eventually(
      async () => (await inSecond("deployment", "kube-controller-manager")).status.readyReplicas === 1,
      8 * MINUTES,
    );
  });

  it("applies no part of a commit that breaks a policy", async () => {
    const revision = await commit({ labels: { team: "a" }, kubeAPIServer: { extraArgs: { profiling: true } } });
    const pod = await pass("Failed", new RegExp(`${revision}[^]*second: policy no-profiling`));
    assert.equal(pod.status.containerStatuses[0].state.terminated.exitCode, 1);
    assert.equal((await seed.get("namespace", "shoot--second--web")).metadata.labels.team, undefined);
  });

  it("finishes the run of a runner that is killed", async () => {
    await commit({ labels: { team: "a" } });
    await eventually(async () => (await inSecond("statefulset", "etcd")).metadata.labels.team === "a", 8 * MINUTES);
    const { metadata, status: running } = (await runners()).find(({ status }) => status.phase === "Running");
    const id = running.containerStatuses[0].containerID.replace(/.*\//, "");
    await seedMachine.run(["ctr", "--namespace=k8s.io", "tasks", "kill", "--all", "--signal=KILL", id]);
    await pass("Succeeded", new RegExp(`clearing the lock of process \\d+ on ${metadata.name}[^]*second +2 +updated`));
    assert.equal((await inSecond("deployment", "kube-controller-manager")).metadata.labels.team, "a");
  });

  it("has a shoot sleep and wake on schedule", async () => {
    const timeZone = "Asia/Kathmandu";
    const clock = new Intl.DateTimeFormat("en-GB", { timeZone, timeStyle: "short" });
    const cron = (time) => `${clock.format(time).split(":").reverse().map(Number).join(" ")} * * *`;
    const [sleep, wake] = [1, 5].map((minutes) => (Math.floor(Date.now() / 60_000) + minutes) * 60_000);
    await commit({
      labels: { team: "a" },
      hibernation: { schedules: [{ sleep: cron(sleep), wake: cron(wake), timeZone }] },
    });
    const reaches = (replicas) =>
      eventually(async () => (await inSecond("statefulset", "etcd")).spec.replicas === replicas, 10 * MINUTES);
    await reaches(0);
    assert.ok(Date.now() >= sleep);
    await reaches(1);
    assert.ok(Date.now() >= wake);
    await pass("Succeeded", /second: - starts etcd/);
    const { state, nextChange, reconciled } = (await status()).second.shoots.web;
    assert.deepEqual(
      [state, nextChange],
      ["healthy", { hibernated: true, at: new Date(sleep + 86_400_000).toISOString() }],
    );
    assert.ok(Date.parse(reconciled.lastSuccess) > wake);
  });

  it("has renewed short-lived certificates twice, under a client that never failed", async () => {
    // Renewals are six minutes apart.
    await eventually(async () => Date.parse(await servedExpiry()) - firstExpiry > 9 * 60_000, 15 * MINUTES);
    await eventually(async () => (await status()).first.shoots.web.state === "healthy", 5 * MINUTES);
    const { items } = await seed.get("-n", "shoot--first--web", "controllerrevisions");
    assert.ok(items.length >= 3, "etcd has run with three certificates");
    console.log(`      ${await writer.verify()}`);
    assert.deepEqual([writer.counts.failedReads, writer.counts.failedWrites], [[], 0]);
  });
});
