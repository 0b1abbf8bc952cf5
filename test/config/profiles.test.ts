import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import fc from "fast-check";
import { describeConfig } from "../../cli/config";
import { fleetProblems } from "../../cli/fleet-rules";
import { validateStackFile, readStackFile } from "../../cli/stack-file";
import { validateStack } from "../../components/config";
import { writeFiles } from "../support/files";
import { assertLines, linesOf } from "../support/problems";
import { ROOT } from "../support/stack";

const STACK = "Pulumi.prod.yaml";
const version = "1.34.3";
const backup = { recipients: [], s3: { endpoint: "https://s3.example.com", bucket: "etcd" } };
const stackIn = (files) => join(writeFiles(files), STACK);
const merged = (files) => readStackFile(stackIn(files)).config as any;
const lines = (files) =>
  linesOf(() => validateStackFile(stackIn(files))).map((line) => line.replace(/\/\S*files-\w+\//g, ""));

describe("profiles", () => {
  it("merge maps by key and replace lists; later files win, the stack over all, and a shoot over any default", () => {
    const { seed, shoots } = merged({
      "a.yaml": { seed: { zones: ["a", "b"], namespace: "a", context: "a" }, shoots: { web: { clusterDomain: "a" } } },
      "b.yaml": { seed: { zones: ["c"], namespace: "b" }, shootDefaults: { version, labels: { x: "b", y: "b" } } },
      [STACK]: {
        extends: ["a.yaml", "b.yaml"],
        seed: { namespace: "own" },
        shootDefaults: { clusterDomain: "own" },
        shoots: { web: { labels: { y: "own" } }, bare: null },
      },
    });
    assert.deepEqual(seed, { zones: ["c"], namespace: "own", context: "a" });
    assert.deepEqual(shoots, {
      web: { version, clusterDomain: "a", labels: { x: "b", y: "own" } },
      bare: { version, clusterDomain: "own", labels: { x: "b", y: "b" } },
    });
  });

  it("switch a part off with false, and bring back its default with null", () => {
    const shootDefaults = { version, addons: { metricsServer: { enabled: false } }, etcd: { backup } };
    const shoots = {
      off: { addons: { metricsServer: false }, etcd: { backup: false } },
      on: { addons: { metricsServer: null } },
    };
    const { off, on } = merged({ [STACK]: { shootDefaults, shoots } }).shoots;
    assert.deepEqual(
      [off.addons.metricsServer, off.etcd?.backup, on.addons?.metricsServer],
      [{ enabled: false }, undefined, undefined],
    );
  });

  it("count once where they come first, so a shared base undoes nothing", () => {
    const files = {
      "p/base.yaml": { seed: { namespace: "base", context: "base" } },
      "p/a.yaml": { extends: ["base.yaml"], seed: { namespace: "a" } },
      "p/b.yaml": { extends: ["../p/base.yaml"], seed: { context: "b" } },
      [STACK]: { extends: ["p/a.yaml", "p/b.yaml"] },
    };
    assert.deepEqual(merged(files).seed, { namespace: "a", context: "b" });
  });

  it("give what one file would, however its settings are dealt out among them", () => {
    const labels = fc.dictionary(fc.stringMatching(/^k[a-c]$/), fc.stringMatching(/^v[a-z]$/));
    fc.assert(
      fc.property(fc.array(labels, { minLength: 1, maxLength: 4 }), (parts) => {
        const profiles = parts.map((part, index) => [`${index}.yaml`, { shootDefaults: { labels: { ...part } } }]);
        const own = { extends: profiles.map(([name]) => name), shoots: { web: {} } };
        const { web } = merged({ ...Object.fromEntries(profiles), [STACK]: own }).shoots;
        assert.deepEqual(web.labels, Object.assign({}, ...parts));
      }),
      { seed: 20261230, numRuns: 25 },
    );
  });

  for (const off of [null, false]) {
    it(`let a stack switch off a block with ${off}`, () => {
      const { shoots } = merged({
        "a.yaml": { shootDefaults: { version, etcd: { backup } }, shoots: { web: { etcd: { backup } }, old: {} } },
        [STACK]: { extends: ["a.yaml"], shoots: { web: { etcd: { backup: off } }, old: off } },
      });
      assert.deepEqual(shoots, { web: { version, etcd: {} } });
    });
  }

  it("let it do so after the profile has dropped the block", () => {
    const own = { shootDefaults: { version }, shoots: { web: { maintenance: null, etcd: { backup: null } } } };
    assert.deepEqual(merged({ [STACK]: own }).shoots.web, { version, etcd: {} });
  });

  it("leave null and false to Helm in a chart's values", () => {
    const addons = (values) => ({ addons: { certManager: { values } } });
    const own = { shootDefaults: addons({ a: { x: 1 }, b: { x: 1 } }), shoots: { web: addons({ a: null, b: false }) } };
    assert.deepEqual(merged({ [STACK]: own }).shoots.web, addons({ a: null, b: false }));
  });

  it("refuse a key that switches off by having nothing under it", () => {
    const text = `config:\n  shootDefaults: {version: ${version}, labels: {a: b}}\n  shoots:\n    web:\n      labels:\n`;
    assertLines(lines({ [STACK]: text }), /^shoots\.web\.labels: has nothing under it.*prod\.yaml:5\)$/);
  });

  it("start each relative path at the file that names it", () => {
    const path = stackIn({
      "p/a.yaml": {
        seed: { kubeconfig: "seed.kubeconfig" },
        reconcile: { policyConfig: "policy.json" },
        shootDefaults: { addons: { manifests: [{ file: "quota.yaml" }] } },
      },
      [STACK]: { extends: ["p/a.yaml"], shoots: { a: {}, b: {} } },
    });
    const { seed, shoots, reconcile } = readStackFile(path).config as any;
    assert.deepEqual(
      [seed.kubeconfig, reconcile.policyConfig, shoots.b.addons.manifests[0].file],
      ["p/seed.kubeconfig", join(path, "../p/policy.json"), join(path, "../p/quota.yaml")],
    );
  });

  it("are read the same with a byte-order mark and CRLF", () => {
    const text = "\ufeffconfig:\r\n  seedbed:seed:\r\n    namespace: a\r\n";
    assert.deepEqual(merged({ "a.yaml": text, [STACK]: { extends: ["a.yaml"] } }).seed, { namespace: "a" });
  });

  const filler = `#${"x".repeat(600_000)}\n`;
  const many = Object.fromEntries(Array.from({ length: 1500 }, (_, index) => [`k${index}`, "v"]));
  const refusals: [string, object, RegExp][] = [
    ["that is missing", {}, /^extends: the profile "a\.yaml" does not exist.*\(Pulumi\.prod\.yaml:3\)$/],
    ["that is a folder", { "a.yaml/b": "" }, /^extends: "a\.yaml" is not a file/],
    ["that is empty", { "a.yaml": "" }, /^a\.yaml:1: is an empty profile/],
    [
      "in a cycle",
      { "a.yaml": { extends: ["b.yaml"] }, "b.yaml": { extends: ["a.yaml"] } },
      /cycle: Pulumi\.prod\.yaml extends a\.yaml extends b\.yaml extends a\.yaml.*\(b\.yaml:3\)$/,
    ],
    ["with credentials", { "a.yaml": { credentials: { web: { token: "canary" } } } }, /^credentials: .*\(a\.yaml:2\)$/],
    ["with a secret", { "a.yaml": { seed: { kubeconfig: { secure: "canary" } } } }, /^seed\.kubeconfig: a secret/],
    [
      "with a kubeconfig",
      { "a.yaml": { seed: { kubeconfig: "users:\n- canary\n" } } },
      /^seed\.kubeconfig: .*credential/,
    ],
    [
      "with a Secret",
      { "a.yaml": { shootDefaults: { addons: { manifests: [{ kind: "Secret", data: { a: "canary" } }] } } } },
      /manifests\.0: a Secret's value/,
    ],
    ["with another provider's key", { "a.yaml": { "aws:region": "canary" } }, /^a\.yaml:2: Pulumi reads no profile/],
    ["without `config`", { "a.yaml": "seed: {}\n" }, /^a\.yaml:1: a profile has only `config:`/],
    ["with a misspelt key", { "a.yaml": { shootDefault: {} } }, /did you mean seedbed:shootDefaults\? \(a\.yaml:2\)$/],
    [
      "too large with the others",
      { "a.yaml": `${filler}config: {extends: [b.yaml]}`, "b.yaml": filler },
      /^b\.yaml: is larger than 1 MiB, with the stack's other files/,
    ],
    [
      "whose defaults multiply",
      { "a.yaml": { shootDefaults: { labels: many }, shoots: Object.fromEntries(Object.entries(many).slice(0, 190)) } },
      /^shootDefaults: holds more than 200000 values/,
    ],
  ];
  for (const [what, files, expected] of refusals) {
    it(`refuse one ${what}`, () => {
      const found = lines({ ...files, [STACK]: { extends: ["a.yaml"] } });
      assertLines(found, expected);
      assert.doesNotMatch(found.join(), /canary/);
    });
  }

  it("name the file and line of a wrong value, through anchors and keys with dots", () => {
    const profile =
      "config:\n  seedbed:shootDefaults:\n    version: 1.34\n    labels: &l\n      a.b/c: '!'\n    annotations:\n      <<: *l\n      d: 1\n";
    assertLines(
      lines({ "a.yaml": profile, [STACK]: { extends: ["a.yaml"], shoots: { web: { workerless: "yes" } } } }),
      /^shoots\.web\.version: .*\(a\.yaml:3\)$/,
      /^shoots\.web\.workerless: .*\(Pulumi\.prod\.yaml:6\)$/,
      /^shoots\.web\.labels\.a\.b\/c: .*\(a\.yaml:5\)$/,
      /^shoots\.web\.annotations\.d: .*\(a\.yaml:8\)$/,
    );
  });
});

describe("a project's config", () => {
  const project = `name: seedbed\nruntime: nodejs\nstackConfigDir: stacks\nconfig:\n  extends: [a.yaml]\n  seedbed:seed:\n    default: {namespace: project, context: project}\n  seedbed:shoots:\n    value: {other: {}}\n`;
  const files = {
    "Pulumi.yaml": project,
    "a.yaml": { shootDefaults: { version }, seed: { context: "a" } },
    [`stacks/${STACK}`]: { shoots: { web: { workerless: true } } },
  };

  it("stands in for each top-level key that a stack lacks, below its profiles, in a command as in a run", () => {
    const folder = writeFiles(files);
    const { spec } = validateStackFile(join(folder, "stacks", STACK));
    assert.deepEqual([spec.seed.namespace, spec.seed.context, Object.keys(spec.shoots)], ["project", "a", ["web"]]);
    const handed = {
      extends: ["a.yaml"],
      seed: { namespace: "project", context: "project" },
      shoots: { web: { workerless: true } },
    };
    assert.deepEqual(validateStack(handed, "prod", { project: folder }).spec, spec);
  });

  it("lets a run find the lines and the profiles of the stack's file, and of no other", () => {
    const own = { extends: ["../a.yaml"], shoots: { web: { workerless: 1 } } };
    const folder = writeFiles({ ...files, [`stacks/${STACK}`]: own });
    assert.throws(() => validateStack(own, "prod", { project: folder }), /workerless: .*Pulumi\.prod\.yaml:6\)/);
    assert.throws(() => validateStack({ extends: ["b.yaml"] }, "prod", { project: folder }), /SEEDBED_STACK_FILE/);
  });
});

