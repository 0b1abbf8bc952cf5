import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { encode } from "../../agent/etcd";
import { objectionsToExported, oldClusterProblems } from "../../components/guards/old-cluster";
import { ControlPlaneSwitch } from "../../components/lifecycle/backup/pause";
import { readSeedRecord } from "../../components/records/seed";
import { factsOf, namespaceWith } from "../support/facts";

describe("an exported shoot", () => {
  async function exported() {
    const objects: any = {
      Namespace: namespaceWith({}),
      Deployment: { metadata: { name: "kube-apiserver", annotations: {} }, spec: { replicas: 0, selector: {} } },
    };
    const seed: any = {
      get: async (kind) => objects[kind],
      list: async (kind) => (objects[kind] ? [objects[kind]] : []),
      patch: async (kind, _, { metadata }) => Object.assign(objects[kind].metadata.annotations, metadata.annotations),
    };
    const controlPlane = new ControlPlaneSwitch(seed, "ns");
    await controlPlane.stopForExport();
    const refusal = async () => {
      const observed = { record: await readSeedRecord(seed, "ns"), deployments: await seed.list("Deployment") };
      return objectionsToExported(factsOf({}, { observed }))[0]?.message ?? "";
    };
    return { objects, controlPlane, refusal };
  }

  it("is refused once its Namespace has older annotations", async () => {
    const { objects, refusal } = await exported();
    objects.Namespace = namespaceWith({});
    assert.match(await refusal(), /an export has stopped the shoot's API/);
  });

  it("is refused once its Deployments are gone", async () => {
    const { objects, refusal } = await exported();
    delete objects.Deployment;
    assert.match(await refusal(), /an export has stopped the shoot's API/);
  });

  it("runs again after the export is taken back", async () => {
    const { controlPlane, refusal } = await exported();
    await controlPlane.undoExport();
    assert.equal(await refusal(), "");
  });
});

describe("a run after an import that failed", () => {
  /** An old etcd whose last write has revision 8. */
  const etcd = createServer((request, response) => {
    const events = [{ kv: { key: encode("/registry/pods/default/a"), mod_revision: "8" } }];
    const answer = request.url.endsWith("range") ? { header: { revision: "8" } } : { result: { events } };
    response.end(`${JSON.stringify(answer)}\n`);
  });
  before(() => once(etcd.listen(0, "127.0.0.1"), "listening"));
  after(() => etcd.close().closeAllConnections());

  async function refusal({ importedRevision = undefined, lastRevision = undefined }) {
    const imported = { servers: [], etcd: { urls: [`http://127.0.0.1:${(etcd.address() as any).port}`], login: {} } };
    const config = { etcd: { import: { snapshot: "etcd.db", lastRevision } } };
    const problems = await oldClusterProblems(
      factsOf(config, { recorded: { imported }, record: { importedRevision } }),
    );
    return problems.map(({ path, message }) => `${path}: ${message}`).join();
  }

  it("goes on only if the old cluster has taken no write since", async () => {
    assert.equal(await refusal({ importedRevision: 8 }), "");
    assert.match(await refusal({ importedRevision: 7, lastRevision: 8 }), /has taken writes since revision 7/);
  });

  it("asks for the snapshot's revision if the seed has lost it, and checks with that", async () => {
    assert.match(await refusal({}), /^etcd.import.lastRevision: .*etcdutl snapshot status/);
    assert.match(await refusal({ lastRevision: 7 }), /has taken writes since revision 7/);
    assert.equal(await refusal({ lastRevision: 8 }), "");
  });
});
