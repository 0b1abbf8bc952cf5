import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../../cli/capture";
import { objectsOf } from "../../cli/objects";
import { buildStack } from "../../components";
import { POLICY_FOLDER, REFUSE_NEW, TEARDOWN, teardownSteps } from "../../components/machines/teardown/steps";
import { startApiServer } from "../support/api-server";
import { claim, CREDENTIALS, loadBalancer, pool, volume } from "../support/machines";
import { eventually, succeeds } from "../support/stack";

const list = (...items) => JSON.stringify({ apiVersion: "v1", kind: "List", items });
const isOurs = ({ name }) => /machine|operating-system|cluster-autoscaler|cloud-init|teardown|web-default/.test(name);

for (const version of ["1.30.3", "1.31.4", "1.34.3"]) {
  describe(`the machine objects on a real API server ${version}`, () => {
    let server, folder, objects;
    const create = (...items) => server.attempt(["create", "-f", "-"], list(...items));
    const step = (name, ...more) =>
      server.attempt([
        `--as=${TEARDOWN}`,
        ...teardownSteps(version)[name].map((word) => word.replace(POLICY_FOLDER, folder)),
        ...more,
      ]);
    const names = async (kind) =>
      JSON.parse((await server.attempt(["get", kind, "-o", "json"])).stdout).items.map(({ metadata }) => metadata.name);

    before(async () => {
      const workers = {
        default: pool(0, {
          maximum: 3,
          capacity: { cpu: "4", memory: "8Gi" },
          zones: ["fsn1", "nbg1"],
          kubelet: { maxPods: 60, systemReserved: { cpu: 1 } },
          operatingSystemSpec: { distUpgradeOnBoot: true },
          taints: [{ key: "gpu", effect: "NoSchedule" }],
        }),
      };
      const shoots = { web: { version, cloud: { provider: "hetzner", network: "web" }, workers } };
      const resources = (await capture("prod", () => buildStack({ shoots, credentials: CREDENTIALS }))).filter(
        ({ type }) => type.startsWith("kubernetes:"),
      );
      // A rendering hides the Secrets' data, which is then not base64.
      objects = ["seed/seed", "web/shoot"].map((cluster) =>
        objectsOf(resources.filter((resource) => resource.provider === cluster && isOurs(resource))).map((object) =>
          object.kind === "Secret" ? { ...object, data: undefined } : object,
        ),
      );
      folder = mkdtempSync(join(tmpdir(), "seedbed-teardown-"));
      writeFileSync(join(folder, "policy.json"), JSON.stringify(REFUSE_NEW));
      // With no controller manager, nothing would take the protecting finalizers off again.
      server = await startApiServer({ version, flags: ["--disable-admission-plugins=StorageObjectInUseProtection"] });
    });

    after(async () => {
      await server?.stop();
      rmSync(folder, { recursive: true });
    });

    it("accepts them under strict validation", async () => {
      for (const cluster of objects) await server.accept(cluster);
    });

    it("does not let the teardown begin while its marker is not being deleted", async () => {
      await succeeds(create(...objects[1].filter(({ metadata }) => metadata.name === TEARDOWN)));
      assert.match((await step("confirm", "--timeout=1s")).output, /timed out/);
    });

    it("lets the teardown's own user run every step on an empty shoot", async () => {
      await succeeds(server.attempt(["delete", "configmap", TEARDOWN, "-n", "kube-system", "--wait=false"]));
      for (const name of Object.keys(teardownSteps(version)).filter((key) => key !== "release"))
        await succeeds(step(name));
    });

    it("refuses new claims and load balancers from then on, but no other Service", async () => {
      for (const object of [claim("late"), loadBalancer("late")]) {
        await eventually(async () =>
          assert.match(
            (await server.attempt(["create", "--dry-run=server", "-f", "-"], list(object))).output,
            /being destroyed/,
          ),
        );
      }
      await succeeds(create({ ...loadBalancer("kube-dns"), spec: { ports: [{ port: 53 }] } }));
    });

    it("deletes load balancers, and waits for the disks that are not to be retained", async () => {
      await succeeds(server.attempt(["delete", "validatingadmissionpolicybinding", TEARDOWN]));
      const disks = ["Delete", "Retain"]
        .map((policy) => volume(policy.toLowerCase(), policy)[0])
        .map((disk) => ({
          ...disk,
          spec: { ...disk.spec, claimRef: { namespace: "default", name: disk.metadata.name } },
        }));
      await eventually(() => succeeds(create(loadBalancer("site"))));
      await succeeds(create(...disks));
      await succeeds(step("delete-load-balancers"));
      assert.deepEqual(await names("services"), ["kube-dns", "kubernetes"]);
      const { code, output } = await step("await-disks");
      assert.notEqual(code, 0);
      assert.match(output, /delete is not deleted yet/);
      await succeeds(server.attempt(["delete", "pv/delete"]));
      await succeeds(step("await-disks"));
    });

    it("frees the marker last, after which nothing can begin again", async () => {
      await succeeds(step("release"));
      assert.match((await step("confirm")).output, /NotFound/);
    });
  });
}
