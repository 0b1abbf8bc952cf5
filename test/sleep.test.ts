import assert from "node:assert/strict";
import { join } from "node:path";
import { renderConfig } from "../cli/render";
import { readStackFile } from "../cli/stack-file";
import { EXAMPLES } from "./support/clouds";
import { named } from "./support/render";

const FILES = [join(__dirname, "fixtures/Pulumi.everything.yaml"), join(EXAMPLES, "Pulumi.aws.yaml")];

// Asleep the steps run backwards, so one that takes a value from an earlier step waits for ever.
describe("a shoot that falls asleep", () => {
  for (const file of FILES) {
    it(`declares every workload that it had, with no pod: ${file.split("/").at(-1)}`, async () => {
      const { config } = readStackFile(file) as any;
      const workloads = async (hibernated) => {
        const shoots = Object.entries<any>(config.shoots).map(([name, shoot]) => [name, { ...shoot, hibernated }]);
        const { seed } = (await renderConfig({ ...config, shoots: Object.fromEntries(shoots) }, "prod")).objects;
        const all = [...named(seed, "Deployment"), ...named(seed, "StatefulSet")];
        const own = all.filter(({ metadata }) => metadata.namespace.startsWith("shoot--"));
        return Object.fromEntries(own.map(({ metadata, spec }) => [metadata.name, spec.replicas]));
      };
      const awake = Object.keys(await workloads(false));
      assert.deepEqual(await workloads(true), Object.fromEntries(awake.map((name) => [name, 0])));
    });
  }
});
