import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { seedNode } from "../../sandbox/layout";
import { runCronJob } from "../support/bucket";
import { etcdOf } from "../support/etcd-members";
import { startProvider, startReceiver } from "../support/identity";
import { addonsReady, addWorker, FOR_WORKERS, imageOf } from "../support/nodes";
import { eventually, kubectl, run, sandbox, seed, succeeds, TestStack } from "../support/stack";

const [FIRST, SECOND] = ["tuned", "proxyless"];
const ISSUER = "https://oidc.example.com/web";

describe("a shoot with production settings", () => {
  let stack, shoot, namespace, config, endpoint, staff, robots, audit, authorizer, firstToken;
  const configure = (changes = {}, api = {}) => {
    config = { ...config, ...changes, kubeAPIServer: { ...config?.kubeAPIServer, ...api } };
    const imageMirrors = { "registry.k8s.io": process.env.SEEDBED_SANDBOX_REGISTRY };
    const credentials = {
      web: { password: "canary-password", auditToken: config.kubeAPIServer.auditWebhook && "canary-token" },
    };
    return stack.configure({ seed: { imageMirrors }, shoots: { web: config }, credentials });
  };
  const as = (token, ...args) =>
    run("kubectl", [
      "--kubeconfig=/dev/null",
      `--server=${endpoint}`,
      "--insecure-skip-tls-verify",
      `--token=${token}`,
      ...args,
    ]);
  const stored = async (key) => atob((await etcdOf(namespace).ask("etcd-0", "get", `/registry/${key}`)).kvs[0].value);
  const taint = (suffix) => seed.text("taint", "nodes", "--all", `dedicated=control-planes:NoSchedule${suffix}`);

  before(async () => {
    stack = await TestStack.create("settings");
    namespace = stack.namespace("web");
    const file = join(stack.folder, "objects.yaml");
    writeFileSync(
      file,
      `{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {fromCredentials: password}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: early}, data: {text: plain-words}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`,
    );
    const chart = {
      name: "greeter",
      path: "test/fixtures/greeter",
      values: { greeting: { fromCredentials: "password" } },
    };
    await taint("");
    const { output } = await configure({
      ...FOR_WORKERS,
      addons: { ...FOR_WORKERS.addons, manifests: [{ file }], charts: [chart] },
      kubelet: {
        maxPods: 60,
        systemReserved: { memory: "100Mi" },
        evictionSoft: { "pid.available": "1%" },
        evictionSoftGracePeriod: { "pid.available": "1m" },
      },
      placement: { tolerations: [{ key: "dedicated", operator: "Exists" }] },
      labels: { team: "payments" },
      annotations: { "example.com/owner": "payments" },
      replicas: { "kube-apiserver": 2 },
      podSecurity: { enforce: "restricted", exemptNamespaces: ["legacy"] },
    }).up("--diff");
    assert.doesNotMatch(output, new RegExp(`canary|${btoa("canary")}`));
    shoot = await stack.shoot("web");
    endpoint = (await stack.outputs()).shoots.web.endpoint;
    await addWorker(stack, "web", FIRST);
  });

  after(async () => {
    await taint("-");
    for (const node of [FIRST, SECOND]) await run("npm", ["run", "-s", "sandbox", "--", "worker", "remove", node]);
    await stack?.remove();
  });

  it("runs its pods and jobs on a tainted seed, with its labels and replicas", async () => {
    await runCronJob(namespace, "etcd-defragment");
    const { items } = await seed.get("-n", namespace, "pods,deployments,statefulsets,cronjobs");
    for (const { metadata } of [...items, await seed.get("namespace", namespace)])
      assert.deepEqual(
        [metadata.labels.team, metadata.annotations["example.com/owner"]],
        ["payments", "payments"],
        metadata.name,
      );
    assert.equal((await seed.get("-n", namespace, "deployment", "kube-apiserver")).status.readyReplicas, 2);
  });

  it("hands its kubelet settings to a node that joins", async () => {
    const { kubeletconfig } = JSON.parse(await shoot.text("get", "--raw", `/api/v1/nodes/${FIRST}/proxy/configz`));
    assert.deepEqual([kubeletconfig.maxPods, kubeletconfig.systemReserved], [60, { memory: "100Mi" }]);
  });

  it("runs its addons, and refuses other pods below the restricted level outside an exempt namespace", async () => {
    await addonsReady(shoot);
    await shoot.text("create", "namespace", "legacy");
    const start = async (place) =>
      shoot.attempt(["run", "plain", "-n", place, `--image=${await imageOf("busybox")}`, "--dry-run=server"]);
    assert.match((await start("default")).output, /violates PodSecurity "restricted/);
    await eventually(() => succeeds(start("legacy")));
  });

  it("lists exactly the images that its pods have, and that of a rehearsal", async () => {
    const pods = [...(await seed.get("pods", "-n", namespace)).items, ...(await shoot.get("pods", "-A")).items];
    const pulled = pods.flatMap(({ spec }) =>
      [...spec.containers, ...(spec.initContainers ?? [])].map(({ image }) => image),
    );
    const { stdout } = await succeeds(run("node", ["bin/seedbed.js", "images", stack.file]));
    assert.deepEqual(stdout.trim().split("\n"), [...new Set([...pulled, await imageOf("node")])].sort());
  });

  it("fills credentials into a file's objects and a chart, and keeps them out of the state", async () => {
    assert.equal(atob((await shoot.get("secret", "login")).data.password), "canary-password");
    assert.match(JSON.stringify((await shoot.get("configmap", "greeter")).data), /canary-password/);
    assert.doesNotMatch(JSON.stringify(await stack.state()), new RegExp(`canary|${btoa("canary")}`));
  });

  it("takes logins, webhooks, encryption, an issuer and a file in one run", async () => {
    firstToken = await shoot.token();
    await shoot.apply({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "early" } });
    assert.match(await stored("configmaps/default/early"), /plain-words/);
    const person = (email, groups, verified = true) => ({ email, email_verified: verified, groups });
    staff = await startProvider(seedNode.address, {
      lead: person("lead@example.com", ["platform"]),
      guest: person("guest@example.com", ["everyone"]),
      unverified: person("lead@example.com", ["platform"], false),
    });
    robots = await startProvider(seedNode.address, { job: { repository: "shop" }, stranger: { repository: "other" } });
    audit = await startReceiver(seedNode.address);
    authorizer = await startReceiver(seedNode.address, (review) => ({
      ...review,
      status: { allowed: review.spec.user === "ci:shop" && review.spec.resourceAttributes?.resource === "services" },
    }));
    const issuer = ({ url, caBundle }) => ({ url, certificateAuthority: caBundle, audiences: ["kubernetes"] });
    const jwt = [
      {
        issuer: issuer(staff),
        claimValidationRules: [{ expression: "claims.email_verified == true" }],
        claimMappings: {
          username: { expression: "'staff:' + claims.email" },
          groups: { claim: "groups", prefix: "staff:" },
        },
      },
      {
        issuer: issuer(robots),
        claimValidationRules: [{ claim: "repository", requiredValue: "shop" }],
        claimMappings: { username: { expression: "'ci:' + claims.repository" } },
      },
    ];
    const { output, preview } = await configure(
      { access: { admins: { groups: ["staff:platform"] }, viewers: { groups: ["staff:everyone"] } } },
      {
        authentication: { jwt },
        authorization: {
          webhooks: [
            {
              name: "outside",
              ...authorizer.server,
              matchConditions: [{ expression: "request.user.startsWith('ci:')" }],
            },
          ],
        },
        auditWebhook: { ...audit.server, token: { fromCredentials: "auditToken" } },
        encryptedResources: ["configmaps", "widgets.example.com", "missing.example.org"],
        serviceAccountIssuers: [ISSUER],
        files: { "tracing.yaml": "apiVersion: apiserver.config.k8s.io/v1\nkind: TracingConfiguration\n" },
        extraArgs: {
          "tracing-config-file": "/etc/kubernetes/extra/tracing.yaml",
          "audit-webhook-batch-max-wait": "1s",
        },
      },
    ).up("--diff");
    assert.match(preview, /stores all configmaps, .* again/);
    assert.doesNotMatch(output + JSON.stringify(await stack.state()), /canary/);
  });

  it("gives people from a real provider the rights that `access` names", async () => {
    const [lead, guest] = [await staff.logIn("lead"), await staff.logIn("guest")];
    assert.match((await eventually(() => succeeds(as(lead, "auth", "whoami")))).stdout, /staff:lead@example.com/);
    await eventually(() => succeeds(as(lead, "get", "secret", "login")));
    await eventually(() => succeeds(as(guest, "get", "configmap", "early")));
    assert.match((await as(guest, "get", "secrets")).output, /Forbidden/);
    assert.match((await as(guest, "create", "configmap", "mine")).output, /forbidden/);
    assert.match((await as(await staff.logIn("unverified"), "get", "pods")).output, /must be logged in/);
  });

  it("lets an outside authorizer admit a second provider's job", async () => {
    const job = await robots.logIn("job");
    await eventually(() => succeeds(as(job, "get", "services")));
    assert.match((await as(job, "get", "pods")).output, /Forbidden/);
    assert.match((await as(await robots.logIn("stranger"), "get", "services")).output, /must be logged in/);
  });

  it("sends audit events through the network policies, with the token", async () => {
    const isLeads = ({ body }) => body.items.some(({ user }) => user.username === "staff:lead@example.com");
    assert.equal((await eventually(() => audit.requests.find(isLeads) ?? false)).authorization, "Bearer canary-token");
  });

  it("hands out kubeconfigs for a viewer, an editor and a provider", async () => {
    const issue = async (...flags) =>
      (await succeeds(run("node", ["bin/seedbed.js", "kubeconfig", "web", "--stack", stack.name, ...flags]))).stdout;
    const [viewer, editor] = ["view", "edit"].map((role) => kubectl(join(stack.folder, role)));
    for (const role of ["view", "edit"]) await issue("--role", role, "--output", join(stack.folder, role));
    await viewer.get("configmap", "early");
    for (const denied of [
      ["get", "secrets"],
      ["create", "configmap", "mine"],
    ])
      assert.match((await viewer.attempt(denied)).output, /forbidden/);
    await editor.text("create", "configmap", "mine");
    assert.match((await editor.attempt(["create", "namespace", "mine"])).output, /forbidden/);
    const shared = await issue("--oidc");
    assert.ok(shared.includes(`--oidc-issuer-url=${staff.url}`) && !/client-key|token:/.test(shared), shared);
  });

  it("signs tokens as the new issuer, verifies old ones, and refuses to drop that issuer at once", async () => {
    assert.equal(JSON.parse(Buffer.from((await shoot.token()).split(".")[1], "base64url").toString()).iss, ISSUER);
    await succeeds(as(firstToken, "auth", "whoami"));
    const { output } = await configure({}, { serviceAccountIssuers: [] }).attempt("preview");
    assert.match(output, /serviceAccountIssuers: would lose https:\/\/oidc.example.com\/web/);
    configure({}, { serviceAccountIssuers: [ISSUER] });
  });

  it("has encrypted what was there before, and loses none of it off the list and through a rotation", async () => {
    const keys = ["configmaps/default/early", "example.com/widgets/early"];
    for (const key of keys) assert.match(await stored(key), /^k8s:enc:secretbox:v1:key1:/);
    for (const phase of ["prepare", "activate", "complete"])
      await configure(
        { rotation: { encryptionKey: { generation: 2, phase } } },
        { encryptedResources: ["widgets.example.com"] },
      ).up();
    assert.equal((await shoot.get("configmap", "early")).data.text, "plain-words");
    assert.match(await stored(keys[0]), /plain-words/);
    assert.match(await stored(keys[1]), /^k8s:enc:secretbox:v1:key2:/);
  });

  it("rolls the API server for a changed file, and has its tunnel to a new node without kube-proxy", async () => {
    const files = { "tracing.yaml": `${config.kubeAPIServer.files["tracing.yaml"]}\n# changed\n` };
    assert.match(
      (await configure({ kubeProxy: { enabled: false } }, { files }).up()).preview,
      /restarts kube-apiserver/,
    );
    await sandbox("worker", "remove", FIRST);
    await addWorker(stack, "web", SECOND);
    assert.doesNotMatch(await shoot.text("get", "daemonsets", "-n", "kube-system"), /kube-proxy/);
  });
});
