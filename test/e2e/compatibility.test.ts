import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { seed } from "../support/stack";
import { readState, STATES, storedStack } from "../support/stored-state";

const NAMESPACE = "shoot--stored--web";

/** Keys, authorities, volumes and what holds them. Certificates are meant to be replaced. */
const isPrecious = (urn) =>
  /(Stash|Namespace|PersistentVolumeClaim|StatefulSet|providers:kubernetes)::/.test(urn) &&
  !urn.includes("/certificate/");

describe("today's code over a stored state", () => {
  afterEach(() => seed.text("delete", "namespace", NAMESPACE, "--ignore-not-found"));

  for (const name of readdirSync(STATES)) {
    it(`replaces no key, volume or authority of ${name}`, async () => {
      const { config, state } = readState(name);
      const {
        resources,
        secrets_providers: {
          state: { salt },
        },
      } = state.deployment;
      const facts = (suffix) => resources.find(({ urn }) => urn.endsWith(suffix)).inputs.input;
      // Previews try updates on the seed, so it gets the objects back, stopped and without their secrets.
      await seed.apply(
        ...resources
          .filter(
            ({ provider, inputs }) =>
              provider?.includes("::seed/seed::") &&
              [inputs.metadata.name, inputs.metadata.namespace].includes(NAMESPACE),
          )
          .map(({ inputs }) => ({
            ...inputs,
            ...(inputs.kind === "Secret" && { data: {} }),
            ...(inputs.spec?.replicas && { spec: { ...inputs.spec, replicas: 0 } }),
          })),
      );
      // The state is from an earlier sandbox, and is made to believe in this one.
      const identity = (await seed.get("namespace", "kube-system")).metadata.uid;
      const moved = JSON.stringify(state).replaceAll(facts("::seed/identity").identity, identity);

      const { pulumi, folder } = await storedStack(config, salt);
      await pulumi("stack", ["import"], moved);
      const { steps } = JSON.parse((await pulumi("preview", ["--json", "--show-sames"])).stdout);
      rmSync(folder, { recursive: true });

      const kept = steps.filter(({ op }) => ["same", "update"].includes(op)).map(({ oldState }) => oldState?.urn);
      const precious = resources.map(({ urn }) => urn).filter(isPrecious);
      assert.ok(
        precious.some((urn) => urn.endsWith("web/authorities/1")) &&
          precious.some((urn) => urn.endsWith("web/data-etcd-0")),
      );
      assert.deepEqual(
        precious.filter((urn) => !kept.includes(urn)),
        [],
      );
    });
  }
});
