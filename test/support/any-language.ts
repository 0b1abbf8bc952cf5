import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SUGGESTED_PATCHES } from "../../components/kubernetes/versions";
import { installedCommand } from "./package";
import { kubectl, run, seed, succeeds } from "./stack";

const PACK = "node_modules/seedbed/policy";

export interface Program {
  /** Has the package installed, and the stack selected. */
  folder: string;
  /** Takes the words of `pulumi up` or `pulumi preview`. */
  run(verb: string, ...flags: string[]): ReturnType<typeof run>;
}

export const pulumiIn =
  (cwd) =>
  (...args) =>
    run("pulumi", [...args, "--non-interactive"], { cwd });

/** Makes a stack whose seed is a secret, given by its content. */
export async function addStack(folder, language) {
  const name = `${language}-${Math.random().toString(36).slice(2, 6)}`;
  await succeeds(pulumiIn(folder)("stack", "init", name));
  const input = await seed.text("config", "view", "--raw", "--flatten");
  await succeeds(run("pulumi", ["config", "set", "--secret", "kubeconfig"], { cwd: folder, input }));
}

/** The cases that an example in any language must pass. */
export function provesPackage(language, program: Program) {
  const pulumi = (...args) => succeeds(pulumiIn(program.folder)(...args));
  const output = async (name) => (await pulumi("stack", "output", name, "--show-secrets")).stdout;

  it("creates a shoot under the policy pack, and puts a ConfigMap into it through its kubeconfig", async () => {
    await succeeds(program.run("up", "--policy-pack", PACK));
    const file = join(program.folder, "web.kubeconfig");
    writeFileSync(file, await output("kubeconfig"));
    assert.deepEqual((await kubectl(file).get("configmap", "greeting")).data, { from: language });
    assert.ok(readFileSync(file, "utf8").includes((await output("endpoint")).trim()));
    assert.match((await succeeds(installedCommand(program.folder)("status"))).stdout, /^web: healthy/);
  });

  it("keeps every key encrypted", async () => {
    const { stdout } = await pulumi("stack", "export");
    assert.match(stdout, /web\/authorities\/1/);
    const encoded = Buffer.from("-----BEGIN PRIVATE").toString("base64");
    assert.doesNotMatch(stdout, new RegExp(`PRIVATE KEY|client-key-data|${encoded}`));
  });

  it("changes nothing on a second run, and says so", async () => {
    const { output: said } = await succeeds(program.run("preview", "--expect-no-changes"));
    assert.match(said, /shoots\.web: nothing restarts/);
    await succeeds(program.run("up", "--expect-no-changes"));
  });

  it("breaks a policy", async () => {
    const { code, output: said } = await program.run(
      "preview",
      "--policy-pack",
      PACK,
      "--policy-pack-config",
      `${PACK}/production.json`,
    );
    assert.notEqual(code, 0);
    assert.match(said, /mandatory.*high-availability/);
  });

  for (const [title, version, message] of [
    ["a skipped minor", SUGGESTED_PATCHES[36], /shoots\.web\.version: 1\.36\.\d+ skips a minor/],
    [
      "a mistake, in a stack file's words",
      "1.34.x",
      /shoots\.web\.version: "1\.34\.x" is not a full version; write one such as/,
    ],
  ] as const) {
    it(`refuses ${title}`, async () => {
      await pulumi("config", "set", "version", version);
      const { code, output: said } = await program.run("up");
      await pulumi("config", "rm", "version");
      assert.notEqual(code, 0);
      assert.match(said, message);
    });
  }

  it("destroys it", async () => {
    const namespace = `shoot--${(await pulumi("stack", "--show-name")).stdout.trim()}--web`;
    await seed.text("get", "namespace", namespace);
    await pulumi("destroy", "--yes", "--skip-preview", "--remove");
    assert.match((await seed.attempt(["get", "namespace", namespace])).output, /NotFound/);
  });
}
