import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { configureRules } from "../../cli/check-settings";
import { renderFile } from "../../cli/render";
import { evaluate } from "../../policy/evaluate";
import { resourceOf } from "../../policy/resource";
import { ROOT } from "../support/stack";

describe("the examples", () => {
  for (const file of [
    "Pulumi.dev.yaml",
    ...readdirSync(join(ROOT, "examples"))
      .filter((name) => /^Pulumi\..+\.yaml$/.test(name))
      .map((name) => `examples/${name}`),
  ]) {
    it(`${file} breaks no mandatory rule`, async () => {
      const resources = (await renderFile(join(ROOT, file))).resources.map(resourceOf);
      assert.deepEqual(
        evaluate(configureRules({}), resources).violations.filter(({ level }) => level === "mandatory"),
        [],
      );
    });
  }
});
