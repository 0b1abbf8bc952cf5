import * as pulumi from "@pulumi/pulumi";
import assert from "node:assert/strict";
import { buildStack } from "../../components";
import { containerOf, named, one, renderProgram } from "../support/render";

const POOL = { minimum: 2, maximum: 4, machine: { serverType: "cx33" } };
const WEB = {
  version: "1.34.3",
  cloud: { provider: "hetzner", network: "web" },
  workers: { default: POOL },
  addons: { networkPlugin: "none" },
};

/** Renders a shoot, and keeps what the engine is told of each resource's place in the graph. */
async function render(shoot = {}, seed = {}) {
  const requests = [];
  const rendered = await renderProgram(() => {
    const monitor: any = pulumi.runtime.getMonitor();
    const register = monitor.registerResource.bind(monitor);
    monitor.registerResource = (request, done) =>
      register(request, (error, reply) => {
        requests.push({ urn: reply.getUrn(), ...request.toObject() });
        done(error, reply);
      });
    buildStack({ seed, shoots: { web: { ...WEB, ...shoot } }, credentials: { web: { token: "t".repeat(64) } } });
  });
  const byURN = new Map(requests.map((request) => [request.urn, request]));
  const inherited = (request) => request?.deletedwith || (request?.parent ? inherited(byURN.get(request.parent)) : "");
  const find = (pattern) => {
    const found = requests.filter(({ urn }) => pattern.test(urn));
    assert.equal(found.length, 1, `${found.length} resources match ${pattern}`);
    return { ...found[0], deletedwith: inherited(found[0]) };
  };
  const follows = (later, earlier) => {
    const needed = new Set([find(later).urn]);
    for (const urn of needed)
      [byURN.get(urn)?.parent, ...(byURN.get(urn)?.dependenciesList ?? [])].forEach((next) => needed.add(next));
    return needed.has(find(earlier).urn);
  };
  return {
    ...rendered,
    find,
    follows,
    replicas: (...names) => names.map((name) => one(rendered.seed, "Deployment", name).spec.replicas),
  };
}

const deployment = (name) => new RegExp(`:Deployment::web/${name}$`);
const MACHINES = /:MachineDeployment::/;
const PROBE = /::web\/machines-disks-and-load-balancers$/;
const FINALIZER = /ConfigMapPatch::web\/seedbed-teardown$/;
const SUSPENSION = /CronJobPatch::web\/seedbed-teardown$/;
const MARKER = /:Teardown\$.*:ConfigMap::web\/seedbed-teardown$/;
const NAMESPACE = /ShootNamespace\$.*:Namespace::/;
const REALLY_DELETED = [PROBE, SUSPENSION, MARKER, MACHINES];

