import assert from "node:assert/strict";
import { optionalAddonProblems, optionalAddonsSchema } from "../../components/spec/optional-addons";
import { parseStack } from "../../components/spec/parse";
import { formatProblem, SpecError } from "../../components/spec/problems";

const on = { enabled: true };
const issuer = { ...on, email: "ops@example.com" };
const pinned = { name: "app", repository: "https://charts.example.com", version: "1.2.3" };
const object = (kind, rest = {}) => ({ apiVersion: "v1", kind, metadata: { name: "a" }, ...rest });
const restricted = { ...on, loadBalancerSourceRanges: ["198.51.100.0/24"] };

/** The lines that a user would see about these addons. */
function verdict(addons, shoot = {}) {
  const about = (problems) =>
    problems
      .filter(({ path }) => path.startsWith("shoots.web.addons"))
      .map(formatProblem)
      .map((line) => line.replace("shoots.web.addons.", ""));
  try {
    return about(parseStack({ shoots: { web: { version: "1.34.3", ...shoot, addons } } }, "prod").warnings);
  } catch (error) {
    assert.ok(error instanceof SpecError, error);
    return about(error.problems);
  }
}

describe("the config of optional addons", () => {
  const CASES: [string, object, RegExp[], object?][] = [
    ["accepts the successors without a word", { gateway: on, headlamp: on, certManager: issuer }, []],
    [
      "accepts charts and objects on a workerless shoot",
      { charts: [pinned], manifests: [object("ConfigMap")] },
      [],
      { workerless: true },
    ],
    ["accepts a chart's folder", { charts: [{ name: "a", path: "test/fixtures/greeter" }] }, []],
    [
      "warns of ingress-nginx on its last version",
      { nginxIngress: on },
      [/^warning: nginxIngress.enabled: .*retired.*addons.gateway/],
      { version: "1.35.8" },
    ],
    [
      "refuses it on the next",
      { nginxIngress: on },
      [/^nginxIngress.enabled: .*1.36.4.*addons.gateway/],
      { version: "1.36.4" },
    ],
    [
      "warns of the dashboard on its last version",
      { kubernetesDashboard: on },
      [/^warning: kubernetesDashboard.enabled: .*addons.headlamp/],
    ],
    [
      "refuses it on the next",
      { kubernetesDashboard: on },
      [/^kubernetesDashboard.enabled: .*1.35.8.*addons.headlamp/],
      { version: "1.35.8" },
    ],
    ["refuses the gateway on an old version", { gateway: on }, [/^gateway.enabled: .*1.33/], { version: "1.32.13" }],
    [
      "warns of cert-manager there",
      { certManager: on },
      [/^warning: certManager.enabled: .*1.33/],
      { version: "1.32.13" },
    ],
    ["points from kubeLego to certManager", { kubeLego: on }, [/^kubeLego: .*certManager/]],
    ["refuses kube2iam off AWS", { kube2iam: on }, [/^kube2iam.enabled: .*AWS/]],
    [
      "refuses a typed list",
      { manifests: [object("PodList", { items: [] })] },
      [/^manifests.0: a PodList is not one object/],
    ],
    ["refuses a bad base role", { kube2iam: { baseRoleARN: "admin" } }, [/^kube2iam.baseRoleARN: "admin"/]],
    [
      "refuses a bad range",
      { gateway: { loadBalancerSourceRanges: ["10.0.0.0/33"] } },
      [/^gateway.loadBalancerSourceRanges.*10.0.0.0\/33/],
    ],
    ["refuses a bad address", { certManager: { ...on, email: "ops" } }, [/^certManager.email: "ops"/]],
    [
      "refuses staging without an address",
      { certManager: { ...on, staging: true } },
      [/^certManager.staging: .*email/],
    ],
    [
      "refuses a solver that is off",
      { certManager: { ...issuer, solver: "gateway" } },
      [/^certManager.solver: .*addons.gateway/],
    ],
    ["warns of an issuer that nothing answers for", { certManager: issuer }, [/^warning: certManager: .*IngressClass/]],
    [
      "warns of ranges that keep challenges out",
      { gateway: restricted, certManager: issuer },
      [/^warning: gateway.loadBalancerSourceRanges: .*Let's Encrypt/],
    ],
    ["refuses pods on a workerless shoot", { headlamp: on }, [/^headlamp.enabled: .*workerless/], { workerless: true }],
    [
      "refuses a Job there",
      { deferredManifests: [object("ConfigMap")] },
      [/^deferredManifests: .*workerless/],
      { workerless: true },
    ],
    ["refuses a floating chart", { charts: [{ ...pinned, version: "^1.2.0" }] }, [/^charts.0.version: .*exact/]],
    ["refuses an unpinned chart", { charts: [{ ...pinned, version: undefined }] }, [/^charts.0.version: is missing/]],
    ["refuses a chart from nowhere", { charts: [{ name: "a" }] }, [/^charts.0.repository: is missing/]],
    [
      "refuses a repository's alias",
      { charts: [{ ...pinned, chart: "bitnami/nginx" }] },
      [/^charts.0.chart: .*repository/],
    ],
    [
      "refuses a mirror with a password, and does not show it",
      { chartRepository: "https://me:hunter2@example.com" },
      [/^chartRepository: (?!.*hunter2)/],
    ],
    [
      "refuses a folder with no chart",
      { charts: [{ name: "a", path: "test/fixtures" }] },
      [/^charts.0.path: .*Chart.yaml/],
    ],
    [
      "refuses a version beside a folder",
      { charts: [{ name: "a", path: "test/fixtures/greeter", version: "1.0.0" }] },
      [/^charts.0.version: .*path/],
    ],
    ["refuses two releases of one name", { charts: [pinned, pinned] }, [/^charts.1.name: "app"/]],
    [
      "refuses the name of an addon's release",
      { headlamp: on, charts: [{ ...pinned, name: "headlamp" }] },
      [/^charts.0.name: "headlamp"/],
    ],
    [
      "refuses a password in place of its key, and does not show it",
      { charts: [{ ...pinned, secretValues: { pw: "hunter2" } }] },
      [/^charts.0.secretValues.pw: (?!.*hunter2)/],
    ],
    [
      "refuses an object with no name",
      { manifests: [object("ConfigMap", { metadata: {} })] },
      [/^manifests.0.metadata.name: /],
    ],
    [
      "refuses one object spelled twice",
      { manifests: [object("Pod"), object("Pod", { metadata: { name: "a", namespace: "default" } })] },
      [/^manifests.1: Pod a/],
    ],
    ["refuses a deferred Secret", { deferredManifests: [object("Secret")] }, [/^deferredManifests.0: .*Secret/]],
    [
      "warns of a Secret in plain config",
      { manifests: [object("Secret", { stringData: { a: "b" } })] },
      [/^warning: manifests.0: .*Secret/],
    ],
  ];
  for (const [title, addons, expected, shoot] of CASES) {
    it(title, () => {
      const lines = verdict(addons, shoot);
      assert.equal(lines.length, expected.length, lines.join("\n"));
      expected.forEach((pattern, index) => assert.match(lines[index], pattern));
    });
  }

  const paths = (addons, cluster) =>
    optionalAddonProblems(
      {
        addons: optionalAddonsSchema.parse(addons),
        version: "1.34.3",
        networkPlugin: "calico",
        workerless: false,
        credentials: {},
        ...cluster,
      },
      "web",
    ).map(({ path }) => path);

  it("needs kube2iam's interface only without Calico", () => {
    assert.deepEqual(paths({ kube2iam: on }, { cloud: "aws" }), []);
    assert.deepEqual(paths({ kube2iam: on }, { cloud: "aws", networkPlugin: "none" }), [
      "web.addons.kube2iam.hostInterface",
    ]);
  });

  it("refuses ranges on a cloud that ignores them", () => {
    assert.deepEqual(paths({ gateway: restricted }, { cloud: "aws" }), []);
    assert.deepEqual(paths({ gateway: restricted }, { cloud: "hetzner" }), [
      "web.addons.gateway.loadBalancerSourceRanges",
    ]);
  });
});
