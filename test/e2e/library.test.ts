import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { renderFile } from "../../cli/render";
import { copyExample, installedCommand, installPacked } from "../support/package";
import { eventually, kubectl, ROOT, run, seed, succeeds } from "../support/stack";

describe("the package, installed from its tarball", () => {
  const stack = `lib-${Math.random().toString(36).slice(2, 6)}`;
  const namespace = `shoot--${stack}--web`;
  let folder, seedbed, hasStack;

  const inFolder = (command, ...args) => succeeds(run(command, args, { cwd: folder }));
  const pulumi = (...args) => inFolder("pulumi", ...args, "--non-interactive");
  const status = async () => {
    const { code, stdout } = await seedbed("status", "--stack", stack, "--json");
    return { code, ...JSON.parse(stdout).shoots.web };
  };

  before(async () => {
    folder = copyExample();
    seedbed = installedCommand(folder);
    await installPacked(folder);
  });

  after(async () => {
    if (hasStack) await pulumi("destroy", "--yes", "--skip-preview", "--remove");
    rmSync(folder, { recursive: true });
  });

  it("loads by require and by import, from its build and with the program's own Pulumi", async () => {
    assert.deepEqual(
      ["seedbed/sandbox", "seedbed/node_modules/@pulumi", "tsx"].filter((path) =>
        existsSync(join(folder, "node_modules", path)),
      ),
      [],
    );
    const fromSources = await inFolder("node", "--print", 'require("seedbed/bin/load").hasSources');
    assert.equal(fromSources.stdout, "false\n");
    const script = `import { Shoot } from "seedbed"; import { createRequire } from "node:module";
      console.log(Shoot === createRequire(process.cwd() + "/")("seedbed").Shoot, Shoot.name);`;
    assert.equal((await inFolder("node", "--input-type=module", "--eval", script)).stdout, "true Shoot\n");
  });

  it("has types that accept the example and refuse a misspelt key", async () => {
    writeFileSync(
      join(folder, "wrong.ts"),
      readFileSync(join(folder, "index.ts"), "utf8").replace("workerless: true", "workerles: true"),
    );
    writeFileSync(
      join(folder, "both.json"),
      JSON.stringify({ extends: "./tsconfig.json", files: ["index.ts", "wrong.ts"] }),
    );
    const { stdout } = await run("node", ["node_modules/typescript/bin/tsc", "--noEmit", "--project", "both.json"], {
      cwd: folder,
    });
    assert.match(stdout, /^wrong\.ts.*workerles.*\n$/);
  });

  it("renders and checks as the checkout does", async () => {
    const file = join(ROOT, "Pulumi.dev.yaml");
    assert.deepEqual(
      JSON.parse((await succeeds(seedbed("render", file, "--json"))).stdout),
      (await renderFile(file)).objects,
    );
    await succeeds(seedbed("check", file));
  });

  it("deploys the example under the policy pack, with its app inside the shoot", async () => {
    await pulumi("stack", "init", stack);
    hasStack = true;
    await pulumi(
      "config",
      "set-all",
      `--plaintext=kubeconfig=${seed.kubeconfig}`,
      `--plaintext=imageRegistry=${process.env.SEEDBED_SANDBOX_REGISTRY}`,
    );
    const { output } = await pulumi("up", "--yes", "--skip-preview", "--policy-pack", "node_modules/seedbed/policy");
    assert.match(output, /Polic(y|ies)[^]*seedbed/);
    await succeeds(seedbed("kubeconfig", "web", "--permanent", "--output", "permanent.kubeconfig"));
    await eventually(
      async () =>
        (await kubectl(join(folder, "permanent.kubeconfig")).get("pods", "-l", "app=hello")).items.length === 1,
    );
    assert.deepEqual(
      (await seed.get("deployments", "--all-namespaces", "--field-selector=metadata.name=hello")).items,
      [],
    );
  });

  it("gives a short-lived administrator's credential in a private file", async () => {
    const file = join(folder, "web.kubeconfig");
    writeFileSync(file, "", { mode: 0o644 });
    await succeeds(seedbed("kubeconfig", "web", "--ttl", "15m", "--output", file));
    assert.equal(statSync(file).mode & 0o777, 0o600);
    const certificate = new X509Certificate(
      Buffer.from(parse(readFileSync(file, "utf8")).users[0].user["client-certificate-data"], "base64"),
    );
    // The signer dates it back five minutes.
    assert.equal(Date.parse(certificate.validTo) - Date.parse(certificate.validFrom), 20 * 60_000);
    const shoot = kubectl(file);
    const { groups } = JSON.parse(await shoot.text("auth", "whoami", "-o", "json")).status.userInfo;
    assert.match(groups.join(), /^seedbed:credential:\w+,system:authenticated$/);
    assert.equal(await shoot.text("auth", "can-i", "*", "*"), "yes\n");
    assert.deepEqual((await shoot.get("certificatesigningrequests")).items, []);
  });

  it("shows a healthy shoot", async () => {
    const { code, state, version, components, nextExpiry } = await status();
    assert.deepEqual(
      { code, state, version },
      { code: 0, state: "healthy", version: { running: "1.34.3", wanted: "1.34.3" } },
    );
    assert.deepEqual(
      components.map(({ name, ready }) => `${name} ${ready}`),
      ["etcd 1", "etcd-witness 1", "kube-apiserver 1", "kube-controller-manager 1"],
    );
    assert.ok(new Date(nextExpiry.at) > new Date());
  });

  it("shows a failing component's log and its likely cause", async () => {
    const patch = [{ op: "add", path: "/spec/template/spec/containers/0/command/-", value: "--no-such-flag=1" }];
    await seed.text(
      "patch",
      "deployment",
      "kube-controller-manager",
      "-n",
      namespace,
      "--type=json",
      "-p",
      JSON.stringify(patch),
    );
    await eventually(async () =>
      JSON.stringify(await seed.get("pods", "-n", namespace, "-l", "role=controller-manager")).includes("exitCode"),
    );
    const { code, stdout } = await seedbed("status", "web");
    assert.equal(code, 1, stdout);
    assert.match(
      stdout,
      /^web: unhealthy\n[^]*kube-controller-manager .*FAILING[^]*\| .*unknown flag: --no-such-flag[^]*Likely cause: it rejects a flag/,
    );
  });

  it("refuses a stack or a shoot that does not exist", async () => {
    const [noStack, noShoot] = await Promise.all([
      seedbed("status", "--stack", "no-such"),
      seedbed("kubeconfig", "wb"),
    ]);
    assert.deepEqual([noStack.code, noShoot.code], [2, 2], noStack.output);
    assert.match(noShoot.output, /did you mean web\?/);
  });
});
