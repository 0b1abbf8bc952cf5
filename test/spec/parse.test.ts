import assert from "node:assert/strict";
import fc from "fast-check";
import { parseStack } from "../../components/spec/parse";
import { stackConfigOf } from "../../components/spec/stack-config";
import { sections } from "../../scripts/config-reference";
import { assertLines, shootLines, stackLines } from "../support/problems";

const web = { version: "1.34.3" };
const SEED = 20261225;
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`s${index}`, web]));

describe("validating a stack", () => {
  it("reports every error at once: of fields, across fields, and of all shoots", () => {
    const shoots = {
      a: { version: "x", hibernate: true, networks: { pods: "10.0.0.0/12", services: "10.1.0.0/16" } },
      b: {},
    };
    assertLines(
      stackLines({ seed: { zones: "a" }, shoots }),
      /^seed\.zones: /,
      /^shoots\.a\.version: /,
      /^shoots\.a\.hibernate: /,
      /^shoots\.a\.networks\.services: .*overlaps/,
      /^shoots\.b\.version: is missing/,
    );
  });

  it("gives no verdict that rests on an invalid or misspelt field", () => {
    assertLines(shootLines({ networks: { pods: "y", services: "100.96.0.0/16" } }), /^networks\.pods: /);
    assertLines(shootLines({ networks: { pod: "10.0.0.0/12", services: "100.96.0.0/16" } }), /^networks\.pod: /);
    assertLines(shootLines({ highAvailability: "zone" }, { zones: "a,b,c" }), /^seed\.zones: /);
    assertLines(
      shootLines({ version: "1.30", kubeAPIServer: { featureGates: { SidecarContainers: false } } }),
      /^version: /,
    );
  });

  it("refuses a name or a stack that gives an invalid namespace, unless one is set", () => {
    assertLines(stackLines({ shoots: { ["a".repeat(60)]: web } }), /^shoots\.a{60}\.namespace: .*73 characters/);
    assertLines(stackLines({ shoots: { Web_1: web } }), /^shoots\.Web_1: .*not a valid name/);
    assertLines(stackLines({ shoots: { web } }, "Prod.eu"), /^shoots\.web\.namespace: .*the stack's/);
    assertLines(stackLines({ shoots: { web: { ...web, namespace: "web" } } }, "Prod.eu"));
  });

  it("refuses two shoots with one namespace or node port", () => {
    assertLines(
      stackLines({ shoots: { a: web, b: { ...web, namespace: "shoot--prod--a" } } }),
      /^shoots\.b\.namespace: .*shoots\.a/,
    );
    const exposed = { ...web, endpoint: { serviceType: "NodePort", nodePort: 30443, address: "192.0.2.1" } };
    assertLines(stackLines({ shoots: { a: exposed, b: exposed } }), /^shoots\.b\.endpoint\.nodePort: .*shoots\.a/);
  });

  it("takes names that JavaScript's objects also have", () => {
    assert.deepEqual(parseStack({ shoots: { constructor: web } }, "prod").spec.credentials, { constructor: {} });
    assertLines(stackLines({ shoots: JSON.parse('{"__proto__": {}}') }), /__proto__: cannot be a key/);
  });

  it("warns of more than three shoots, and refuses more than 200", () => {
    assertLines(stackLines({ shoots: many(3) }));
    assertLines(stackLines({ shoots: many(4) }), /^warning: shoots: 4 shoots/);
    assertLines(stackLines({ shoots: many(201) }), /^shoots: 201 shoots are more than the 200/);
  });

  it("refuses a list past its limit without validating each entry", () => {
    assertLines(
      shootLines({ kubeAPIServer: { extraSANs: Array(2001).fill(1) } }),
      /^kubeAPIServer\.extraSANs: has 2001 entries/,
    );
  });

  it("refuses a config that contains itself", () => {
    const loop: any = { ...web };
    loop.endpoint = loop;
    assertLines(stackLines({ shoots: { web: loop } }), /nested more than 40 levels/);
  });

  it("refuses a misspelt top-level key, which would otherwise delete every shoot", () => {
    const config = stackConfigOf({
      "seedbed:shoot": "{}",
      "seedbde:shoots": "{}",
      "aws:region": "x",
      "seedbed:seed": '{"zones": ["a"]}',
    });
    assertLines(
      stackLines(config),
      /^shoot: .*did you mean seedbed:shoots\?/,
      /^seedbde:shoots: .*did you mean seedbed:shoots\?/,
    );
  });
});

describe("credentials in messages", () => {
  const CANARY = "canary7f3a";
  const configs = {
    "as the whole block": { credentials: CANARY },
    "as a shoot's entry": { credentials: { web: CANARY } },
    "in a list": { credentials: { web: { token: [CANARY] } } },
    "as a key, for want of a space": { credentials: { web: { [`token:${CANARY}`]: null } } },
    "as a key with no value": { credentials: { web: { [CANARY]: null }, [CANARY]: null } },
    "for an unknown shoot": { credentials: { wbe: { token: CANARY } } },
    "indented into the shoot": { shoots: { web: { ...web, token: CANARY } } },
    "indented as a shoot": { shoots: { web, token: CANARY } },
    "in a proxy's bad URL": { seed: { proxy: { url: `socks://user:${CANARY}@proxy` } } },
  };
  for (const [where, config] of Object.entries(configs)) {
    it(`refuses, without quoting it, one ${where}`, () => {
      const text = stackLines({ shoots: { web }, ...config }).join("\n");
      assert.match(text, /^(credentials|shoots|seed)/);
      assert.ok(!text.includes(CANARY), text);
    });
  }
});

describe("the parser, for any input", () => {
  const paths = sections().shoot.map(({ path }) => path.replaceAll("<name>", "a").replaceAll("[]", "").split("."));
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(true, false, 1, 24, "a", "1m", "10Gi", "1.31.4", "10.0.0.0/16", "fd00::/56", "hetzner"),
  );
  const shoot = fc.array(fc.tuple(fc.constantFrom(...paths), value), { maxLength: 4 }).map((changes) => {
    const result = { ...web };
    for (const [path, leaf] of changes) {
      const parent = path
        .slice(0, -1)
        .reduce((node, key) => (node[key] = { ...(typeof node[key] === "object" ? node[key] : {}) }), result);
      parent[path.at(-1)] = leaf;
    }
    return result;
  });

  it("either refuses it with one located line for each problem, or gives a spec that parses to itself", () => {
    const outcomes = { refused: 0, taken: 0 };
    fc.assert(
      fc.property(shoot, (input) => {
        const before = JSON.stringify(input);
        const lines = stackLines({ shoots: { web: input } });
        assert.equal(JSON.stringify(input), before);
        for (const line of lines) assert.match(line, /^(warning: )?(shoots|credentials|seed)\.[^\n\0]*: [^\n\0]+$/);
        if (lines.some((line) => !line.startsWith("warning"))) return void outcomes.refused++;
        const { spec } = parseStack({ shoots: { web: input } }, "prod");
        assert.deepEqual(parseStack(spec, "prod").spec, spec);
        outcomes.taken++;
      }),
      { seed: SEED, numRuns: 300 },
    );
    assert.ok(outcomes.refused > 0 && outcomes.taken > 0, JSON.stringify(outcomes));
  });

  it("is blind to order and repeats in a set", () => {
    const names = ["a.example.com", "b.example.com", "c.example.com"];
    const specOf = (list) =>
      parseStack({ seed: { zones: list }, shoots: { web: { ...web, kubeAPIServer: { extraSANs: list } } } }, "prod")
        .spec;
    fc.assert(
      fc.property(fc.shuffledSubarray([...names, ...names], { minLength: 5 }), (list) =>
        assert.deepEqual(specOf(list), specOf(names)),
      ),
      { seed: SEED, numRuns: 20 },
    );
  });
});
