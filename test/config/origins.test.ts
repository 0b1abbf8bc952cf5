import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { validateStackFile } from "../../cli/stack-file";
import { validateRun, validateStack } from "../../components/config";
import { writeFiles } from "../support/files";
import { assertLines, linesOf } from "../support/problems";
import { ROOT, run } from "../support/stack";

const STACK = "Pulumi.prod.yaml";
const PROJECT = "name: seedbed\nruntime: nodejs\n";
const version = "1.34.3";
const web = { version, workerless: true };

describe("a run whose stack file is not where it looks", () => {
  const shootDefaults = { deletionProtection: false };
  const own = { extends: ["p.yaml"], shoots: { web } };
  const project = (files) =>
    writeFiles({
      "Pulumi.yaml": `${PROJECT}config:\n  shootDefaults:\n    default: {deletionProtection: false}\n`,
      "p.yaml": { shootDefaults: { deletionProtection: true } },
      ...files,
    });
  const validate = (where, config: object = own) =>
    validateStack({ ...config, shootDefaults }, "prod", where).spec.shoots.web;
  const unknown = /^extends: has a path .* its file is not known: .*SEEDBED_STACK_FILE/;

  it("refuses to guess whether the project or a profile wins, if the file cannot be read again", () => {
    const folder = project({ [STACK]: own });
    assert.equal(validate({ project: folder }).deletionProtection, true);
    const config = { ...own, extends: [join(folder, "p.yaml")] };
    writeFiles({ [STACK]: `${JSON.stringify({ config })}\n---\nmore: 1\n` }, folder);
    assertLines(
      linesOf(() => validate({ project: folder }, config)),
      /^shootDefaults: overrides the profiles if .*prod\.yaml:2: a second document/,
    );
  });

  const others = {
    "no file of that name": {},
    "one with the same profiles and other shoots": { [STACK]: { ...own, shoots: { other: web } } },
    "one with more keys": { [STACK]: { ...own, seed: { context: "a" } } },
  };
  for (const [what, files] of Object.entries(others)) {
    it(`takes no profile from a project with ${what}`, () => {
      assert.throws(() => validate({ project: project(files) }), { message: unknown });
    });
  }

  it("takes no manifest from the project either", () => {
    const shoots = { web: { ...web, addons: { manifests: [{ file: "p.yaml" }] } } };
    assert.throws(() => validate({ project: project({}) }, { shoots }), { message: /^shoots: has a path/ });
  });

  it("refuses a SEEDBED_STACK_FILE that is another stack's", () => {
    const folder = project({ [STACK]: own, "other.yaml": { ...own, shoots: {} } });
    assert.throws(() => validate({ project: folder, stackFile: join(folder, "other.yaml") }), { message: unknown });
  });

  it("needs no file for a config with no profile and no path", () => {
    assert.equal(validate({ project: project({}) }, { shoots: { web } }).deletionProtection, false);
  });

  it("takes a program's own profiles from the project, and keeps its precedence when it changes a block", () => {
    const folder = project({});
    const config = { ...own, shootDefaults: { ...shootDefaults, labels: { a: "b" } } };
    const { shoots } = validateStack(config, "prod", { project: folder, handed: { shootDefaults } }).spec;
    assert.deepEqual([shoots.web.deletionProtection, shoots.web.labels], [true, { a: "b" }]);
  });

  it("knows the file under the values of an ESC environment", () => {
    const folder = project({ [STACK]: JSON.stringify({ environment: ["prod"], config: own }) });
    const merged = { ...own, seed: { context: "a" }, shoots: { web: { ...web, labels: { a: "b" } } } };
    assert.equal(validate({ project: folder }, merged).deletionProtection, true);
  });

  it("refuses a value that Pulumi has changed on the way", () => {
    const folder = project({
      [STACK]: `config:\n  shoots:\n    web: {version: ${version}, annotations: {a: 2026-12-01}}\n`,
    });
    const shoots = { web: { version, annotations: { a: "2026-12-01 00:00:00 +0000 UTC" } } };
    assert.throws(() => validate({ project: folder }, { shoots }), /prod\.yaml:3: Pulumi rewrites an unquoted date/);
  });

  it("still knows the file, and refuses nothing, with a restore's moment that has no quotes", () => {
    const backup = { recipients: [], s3: { endpoint: "https://s3.example.com", bucket: "etcd" } };
    const at = (moment) => ({
      ...own,
      shoots: { web: { ...web, etcd: { backup, restore: { at: moment, id: "a" } } } },
    });
    const credentials = { web: { s3AccessKeyID: "a", s3SecretAccessKey: "b" } };
    for (const [written, handed] of [
      ["2024-12-01T14:02:30Z", "2024-12-01 14:02:30 +0000 UTC"],
      ["2024-12-01T16:02:30+02:00", "2024-12-01 16:02:30 +0200 +0200"],
    ]) {
      const folder = project({ [STACK]: { ...at(written), credentials } });
      assert.equal(validate({ project: folder }, { ...at(handed), credentials }).etcd.restore.id, "a");
    }
  });

  it("needs no file in an inline program", () => {
    const config = { extends: [join(project({}), "p.yaml")], shoots: { web } };
    const all = { "seedbed:extends": JSON.stringify(config.extends), "seedbed:shoots": JSON.stringify({ web }) };
    assert.equal(validateRun(config, "prod", { all, root: "rootDirectory" }).spec.shoots.web.deletionProtection, true);
  });

  it("learns of --config-file from Pulumi's command line, as a copy of the file looks the same", async function () {
    if (process.platform !== "linux") this.skip();
    const program = `console.log(require("./components/config/command-line").configFileFlag())`;
    const folder = writeFiles({ up: '"$NODE" --require tsx/cjs --eval "$PROGRAM"; exit' });
    symlinkSync("/bin/sh", join(folder, "pulumi"));
    const env = { ...process.env, NODE: process.execPath, PROGRAM: program, NO_COLOR: "1" };
    const flag = async (...words) =>
      (await run(join(folder, "pulumi"), [join(folder, "up"), ...words], { cwd: ROOT, env })).stdout.trim();
    assert.deepEqual(
      [await flag("--config-file", "/a b/c.yaml"), await flag("--config-file=c.yaml"), await flag()],
      ["/a b/c.yaml", "null", "undefined"],
    );
    assert.throws(() => validate({ project: project({ [STACK]: own }), stackFile: null }), { message: unknown });
  });
});

