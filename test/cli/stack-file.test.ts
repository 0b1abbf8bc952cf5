import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { stringify } from "yaml";
import { readStackFile, readStackText } from "../../cli/stack-file";
import { readYaml } from "../../components/config/yaml";
import { parseStack } from "../../components/spec/parse";
import { assertLines, linesOf } from "../support/problems";

const CLEAN = 'config:\n  seedbed:shoots:\n    a: {version: "1.34.3"}\n    b: {version: "1.34.3", hibernated: true}\n';
const lines = (text) =>
  linesOf(() => {
    const { config, problems } = readStackText(text, "FILE");
    return parseStack(config, "prod", problems);
  });

describe("reading a stack file", () => {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-file-"));
  const read = (content, name = "Pulumi.prod.yaml") => (
    writeFileSync(join(folder, name), content),
    readStackFile(join(folder, name))
  );
  after(() => rmSync(folder, { recursive: true }));

  const savings = {
    "with a byte-order mark and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    "as UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
    "with comments and document marks": `---\n# note\n${CLEAN.replace("config:", "config: # note")}---\n`,
    "with anchors, in another order":
      'config:\n  seedbed:shoots:\n    b: &b {hibernated: true, <<: &a {version: "1.34.3"}}\n    a: *a\n',
    "without the project's name": CLEAN.replace("seedbed:", ""),
    "beside other programs' config": `encryptionsalt: x\n${CLEAN}  aws:region: eu\n`,
  };
  for (const [how, content] of Object.entries(savings))
    it(`gives the same config ${how}`, () => assert.equal(JSON.stringify(read(content)), JSON.stringify(read(CLEAN))));

  it("takes the stack's name from the file's", () => {
    assert.deepEqual(
      ["Pulumi.eu.prod.yml", "shoots.yaml"].map((name) => read(CLEAN, name).stack),
      ["eu.prod", "dev"],
    );
  });

  it("types unquoted values as Pulumi does", () => {
    const { numbers, texts, dates, merged } = readStackFile(join(__dirname, "../fixtures/scalars.yaml")).config
      .shoots as any;
    assert.deepEqual(numbers, [1.3, 8, 15, 31, 5, 1000, 8, 1000, 1, -16, 0.5, 5, 12000]);
    assert.deepEqual(
      texts.filter((text) => typeof text !== "string"),
      [],
    );
    assert.deepEqual(dates, ["2026-12-01 00:00:00 +0000 UTC", "2026-12-01 03:00:00 +0000 UTC", "2026-12-01"]);
    assert.deepEqual(merged, { a: 1, b: { e: 5 }, d: 4 });
  });

  it("reads back any value that is written with its text in quotes", () => {
    const value = fc.jsonValue({ maxDepth: 3 }).map((json) => JSON.parse(JSON.stringify(json)));
    const written = (json) => stringify(json, { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "QUOTE_DOUBLE" });
    fc.assert(
      fc.property(value, (json) => assert.deepEqual(readYaml(written(json), "FILE").value, json)),
      { seed: 20261225, numRuns: 100 },
    );
  });

  it("refuses a file that is missing, too large or not text", () => {
    assert.throws(() => readStackFile(join(folder, "none")), /none: does not exist/);
    assert.throws(() => read("#".repeat(2 ** 20 + 1)), /larger than 1 MiB/);
    assert.throws(() => read(Buffer.from("# caf\xe9\n", "latin1")), /save it as UTF-8/);
  });

  const bomb = Array.from(
    { length: 9 },
    (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level}, `.repeat(9)}]\n`,
  ).join("");
  const refusals: [string, string, RegExp][] = [
    ["a tab", "config:\n\tseedbed:seed: {}\n", /^FILE:2: a tab/],
    ["a no-break space", "config:\n  seedbed:seed:\u00a0{}\n  a: b\n", /^FILE:2: .*no-break space/],
    ["a key given twice", `${CLEAN}    a: {}\n`, /^FILE:5: .*already in its block/],
    ["a second document", `${CLEAN}---\nconfig: {}\n`, /^FILE:5: a second document/],
    ["aliases that multiply", `a0: &a0 x\n${bomb}`, /more than 200000 values/],
    ["an alias of itself", "config: &a {b: *a}\n", /^FILE:1: an alias/],
    ["a merge that lacks its *", "config:\n  <<: base\n", /^FILE:2: << takes a map/],
    ["an unquoted schedule", "config:\n  a: */5 * * * *\n", /^FILE:2: .*begins with \*/],
    ["an infinite number", "config:\n  a: .inf\n", /^FILE:2: .*infinite/],
    ["deep brackets", "[".repeat(50) + "]".repeat(50), /nested more than 40/],
    ["deep indentation", `${"- ".repeat(50)}x`, /nested more than 40/],
    ["shoots outside config", "seedbed:shoots: {}\n", /^seedbed:shoots: .*indent it under config/],
    [
      "JSON text nested thousands deep",
      `config:\n  seedbed:shoots: '${"[".repeat(9000)}${"]".repeat(9000)}'\n`,
      /nested more than 40/,
    ],
    ["a project file", "name: seedbed\nruntime: nodejs\n", /^FILE: is a project file/],
  ];
  for (const [what, text, expected] of refusals) it(`refuses ${what}`, () => assertLines(lines(text), expected));

  it("lets as many shoots as a stack may hold share an anchor", () => {
    const shoots = Array.from({ length: 200 }, (_, index) => `s${index}: {<<: *base}\n`).join("");
    const { value } = readYaml(`v: &v 1.34.3\nbase: &base {version: *v}\n${shoots}`, "FILE") as any;
    assert.deepEqual(value.s199, { version: "1.34.3" });
  });

  it("warns of an unquoted date, in any zone", () => {
    const { problems: warnings } = readYaml('a: 2026-12-01\nb: "2026-12-01"\nc: 2026-12-01T03:00:00.5+02:00\n', "FILE");
    assert.deepEqual(
      warnings.map(({ path }) => path),
      ["FILE:1", "FILE:3"],
    );
  });

  it("warns of a no-break space that is valid YAML, and of a zero that a chart would lose", () => {
    const { problems: warnings } = readYaml("\u00a0a: 1.30\nvalues: {b: 1.30, c: 0.50, d: '1.30'}\n", "FILE");
    assertLines(
      warnings.map(({ path, message }) => `${path} ${message}`),
      /:1 .*no-break space/,
      /:2 YAML reads 1.30 as 1.3/,
    );
  });

  it("refuses a value of its own that Pulumi would change, and lets another provider's pass", () => {
    const text = `${CLEAN}  seedbed:shootDefaults:\n    annotations: {until: 2026-12-01}\n    addons: {headlamp: {values: {tag: 1.30}}}\n  aws:since: 2026-12-01\n`;
    const { problems } = readYaml(text, "FILE");
    assert.deepEqual(
      problems.map(({ path, warning }) => [path, warning]),
      [
        ["FILE:6", false],
        ["FILE:7", false],
        ["FILE:8", true],
      ],
    );
  });

  it("warns of an empty file", () => assertLines(lines("# nothing\n"), /^warning: FILE: is empty/));

  it("never quotes a credential, however it is mistyped", () => {
    for (const value of [
      '"canary',
      "*canary",
      "!canary x",
      "canary: x",
      "@canary",
      '"\\canary"',
      "[canary",
      "|canary",
      "{{canary}}",
    ]) {
      const text = lines(`${CLEAN}  seedbed:credentials:\n    a:\n      token: ${value}\n   `).join("\n");
      assert.match(text, /^FILE:\d/);
      assert.doesNotMatch(text, /canary/);
    }
  });

  it("takes encrypted credentials, and warns of plain ones, and refuses encrypted settings", () => {
    const warnings = (text) =>
      readStackText(`config:\n  ${text}\n`, "FILE").problems.map(({ path, warning }) => [path, warning]);
    assert.deepEqual(warnings("seedbed:credentials: {a: {token: {secure: v1}, other: plain}}"), [
      ["credentials.a.other", true],
    ]);
    assertLines(
      lines(`${CLEAN}  seedbed:seed: {kubeconfig: {secure: v1}, proxy: {url: {secure: v1}}}\n`),
      /^seed\.proxy\.url: is encrypted/,
    );
  });
});