describe("a shoot with pools", () => {
  let awake, asleep, moved;
  before(async () => {
    awake = await render();
    asleep = await render({ hibernated: true });
    const nodeSettings = { insecureRegistries: ["registry.example.com"] };
    moved = await render(
      { nodeSettings, teardown: { abandon: true } },
      { movedFrom: "0b7c7a8e-8a53-4f1e-9d55-6d2f6f0c1a11" },
    );
  });

  it("deletes its machines before anything that their deletion needs", () => {
    const needed = [
      ...[
        "kube-apiserver",
        "kube-controller-manager",
        "machine-controller",
        "machine-controller-webhook",
        "operating-system-manager",
      ].map(deployment),
      deployment("operating-system-manager-webhook"),
      /Secret::web\/machine-controller-credentials$/,
      /::web\/machines\.cluster\.k8s\.io$/,
      /ClusterRoleBinding::web\/seedbed:machine-controller$/,
      /MutatingWebhookConfiguration::web\/machine-controller/,
      NAMESPACE,
    ];
    for (const resource of needed) assert.ok(awake.follows(MACHINES, resource), String(resource));
  });

  it("takes the teardown apart in the one order that is safe, and before the pools", () => {
    const order = [PROBE, FINALIZER, SUSPENSION, MARKER, MACHINES];
    order
      .slice(1)
      .forEach((next, index) => assert.ok(awake.follows(order[index], next), `${order[index]} before ${next}`));
  });

  it("keeps the teardown armed only for a run that deletes the namespace", () => {
    for (const resource of [FINALIZER, /:CronJob::web\/seedbed-teardown$/])
      assert.match(awake.find(resource).deletedwith, NAMESPACE);
    for (const resource of REALLY_DELETED) assert.equal(awake.find(resource).deletedwith, "", String(resource));
  });

  it("gives the teardown job its kubeconfig and its policy from a volume each", () => {
    const { volumes } = awake.seed.find(
      ({ metadata, spec }) => metadata.name === "seedbed-teardown" && spec?.jobTemplate,
    ).spec.jobTemplate.spec.template.spec;
    assert.deepEqual(
      ["secret", "configMap"].map((kind) => volumes.filter((volume) => volume[kind]).length),
      [1, 1],
    );
  });

  it("asks nothing of the API when it is destroyed asleep or abandoned, even if its namespace has left the state", () => {
    for (const resource of [...REALLY_DELETED, FINALIZER, deployment("coredns")])
      [asleep, moved].forEach((shoot) => assert.match(shoot.find(resource).deletedwith, /:Shoot::web$/));
  });

  it("cannot be destroyed asleep unless abandoned, by a seal that spares all of it", async () => {
    const SEAL = /::web\/destroying a sleeping shoot/;
    const abandoned = await render({ hibernated: true, teardown: { abandon: true } });
    for (const resource of [SEAL, PROBE])
      assert.deepEqual(
        [awake, asleep, abandoned].map((shoot) => Boolean(shoot.find(resource).protect)),
        [false, true, false],
      );
    for (const resource of [NAMESPACE, MACHINES, deployment("kube-apiserver")])
      assert.ok(asleep.follows(SEAL, resource), String(resource));
  });

  it("protects its pools, and leaves an autoscaled one's replicas alone only while awake", () => {
    const facts = (shoot) => [
      shoot.find(MACHINES).protect,
      shoot.find(MACHINES).ignorechangesList,
      named(shoot.inside, "MachineDeployment")[0].spec.replicas,
    ];
    assert.deepEqual(
      [facts(awake), facts(asleep)],
      [
        [true, ["spec.replicas"], 2],
        [true, [], 0],
      ],
    );
  });

  it("falls asleep from the autoscaler over the pools and their controller to the API server", () => {
    const order = [
      deployment("cluster-autoscaler"),
      MACHINES,
      MARKER,
      deployment("machine-controller"),
      deployment("kube-apiserver"),
    ];
    order
      .slice(1)
      .forEach((next, index) => assert.ok(asleep.follows(next, order[index]), `${order[index]} before ${next}`));
  });

  it("keeps the controllers stopped on a new seed until the old one is fenced, but admits objects", () => {
    const names = [
      "machine-controller",
      "operating-system-manager",
      "cluster-autoscaler",
      "machine-controller-webhook",
      "operating-system-manager-webhook",
    ];
    assert.deepEqual(
      [moved.replicas(...names), awake.replicas(...names)],
      [
        [0, 0, 0, 1, 1],
        [1, 1, 1, 1, 1],
      ],
    );
  });

  it("has new node settings written for new machines without replacing any", () => {
    const [before, now] = [awake, moved].map(({ inside }) => one(inside, "MachineDeployment", "web-default"));
    assert.ok(containerOf(moved.seed, "operating-system-manager").args.includes("registry.example.com"));
    assert.notEqual(now.metadata.annotations["checksum/user-data"], before.metadata.annotations["checksum/user-data"]);
    assert.deepEqual(now.spec, before.spec);
  });

  it("asks the cloud about a pool only when its template changes, and keeps the credential guard first", () => {
    const { webhooks } = one(awake.inside, "MutatingWebhookConfiguration", "machine-controller.kubermatic.io");
    assert.deepEqual(
      webhooks.map(({ rules, matchConditions }) => [rules[0].resources, matchConditions.map(({ name }) => name)]),
      [
        [["machinedeployments"], ["seedbed-credential-guard", "new-template"]],
        [["machines"], ["seedbed-credential-guard"]],
      ],
    );
  });

  it("calls each webhook at a Service of the seed, under a name that its certificate has", () => {
    const webhooks = awake.inside
      .filter(({ kind, metadata }) => /Webhook/.test(kind) && metadata.name.endsWith(".kubermatic.io"))
      .flatMap((object) => object.webhooks);
    assert.equal(webhooks.length, 5);
    for (const { clientConfig } of webhooks) {
      const { hostname } = new URL(clientConfig.url);
      const { metadata } = one(awake.seed, "Service", hostname.split(".")[0]);
      assert.equal(hostname, `${metadata.name}.${metadata.namespace}.svc`);
      assert.ok(
        Buffer.from(one(awake.seed, "Secret", `${metadata.name}-server`).data["tls.crt"], "base64")
          .toString()
          .includes(`"${hostname}"`),
      );
    }
  });
});

describe("a pool of fixed size", () => {
  const SIZE = /:MachineDeploymentPatch::web\/web-default\/size$/;
  const WAKING = /:Stash::web\/pools\/awake$/;
  const workers = { default: { ...POOL, maximum: 2 } };
  let awake, asleep;
  before(async () => {
    awake = await render({ workers });
    asleep = await render({ workers, hibernated: true });
  });

  it("is resized apart from, and after, the change that has its user data rewritten", () => {
    assert.deepEqual(awake.find(MACHINES).ignorechangesList, ["spec.replicas"]);
    assert.ok(awake.follows(SIZE, MACHINES));
    assert.deepEqual(awake.resources.find(({ type }) => type.endsWith("DeploymentPatch")).inputs.spec, { replicas: 2 });
  });

  it("keeps its replicas when that patch goes", () => assert.equal(awake.find(SIZE).retainondelete, true));

  it("is resized anew after each attempt to hibernate, which may have failed before the patch went", () => {
    assert.ok(awake.find(SIZE).replacementTrigger);
    assert.notDeepEqual(awake.find(WAKING).replacementTrigger, asleep.find(WAKING).replacementTrigger);
    assert.ok(asleep.follows(MACHINES, WAKING));
  });

  it("is emptied by a change of its own, with no object that a sleeping API would have to create", () => {
    const [[before], [now, ...patches]] = [awake, asleep].map(({ inside }) => named(inside, "MachineDeployment"));
    assert.deepEqual([now.spec.replicas, patches], [0, []]);
    assert.notDeepEqual(now.metadata.labels, before.metadata.labels);
  });
});
