import assert from "node:assert/strict";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { objectsOf } from "../../cli/objects";
import { renderConfig, toYAML } from "../../cli/render";
import { readStackFile } from "../../cli/stack-file";
import { CONTAINER_NAMES } from "../../components/spec/override-names";
import { containerNames } from "../../scripts/container-names";
import { exampleOf } from "../support/clouds";
import { containerOf, named, one, podOf, renderShoot } from "../support/render";

describe("rendering", () => {
  const { config } = readStackFile(join(__dirname, "../fixtures/Pulumi.everything.yaml"));
  let objects, resources;
  before(async () => ({ objects, resources } = await renderConfig(config, "prod")));

  it("sorts objects by cluster, namespaces first", () => {
    assert.equal(objects.seed[0].kind, "Namespace");
    assert.equal(one(objects.seed, "StatefulSet", "etcd").metadata.namespace, "shoot--prod--web");
    assert.deepEqual([named(objects.seed, "Endpoints").length, named(objects.shoots.web, "Endpoints").length], [0, 1]);
  });

  it("shows placeholders for secrets and checksums", () => {
    assert.deepEqual(
      [...new Set(named(objects.seed, "Secret").flatMap(({ data }) => Object.values(data)))],
      ["<secret>"],
    );
    assert.equal(
      podOf(objects.seed, "kube-apiserver").metadata.annotations["checksum/secret-kube-apiserver"],
      "<checksum>",
    );
  });

  it("lets no credential reach a component", () => {
    assert.doesNotMatch(JSON.stringify(resources), new RegExp(`canary|${btoa("canary")}`));
    assert.ok(JSON.stringify(resources).includes(btoa("<credentials.web.token>")));
  });

  it("gives the same bytes in whatever order resources register", () => {
    const onSeed = resources.filter(({ type, provider }) => type.startsWith("kubernetes:") && provider === "seed/seed");
    assert.equal(JSON.stringify(objectsOf(onSeed.reverse())), JSON.stringify(objects.seed));
  });

  it("has no container that `resources` could not name, and no image that the registry override misses", () => {
    const pods = [...objects.seed, ...objects.shoots.web]
      .map(({ spec }) => (spec?.jobTemplate?.spec ?? spec)?.template?.spec)
      .filter((pod) => pod?.containers);
    const containers = pods.flatMap((pod) => [...(pod.initContainers ?? []), ...pod.containers]);
    // The capacity reserve and the router belong to the seed, and have their own settings.
    assert.deepEqual(
      containers.map(({ name }) => name).filter((name) => !CONTAINER_NAMES.includes(name)),
      ["pause-container", "router"],
    );
    assert.deepEqual(
      containers.map(({ image }) => image).filter((image) => !image.startsWith("mirror.example.com:5000/k8s/")),
      [],
    );
  });

  it("knows the containers of every cloud and every part, and no others", async () => {
    assert.deepEqual(CONTAINER_NAMES, await containerNames(), "the names are stale; run npm run generate");
  }).timeout(120_000);

  it("lets `resources` name a container that only one cloud has", async () => {
    const { shoot, credentials } = exampleOf("digitalocean");
    const prepare = { requests: { cpu: "7m" } };
    const { inside } = await renderShoot({ ...shoot, resources: { prepare } }, {}, credentials);
    assert.deepEqual(containerOf(inside, "csi-driver-node", "prepare").resources.requests, prepare.requests);
  });

  it("prints YAML that kubectl would read as the same objects", () => {
    const sample = {
      seed: [{ kind: "ConfigMap", metadata: { name: "a" }, data: { on: "no", mode: "0640" } }],
      shoots: { web: objects.shoots.web.slice(0, 3) },
    };
    assert.deepEqual(
      parseAllDocuments(toYAML(sample), { version: "1.1" }).map((document) => document.toJS()),
      [...sample.seed, ...sample.shoots.web],
    );
  });
});

describe("objects from resources", () => {
  const resource = (type, name, inputs) => ({ type: `kubernetes:${type}`, name, provider: "web/shoot", inputs });

  it("lists an object once, with all its patches", () => {
    const patch = (name, labels) =>
      resource("core/v1:NamespacePatch", name, {
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: "default", labels },
      });
    assert.deepEqual(
      objectsOf([patch("b", { b: "2" }), patch("a", { a: "1" })]).map(({ metadata }) => metadata.labels),
      [{ a: "1", b: "2" }],
    );
  });

  it("lists a chart as one entry, from either kind of repository", () => {
    const common = { name: "x", namespace: "y", version: "1.0.0", values: { a: 1 } };
    const entry = (repository) => [
      {
        kind: "HelmChart",
        metadata: { name: "x", namespace: "y" },
        chart: "app",
        repository,
        values: { a: 1 },
        version: "1.0.0",
      },
    ];
    assert.deepEqual(
      objectsOf([
        resource("helm.sh/v3:Release", "x", {
          ...common,
          chart: "app",
          repositoryOpts: { repo: "https://example.com" },
        }),
      ]),
      entry("https://example.com"),
    );
    assert.deepEqual(
      objectsOf([resource("helm.sh/v4:Chart", "x", { ...common, chart: "oci://example.com/charts/app" })]),
      entry("oci://example.com/charts"),
    );
  });
});
