import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../../sandbox/layout";
import { IS_LONG, long } from "../support/long";
import { eventually, run, seed, succeeds, TestStack } from "../support/stack";

const SECRET = "kept-across-restarts-4f1c";
const KEY_MARKERS = [
  "PRIVATE KEY",
  ...["", "x", "xx"].map((shift) => Buffer.from(`${shift}-BEGIN EC PRIVATE KEY-`).toString("base64").slice(4, -4)),
];

describe("a shoot on the sandbox", () => {
  const web = { deletionProtection: true, addons: { networkPlugin: "none" } };
  const system = {
    reserveExcessCapacity: {
      replicas: 1,
      configs: [{ resources: { cpu: "10m" }, nodeSelector: { "no-such": "node" } }],
    },
  };
  const outputs = [];
  let stack, shoot, namespace;

  const configure = (changes = {}, seedChanges = {}) =>
    stack.configure({ seed: { system, ...seedChanges }, shoots: { web: { ...web, ...changes } } });
  const attempt = async (...args) => {
    const result = await stack.attempt(...args);
    outputs.push(result.output);
    return result;
  };
  const up = (...args) => succeeds(attempt("up", ...args));
  const pods = async () =>
    Object.fromEntries(
      (await seed.get("pods", "-n", namespace)).items
        .filter((pod) => !pod.metadata.deletionTimestamp && pod.metadata.ownerReferences[0].kind !== "Job")
        .map((pod) => [
          pod.metadata.labels.role,
          `${pod.metadata.uid} ${pod.status.containerStatuses.map(({ restartCount }) => restartCount)}`,
        ]),
    );

  before(async () => {
    stack = await TestStack.create("core");
    namespace = stack.namespace("web");
    configure();
  });

  it("can be previewed from nothing, which leaves the seed untouched", async () => {
    const { output } = await succeeds(attempt("preview", "--diff"));
    assert.match(output, /--etcd-servers=/);
    assert.doesNotMatch(await seed.text("get", "namespaces,clusterroles"), new RegExp(stack.name));
  });

  it("comes up from nothing, with a controller manager that leads", async () => {
    await up("--diff");
    shoot = await stack.shoot("web");
    const lease = await shoot.get("lease", "-n", "kube-system", "kube-controller-manager");
    const [pod] = (await seed.get("pods", "-n", namespace, "-l", "role=controller-manager")).items;
    assert.ok(lease.spec.holderIdentity.startsWith(pod.metadata.name));
  });

  it("applies under one fixed field manager, so that a later run owns what a killed one has set", async () => {
    const { metadata } = await seed.get("service", "kube-apiserver", "-n", namespace, "--show-managed-fields");
    const appliers = metadata.managedFields.filter(({ operation }) => operation === "Apply");
    assert.deepEqual(
      appliers.map(({ manager }) => manager),
      ["seedbed"],
    );
  });

  long.it("keeps its seed's system objects from a second stack, whose refused run writes nothing", async () => {
    const second = await TestStack.create("second");
    const versions = () => seed.text("get", "priorityclasses", "-o", "yaml");
    const before = await versions();
    const owning = await second.configure({ seed: { system } }).attempt("up");
    assert.match(owning.output, new RegExp(`error: .*seed.system.enabled: stack .*${stack.name}.* also owns`, "s"));
    const intruding = await second
      .configure({ shoots: { fine: { workerless: true }, web: { namespace } } })
      .attempt("up");
    assert.match(intruding.output, /shoots\.web\.namespace: \S+ already exists on the seed/);
    assert.equal(await versions(), before);
    assert.doesNotMatch(await seed.text("get", "namespaces,clusterroles"), new RegExp(second.name));
    await second.remove();
  });

  it("gives a Deployment its Pods", async () => {
    await shoot.text("create", "deployment", "hello", "--image=example", "--replicas=2");
    await eventually(async () => (await shoot.get("pods", "-l", "app=hello")).items.length === 2);
  });

  it("finishes deleting a namespace, though no node runs metrics-server", async () => {
    await shoot.text("create", "namespace", "brief");
    await shoot.text("delete", "namespace", "brief", "--timeout=60s");
    assert.doesNotMatch(await shoot.text("get", "namespaces"), /brief/);
  });

  it("authenticates a service account's token, and nobody without a credential", async () => {
    const token = await shoot.token();
    const { endpoint } = (await stack.outputs()).shoots.web;
    const as = (credential, ...args) =>
      run("kubectl", [
        "--kubeconfig=/dev/null",
        `--server=${endpoint}`,
        "--insecure-skip-tls-verify",
        `--token=${credential}`,
        ...args,
      ]);
    assert.match((await succeeds(as(token, "auth", "whoami"))).stdout, /system:serviceaccount:default:default/);
    assert.match((await as(`${token}x`, "get", "--raw", "/version")).output, /Unauthorized|logged in/);
  });

  it("created exactly the objects that `seedbed render` lists", async () => {
    const identify = ({ kind, metadata }) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;
    const rendered = JSON.parse(
      (await succeeds(run("node", ["bin/seedbed.js", "render", stack.file, "--json"]))).stdout,
    );
    const { resources } = await stack.state();
    const created = (provider) =>
      [
        ...new Set(
          resources
            .filter(
              (resource) => resource.type.startsWith("kubernetes:") && resource.provider?.includes(`::${provider}::`),
            )
            .map(({ inputs }) => identify(inputs)),
        ),
      ].sort();
    // The lock follows from the state, which `render` does not have.
    const lock = `Deployment ${namespace}/destroy-lock`;
    assert.deepEqual(created("seed/seed"), [...rendered.seed.map(identify), lock].sort());
    assert.deepEqual(created("web/shoot"), rendered.shoots.web.map(identify).sort());
  });

  it("changes and restarts nothing on a second run", async () => {
    const before = await pods();
    await up("--expect-no-changes");
    assert.deepEqual(await pods(), before);
  });

  it("is left alone by `seedbed reconcile`, until there is drift to repair", async () => {
    const reconcile = async (...flags) => {
      const { code, stdout, output } = await stack.seedbed("reconcile", "--json", ...flags);
      outputs.push(output);
      return [code, JSON.parse(stdout).stacks[stack.name].result];
    };
    if (IS_LONG) assert.deepEqual(await reconcile("--dry-run"), [0, "unchanged"], outputs.at(-1));
    await seed.text("-n", namespace, "delete", "deployment", "kube-scheduler");
    assert.deepEqual(await reconcile(), [0, "updated"], outputs.at(-1));
    assert.match((await stack.seedbed("status")).output, /reconciled +20[^]*kube-scheduler +1\/1 ready/);
  });

  long.it("loses nothing in a run that targets it while a new shoot beside it is left out", async () => {
    const urns = async () =>
      (await stack.state()).resources
        .filter(({ custom }) => custom)
        .map(({ urn }) => urn)
        .sort();
    const before = await urns();
    stack.configure({ seed: { system }, shoots: { web, other: { workerless: true } } });
    const { output } = await attempt("up", "--target=**::web", "--target=**::web/**");
    configure();
    assert.match(output, /other\/shoot.* not specified in --target/);
    assert.doesNotMatch(output, /unhandled exception/);
    assert.deepEqual(await urns(), before);
  });

  it("keeps a Secret, encrypted, when etcd and the API server are killed", async () => {
    await shoot.text("create", "secret", "generic", "kept", `--from-literal=value=${SECRET}`);
    await seed.text("delete", "pods", "-n", namespace, "-l", "role in (main, apiserver)", "--grace-period=1");
    const secret = await eventually(() => shoot.get("secret", "kept", "--request-timeout=3s"), 120);
    assert.equal(Buffer.from(secret.data.value, "base64").toString(), SECRET);

    const volume = join(paths.volumes, (await seed.get("pvc", "-n", namespace, "data-etcd-0")).spec.volumeName);
    const files = readdirSync(volume, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const stored = Buffer.concat(files.map((entry) => readFileSync(join(entry.parentPath, entry.name))));
    assert.ok(stored.includes("/registry/secrets/default/kept") && stored.includes("k8s:enc:secretbox:v1:key1:"));
    assert.ok(!stored.includes(SECRET), "the Secret is in clear on etcd's disk");
  });

  long.it("fails on a component that cannot start, naming it, its error and its log", async () => {
    configure({ kubeControllerManager: { extraArgs: { "no-such-flag": "1" } } });
    const { code, output } = await attempt("up");
    assert.notEqual(code, 0);
    assert.match(output, /kube-controller-manager in \S+ is not ready/);
    assert.match(output, /unknown flag: --no-such-flag/);
    assert.match(output, new RegExp(`kubectl --namespace ${namespace} logs kube-controller-manager-`));
    assert.doesNotMatch(output, /\n\s+at .*:\d+/);
  });

  long.it("recovers with fixed config, rolling only the controller manager", async () => {
    const before = await pods();
    configure({ kubeControllerManager: { horizontalPodAutoscaler: { syncPeriod: "45s" } } });
    await up();
    const after = await pods();
    assert.deepEqual(
      Object.keys(after).filter((role) => after[role] !== before[role]),
      ["controller-manager"],
    );
    const [pod] = (await seed.get("pods", "-n", namespace, "-l", "role=controller-manager")).items;
    assert.ok(pod.spec.containers[0].command.includes("--horizontal-pod-autoscaler-sync-period=45s"));
  });

  it("refuses changes that would destroy data, all at once, and applies nothing else of that run", async () => {
    const manifests = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "harmless", namespace: "default" } }];
    configure({ version: "1.33.4", networks: { services: "100.72.0.0/13" }, addons: { ...web.addons, manifests } });
    const { code, output } = await attempt("up");
    assert.doesNotMatch(await shoot.text("get", "configmaps"), /harmless/);
    assert.notEqual(code, 0);
    assert.match(output, /shoots\.web\.version: 1\.33\.4 is a downgrade/);
    assert.match(output, /shoots\.web\.networks\.services: cannot change/);
    assert.match(await shoot.text("version"), /Server Version: v1\.34/);
  });

  long.it("refuses a kubeconfig that leads to another cluster", async () => {
    const other = join(stack.folder, "other.kubeconfig");
    writeFileSync(other, readFileSync(shoot.kubeconfig));
    configure({}, { kubeconfig: other });
    const { code, output } = await attempt("up");
    assert.notEqual(code, 0);
    assert.match(output, /seed\.kubeconfig: leads to cluster/);
    assert.doesNotMatch(await shoot.text("get", "namespaces,priorityclasses"), /shoot--|gardener-system/);
  });

  it("has no private key in its state or output, in clear or in base64", async () => {
    const files = readdirSync(paths.pulumiBackend, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const own = files.map((entry) => join(entry.parentPath, entry.name)).filter((file) => file.includes(stack.name));
    assert.ok(own.length > 0 && outputs.length > 0);
    const kubeconfig = readFileSync(shoot.kubeconfig, "utf8");
    assert.ok(
      KEY_MARKERS.some((marker) => kubeconfig.includes(marker)),
      "the markers would not find a key",
    );
    const doubled = ["", "x", "xx"].map((shift) =>
      Buffer.from(`${shift} client-key-data: `).toString("base64").slice(4, -4),
    );
    for (const text of [
      ...outputs,
      JSON.stringify(await stack.state()),
      ...own.map((file) => readFileSync(file, "utf8")),
    ]) {
      assert.deepEqual(
        [...KEY_MARKERS, ...doubled, "secretbox"].filter((marker) => text.includes(marker)),
        [],
      );
    }
  });

  it("refuses to be destroyed while it is protected", async () => {
    const urns = async () =>
      (await stack.state()).resources
        .filter(({ custom }) => custom)
        .map(({ urn }) => urn)
        .sort();
    const before = await urns();
    const { code, output } = await attempt("destroy");
    assert.notEqual(code, 0);
    assert.match(output, /deletes the shoot and its data.*deletionProtection: false/);
    assert.deepEqual(await urns(), before);
    await shoot.get("clusterrolebinding", "seedbed:admins");
  });

  it("leaves nothing on the seed once it is unprotected and destroyed", async () => {
    configure({ deletionProtection: false });
    await up();
    await stack.destroy();
    const left = () => seed.text("get", "namespaces,persistentvolumes,clusterroles,priorityclasses", "-o", "wide");
    await eventually(async () => assert.doesNotMatch(await left(), new RegExp(stack.name)));
    // The seed's shared objects stay for as long as another stack, such as `dev`, has a shoot there.
    if (/seedbed:seed-system:|shoot--/.test(await left())) return;
    await eventually(async () => assert.doesNotMatch(await left(), /gardener-|seedbed:|namespace\/garden/));
  });
});
