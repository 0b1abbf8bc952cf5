import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { long } from "../support/long";
import { eventually, run, seed, succeeds, TestStack } from "../support/stack";
import { limit, restrictedNamespace, setDefaultClass } from "../support/strict-seed";

const LOAD_BALANCER_TYPE = "service.beta.kubernetes.io/aws-load-balancer-type";

describe("a seed that is as strict as real ones, used with the docs' role alone", () => {
  let stack, namespace, kubeconfig, home;
  const configure = (shoot = {}, seedChanges = {}) =>
    stack.configure({
      seed: {
        kubeconfig,
        namespace: home,
        rolloutTimeout: "2m",
        system: { reserveExcessCapacity: { replicas: 1, configs: [{ resources: { cpu: "10m" } }] } },
        ...seedChanges,
      },
      shoots: { web: { workerless: true, deletionProtection: true, ...shoot } },
    });
  const working = { etcd: { storageClass: "local" }, endpoint: { annotations: { [LOAD_BALANCER_TYPE]: "external" } } };
  const preflight = () => run("node", ["bin/seedbed.js", "preflight", stack.file, "--json"]);
  const refused = async (...args) => {
    const { code, output } = await stack.attempt("up", ...args);
    assert.notEqual(code, 0, output);
    assert.doesNotMatch(output, /\n\s+at .*:\d+/);
    return output;
  };
  const uidOf = async (...object) => (await seed.get(...object, "-n", namespace)).metadata.uid;

  before(async () => {
    stack = await TestStack.create("strict");
    [namespace, home, kubeconfig] = [stack.namespace("web"), stack.name, join(stack.folder, "limited.kubeconfig")];
    const limited = parse(readFileSync(seed.kubeconfig, "utf8"));
    limited.users[0].user.as = stack.name;
    writeFileSync(kubeconfig, stringify(limited), { mode: 0o600 });
    await setDefaultClass(false);
    await restrictedNamespace(home);
    await seed.apply({
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: "no-driver" },
      provisioner: "example.com/none",
    });
  });

  after(async () => {
    await setDefaultClass(true);
    await seed.text(
      "delete",
      "--ignore-not-found",
      "storageclass/no-driver",
      `clusterrolebinding/${home}`,
      "clusterrole/seedbed-deployer",
      `namespace/${home}`,
    );
  });

  it("names missing permissions, and warns of what the caller may not read", async () => {
    configure();
    const { code, stdout } = await preflight();
    assert.equal(code, 3);
    const { findings } = JSON.parse(stdout);
    assert.ok(
      findings.some(({ message, warning }) => !warning && message.includes(`in namespace ${namespace}: secrets (get,`)),
      stdout,
    );
    assert.ok(
      findings.some(({ message, warning }) => warning && /not checked.*storage classes/.test(message)),
      stdout,
    );
  });

  it("gives all findings at once, in the command and in `up`, which writes nothing", async () => {
    const role = parse(/^apiVersion: rbac[^]*?(?=^```)/m.exec(readFileSync("docs/seeds.md", "utf8"))[0]);
    await seed.apply(role);
    await seed.text(
      "create",
      "clusterrolebinding",
      home,
      `--clusterrole=${role.metadata.name}`,
      `--user=${stack.name}`,
    );
    configure({ placement: { nodeSelector: { pool: "none" } } }, { verticalPodAutoscaler: true });
    const { findings } = JSON.parse((await preflight()).stdout);
    assert.deepEqual(
      findings.map(({ path }) => path),
      ["shoots.web.etcd.storageClass", "shoots.web.placement", "seed.verticalPodAutoscaler"],
    );
    const output = await refused();
    for (const { path, message } of findings) assert.ok(output.includes(`${path}: ${message}`), output);
    assert.doesNotMatch(await seed.text("get", "namespaces,clusterroles"), new RegExp(`(shoot--|:)${stack.name}`));
  });

  long.it("gives up on a volume that never comes after seed.rolloutTimeout", async () => {
    configure({ etcd: { storageClass: "no-driver" } }, { rolloutTimeout: "3s" });
    assert.match(
      await refused(),
      /etcd in \S+ is not ready: .*PersistentVolumeClaim.*seed\.rolloutTimeout[^]*Likely cause: .*etcd\.storageClass/,
    );
  });

  long.it(
    "then takes another class and another kind of load balancer, and names a quota that refuses etcd",
    async () => {
      const before = await uidOf("service", "kube-apiserver");
      const lift = await limit(namespace, "ResourceQuota", { hard: { "limits.memory": "10Gi" } });
      configure(working);
      assert.match(
        await refused(),
        /etcd in \S+ is not ready: the seed refuses its pods: failed quota: strict[^]*Likely cause: a ResourceQuota/,
      );
      await lift();
      assert.notEqual(await uidOf("service", "kube-apiserver"), before);
      const [claim, etcd] = (await seed.get("-n", namespace, "pvc/data-etcd-0", "statefulset/etcd")).items;
      assert.deepEqual(
        [claim.spec.storageClassName, etcd.spec.volumeClaimTemplates[0].spec.storageClassName],
        ["local", "local"],
      );
    },
  );

  long.it("names a LimitRange that refuses the API server", async () => {
    await eventually(() => seed.get("pod", "-n", namespace, "etcd-0"));
    const lift = await limit(namespace, "LimitRange", { limits: [{ type: "Container", max: { memory: "100Mi" } }] });
    assert.match(
      await refused(),
      /kube-apiserver in \S+ is not ready: the seed refuses its pods[^]*Likely cause: a LimitRange/,
    );
    await lift();
  });

  it("comes up, with its volume protected and its reserve under restricted Pod Security", async () => {
    await configure(working).up();
    assert.equal((await seed.get("deployment", "-n", home, "reserve-excess-capacity-0")).status.readyReplicas, 1);
    assert.equal((await stack.state()).resources.find(({ urn }) => urn.endsWith("::web/data-etcd-0")).protect, true);
    assert.deepEqual(JSON.parse((await succeeds(preflight())).stdout), { ok: true, findings: [] });
  });

  long.it("keeps the class and the load balancer from then on", async () => {
    configure({ ...working, etcd: { storageClass: "no-driver" } });
    assert.match(await refused(), /shoots\.web\.etcd\.storageClass: cannot change from local/);
    configure({ ...working, endpoint: { annotations: { [LOAD_BALANCER_TYPE]: "nlb-ip" } } });
    assert.match((await preflight()).stdout, /aws-load-balancer-type cannot change on a live Service/);
  });

  it("grows the volume without replacing etcd, and drops its network policies on request", async () => {
    const before = await uidOf("pod", "etcd-0");
    const grown = { ...working, deletionProtection: false, etcd: { storageClass: "local", storage: "30Gi" } };
    await configure(grown, { networkPolicies: false }).up();
    assert.equal(await uidOf("pod", "etcd-0"), before);
    assert.deepEqual((await seed.get("networkpolicies", "-n", namespace)).items, []);
  });

  it("is destroyed with that role too, and leaves no disk", async () => {
    await stack.destroy();
    await eventually(async () => assert.doesNotMatch(await seed.text("get", "pv"), new RegExp(namespace)));
  });
});