describe("seedbed config", () => {
  it("shows where each value came from, and hides every credential", () => {
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, stringData: { key: "canary" } };
    const path = stackIn({
      "a.yaml": { shootDefaults: { version } },
      [STACK]: {
        extends: ["a.yaml"],
        seed: { kubeconfig: "users:\n- canary\n" },
        shoots: {
          web: { addons: { manifests: [secret] }, kubeAPIServer: { files: { a: { fromCredentials: "licence" } } } },
        },
        credentials: { web: { licence: "canary" } },
      },
    });
    const text = describeConfig(validateStackFile(path));
    assert.match(text, /version: 1\.34\.3 # \S+\/a\.yaml:3\n +upgrade:\n +rehearse: true # default\n/);
    assert.match(text, /licence: <secret> # \S+prod\.yaml:\d+/);
    assert.doesNotMatch(text, /canary/);
  });
});

describe("the example fleet", () => {
  it("has 30 clusters on three seeds in under 300 lines, with no conflict", () => {
    const folder = relative("", resolve(ROOT, "examples/fleet"));
    const names = (readdirSync(folder, { recursive: true }) as string[]).filter((name) => name.includes("."));
    const stacks = names
      .filter((name) => /^Pulumi\..+\./.test(name))
      .map((name) => validateStackFile(join(folder, name)));
    assert.equal(stacks.flatMap(({ spec }) => Object.keys(spec.shoots)).length, 30);
    assert.equal(new Set(stacks.map(({ spec }) => spec.seed.context)).size, 3);
    assert.deepEqual(fleetProblems(stacks), []);
    assert.ok(
      names
        .map((name) => readFileSync(join(folder, name), "utf8"))
        .join("")
        .split("\n").length < 300,
    );
  });
});
