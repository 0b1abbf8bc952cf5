import * as pulumi from "@pulumi/pulumi";
import assert from "node:assert/strict";
import { valueOf } from "../components/runtime/barrier";
import { construct } from "../provider";
import { plainArguments } from "../provider/arguments";
import { packageSchema } from "../scripts/package-schema";
import { shootLines } from "./support/problems";
import { named, renderProgram, renderShoot } from "./support/render";

const SHOOT = "seedbed:index:Shoot";

describe("the Pulumi package", () => {
  it("makes the objects that a stack file does", async () => {
    const shoot = { version: "1.34.3", highAvailability: "node" };
    const inputs = { ...shoot, seed: {}, version: pulumi.output(shoot.version) };
    const made = await renderProgram(() => construct("web", SHOOT, inputs, {}));
    const filed = await renderShoot(shoot, { system: { enabled: false } });
    assert.ok(named(made.all, "Deployment").length > 3);
    assert.deepEqual(new Set(made.all), new Set(filed.all));
  });

  it("words a mistake as a stack file does", async () => {
    const wrong = { version: 1.3, endpoint: { prot: 1 } };
    const message = shootLines(wrong)
      .map((line) => `shoots.web.${line}`)
      .join("\n");
    await assert.rejects(
      renderProgram(() => construct("web", SHOOT, { seed: {}, ...wrong }, {})),
      { message },
    );
  });

  it("refuses a namespace that another shoot of the program has, and a secret host", async () => {
    const make = (name, more) => construct(name, SHOOT, { seed: {}, version: "1.34.3", ...more }, {});
    const twice = () => make("one", { namespace: "team" }).then(() => make("two", { namespace: "team" }));
    await assert.rejects(renderProgram(twice), /shoots\.two\.namespace: .*already that of shoots\.one/);
    await assert.rejects(
      plainArguments({ endpoint: { host: pulumi.secret("a.example") } }),
      /endpoint\.host: is a secret/,
    );
  });

  it("keeps secrets secret, wherever the engine has put the mark", async () => {
    const { seed, credentials, clusterDomain } = await plainArguments({
      seed: pulumi.secret({ kubeconfig: "content", namespace: "garden" }),
      credentials: pulumi.secret({ token: "canary" }),
      clusterDomain: pulumi.secret("hidden.example"),
    });
    assert.equal(seed.namespace, "garden");
    for (const secret of [seed.kubeconfig, credentials.token, clusterDomain]) assert.ok(await pulumi.isSecret(secret));
    assert.equal(await valueOf(credentials.token), "canary");
  });

  it("has no two keys that Python would spell alike, and gives each cloud its own spelling", async () => {
    for (const [name, { properties = {} }] of Object.entries<any>((packageSchema() as any).types)) {
      const keys = Object.keys(properties).map((key) => key.toLowerCase());
      assert.equal(new Set(keys).size, keys.length, name);
    }
    const { cloud } = await plainArguments({ cloud: { provider: "alibaba", vpcId: "a", REGION: "b" } });
    assert.deepEqual(cloud, { provider: "alibaba", vpcID: "a", REGION: "b" });
  });

  it("has a schema with descriptions, defaults and enums, in which no cloud gets another's defaults", () => {
    const { resources, types } = JSON.parse(JSON.stringify(packageSchema()));
    const { inputProperties, requiredInputs, properties } = resources[SHOOT];
    const typeOf = ({ $ref }) => types[$ref.replace("#/types/", "")];
    assert.deepEqual([requiredInputs, properties.kubeconfig.secret], [["seed", "version"], true]);
    const { serviceType } = typeOf(inputProperties.endpoint).properties;
    assert.deepEqual(
      [serviceType.default, serviceType.description],
      ["LoadBalancer", "How the API server is exposed."],
    );
    assert.deepEqual(
      typeOf(serviceType).enum.map(({ value }) => value),
      ["LoadBalancer", "NodePort", "ClusterIP"],
    );
    const cloud = typeOf(inputProperties.cloud);
    assert.deepEqual(
      [cloud.required, Object.values<any>(cloud.properties).filter((key) => "default" in key)],
      [["provider"], []],
    );
  });
});