describe("a secret outside the credentials", () => {
  const [secure, kubeconfig] = [{ secure: "v1:a" }, "apiVersion: v1\n"];
  const settings: [string, (value) => object][] = [
    ["shoots.web.version", (value) => ({ shoots: { web: { version: value } } })],
    [
      "shootDefaults.labels.a",
      (value) => ({ shootDefaults: { labels: { a: value } }, shoots: { web: { ...web, labels: null } } }),
    ],
    ["seed.context", (value) => ({ seed: { context: value, kubeconfig } })],
    ["extends.0", (value) => ({ extends: [value] })],
  ];
  for (const [path, configWith] of settings) {
    it(`is refused at ${path}, by a run and by a command, and never quoted`, () => {
      const project = writeFiles({ "Pulumi.yaml": PROJECT, [STACK]: configWith(secure) });
      const found = linesOf(() =>
        validateStack(configWith("canary"), "prod", { project, secret: [path.split(".")[0]] }),
      );
      assertLines(found, new RegExp(`^${path}: is encrypted.*fromCredentials.*prod\\.yaml:\\d+\\)$`));
      assertLines(
        linesOf(() => validateStackFile(join(project, STACK))),
        new RegExp(`^${path}: is encrypted`),
      );
      assert.doesNotMatch(found.join(), /canary/);
    });
  }

  it("is refused when no file tells where it is", () => {
    const lines = (config) => linesOf(() => validateStack(config, "prod", { secret: Object.keys(config) }));
    assertLines(lines({ shoots: { web } }), /^shoots: holds a secret.*fromCredentials/);
    assertLines(lines({ seed: { kubeconfig: "a/path" } }), /^seed: holds a secret/);
  });

  it("may be the content of the seed's kubeconfig", () => {
    const project = writeFiles({ "Pulumi.yaml": PROJECT, [STACK]: { seed: { kubeconfig: secure, context: "a" } } });
    const { seed } = validateStack({ seed: { kubeconfig, context: "a" } }, "prod", { project, secret: ["seed"] }).spec;
    assert.equal(seed.kubeconfig, kubeconfig);
  });

  it("has an opposite, credentials in clear, of which a run warns", () => {
    const credentials = { web: { licence: "a" } };
    const shoots = { web: { ...web, kubeAPIServer: { files: { a: { fromCredentials: "licence" } } } } };
    const all = { "seedbed:credentials": JSON.stringify(credentials) };
    const { warnings } = validateRun({ shoots, credentials }, "prod", { all, root: "" });
    assert.ok(warnings.some(({ path, message }) => path === "credentials" && /in clear/.test(message)));
  });
});
