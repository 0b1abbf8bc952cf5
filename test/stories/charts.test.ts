import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tool } from "../support/api-server";
import { summaryIn } from "../support/engine-events";
import { run, succeeds, TestStack } from "../support/stack";

const PASSWORD = "canary-chart-password";

const RANDOM = `apiVersion: v1
kind: Secret
metadata: {name: random}
stringData: {password: {{ randAlphaNum 16 }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: stamped}
data: {at: {{ now | unixEpoch | quote }}, copied: {{ .Values.auth.password | b64enc | quote }}}
`;

/** As its makers ship it in the Go module that the sandbox builds its program from. */
async function publicChart(program, module, chart) {
  await tool(program);
  return join((await succeeds(run("go", ["env", "GOMODCACHE"]))).stdout.trim(), module, "charts", chart);
}

// Each test goes on from the one before.
describe("the objects of charts", () => {
  let stack, shoot, local, charts;
  const configure = (more = {}) =>
    stack.configure({
      shoots: { web: { addons: { networkPlugin: "none", metricsServer: { enabled: false }, charts }, ...more } },
      credentials: { web: { password: PASSWORD } },
    });
  const edit = (from, to) => {
    const file = join(local, "templates/objects.yaml");
    writeFileSync(file, readFileSync(file, "utf8").replace(from, to));
  };
  const offline = async (...args) =>
    run("node", ["bin/seedbed.js", ...args, stack.file], {
      env: { ...process.env, PATH: `${dirname(await tool("helm"))}:${process.env.PATH}` },
    });
  const password = async () => (await shoot.get("secret", "random")).data.password;

  before(async () => {
    stack = await TestStack.create("charts");
    cpSync("test/fixtures/greeter", (local = join(stack.folder, "greeter")), { recursive: true });
    writeFileSync(join(local, "templates/random.yaml"), RANDOM);
    edit("spec:\n  selector", "spec:\n  replicas: 2\n  selector");
    charts = [
      { name: "greeter", path: local, values: { auth: { password: { fromCredentials: "password" } } } },
      {
        name: "metrics",
        namespace: "metrics",
        path: await publicChart("metrics-server", "sigs.k8s.io/metrics-server@v0.8.1", "metrics-server"),
        values: { apiService: { create: false } },
      },
      {
        name: "aws",
        namespace: "kube-system",
        path: await publicChart(
          "aws-cloud-controller-manager",
          "k8s.io/cloud-provider-aws@v1.34.3",
          "aws-cloud-controller-manager",
        ),
      },
    ];
  });

  after(() => stack?.remove());

  it("show in the first preview, with no secret in it or in the state", async () => {
    const { output } = await configure().previewAndUp("--diff");
    shoot = await stack.shoot("web");
    for (const name of [
      "greeter/deployment.apps/default/greeter",
      "metrics/deployment.apps/metrics/metrics-metrics-server",
      "aws/daemonset.apps/kube-system",
    ])
      assert.match(output.split("Updating")[0], new RegExp(`web/charts/${name}`));
    const secrets = new RegExp([PASSWORD, btoa(PASSWORD), await password(), atob(await password())].join("|"));
    assert.doesNotMatch(output + JSON.stringify(await stack.state()), secrets);
    assert.match(
      (await succeeds(run(await tool("helm"), ["--kubeconfig", shoot.kubeconfig, "list", "-A"]))).stdout,
      /aws[^]*greeter[^]*metrics/,
    );
  });

  it("are no change on the next run, though some are random", () =>
    succeeds(stack.attempt("preview", "--refresh", "--expect-no-changes")));

  it("are judged even if others have written them", async () => {
    const { output } = await offline("check");
    assert.match(output, /no-wildcard-roles: ClusterRole web\/charts\/aws\//);
    charts.pop();
    await configure().up();
  });

  it("are repaired by `reconcile`, with the passwords that they had", async () => {
    const before = await password();
    await shoot.text("delete", "configmap/greeter", "secret/random");
    await shoot.text("scale", "deployment/greeter", "--replicas=0");
    await shoot.text("-n", "metrics", "set", "image", "deployment/metrics-metrics-server", "metrics-server=other:1");
    const { output } = await succeeds(stack.seedbed("reconcile"));
    assert.match(
      output,
      /repairs Secret default\/random \(gone\), ConfigMap default\/greeter \(gone\), Deployment default\/greeter \(changed\)/,
    );
    assert.deepEqual([await password(), (await shoot.get("deployment", "greeter")).spec.replicas], [before, 2]);
    assert.match(
      (await shoot.get("-n", "metrics", "deployment", "metrics-metrics-server")).spec.template.spec.containers[0].image,
      /metrics-server:v/,
    );
  });

  it("have a diff and a line in the summary, which a dry run prints as Markdown", async () => {
    edit("replicas: 2", "replicas: 0");
    assert.match((await succeeds(stack.attempt("preview", "--diff"))).output, /~ replicas: 2 => 0/);
    const { stdout } = await stack.seedbed("reconcile", "--dry-run");
    console.log(stdout);
    assert.match(stdout, /^### \S+: would change\n\n\*\*shoots.web: this run\*\*\n\n- stops every pod of greeter\n/);
    edit(/^[^]*?---\n/, "");
    assert.match(summaryIn((await stack.previewAndUp()).previewDiagnostics), /deletes ConfigMap default\/greeter/);
    assert.equal(await shoot.text("get", "configmap/greeter", "--ignore-not-found"), "");
  });

  it("are judged by the policy pack before Helm applies them, and offline by `check`", async () => {
    edit("      containers:", "      hostNetwork: true\n      containers:");
    const violation = /Deployment web\/charts\/greeter\/deployment.apps\/default\/greeter: the pod uses hostNetwork/;
    assert.match((await stack.attempt("up", "--policy-pack=policy")).output, violation);
    assert.equal((await shoot.get("deployment", "greeter")).spec.template.spec.hostNetwork, undefined);
    assert.match((await offline("check")).output, violation);
    assert.match(
      (await succeeds(offline("render"))).stdout,
      /kind: Deployment\nmetadata:\n {2}name: metrics-metrics-server/,
    );
    edit("      hostNetwork: true\n", "");
  });

  it("stay as they are while the shoot sleeps", async () => {
    await configure({ hibernated: true }).up();
    await succeeds(stack.attempt("preview", "--expect-no-changes"));
    await configure().up();
    assert.ok(await password());
  });
});
