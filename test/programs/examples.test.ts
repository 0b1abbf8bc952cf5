import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { renderConfig } from "../../cli/render";
import { readStackFile } from "../../cli/stack-file";
import { CLOUDS } from "../../components/clouds";
import { startApiServer } from "../support/api-server";
import { EXAMPLES } from "../support/clouds";
import { succeeds } from "../support/stack";

const FILES = readdirSync(EXAMPLES).filter((name) => /^Pulumi\..+\.yaml$/.test(name));

/** A render shows a chart as one entry that is no object, hides each Secret's data, and cannot know the endpoint's address. */
function sendable(objects) {
  const filled = (data) =>
    data && Object.fromEntries(Object.keys(data).map((key) => [key, Buffer.from("{}").toString("base64")]));
  const addressed = JSON.parse(JSON.stringify(objects).replaceAll("<address>", "192.0.2.10"));
  return addressed
    .filter(({ kind }) => kind !== "HelmChart")
    .map((object) => (object.kind === "Secret" ? { ...object, data: filled(object.data) } : object));
}

describe("the example stacks, on a real API server", () => {
  let server, sample;
  const accepted = new Set();
  const isNew = (object) => !accepted.has(JSON.stringify(object));
  // Under a manager of its own, or `accept` would strip the namespace of its labels again.
  const apply = (items, ...flags) =>
    server.attempt(
      ["apply", "--server-side", "--field-manager=examples", ...flags, "-f", "-"],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );

  before(async () => (server = await startApiServer()));
  after(() => server?.stop());

  it("cover every cloud", () => {
    assert.deepEqual(
      Object.keys(CLOUDS).filter((provider) => !FILES.includes(`Pulumi.${provider}.yaml`)),
      [],
    );
  });

  for (const file of FILES) {
    it(`${file}: every object passes strict validation, and every pod on the seed its namespace's security level`, async () => {
      // Under one stack name most objects are the same in every example, and need to be sent only once.
      const { objects } = await renderConfig(readStackFile(join(EXAMPLES, file)).config, "prod");
      const [seed, ...shoots] = [objects.seed, ...Object.values(objects.shoots)].map((cluster) =>
        sendable(cluster).filter(isNew),
      );
      await server.accept([...seed, ...shoots.flat()]);

      // Only pods are admitted against the level, and only in a namespace that is stored with its labels.
      const homes = seed.filter(({ kind }) => ["Namespace", "PriorityClass"].includes(kind));
      if (homes.length > 0) await succeeds(apply(homes));
      const deployments = seed.filter(({ kind }) => kind === "Deployment");
      const pods = deployments.map(({ metadata: { name, namespace }, spec }) => ({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name, namespace },
        spec: spec.template.spec,
      }));
      await succeeds(apply(pods, "--dry-run=server"));
      sample = pods.find(({ metadata }) => metadata.name === "cloud-controller-manager") ?? sample;
      for (const object of [...seed, ...shoots.flat()]) accepted.add(JSON.stringify(object));
    });
  }

  it("would fail on an unknown field, and on a pod above the level", async () => {
    await assert.rejects(server.accept([{ ...sample, spec: { ...sample.spec, hostNetwrk: true } }]), /hostNetwrk/);
    await assert.rejects(
      succeeds(apply([{ ...sample, spec: { ...sample.spec, hostNetwork: true } }], "--dry-run=server")),
      /violates PodSecurity "restricted/,
    );
  });
});
