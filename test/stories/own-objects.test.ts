import assert from "node:assert/strict";
import { networkLabels, SELECTORS } from "../../components/kubernetes/names";
import { addonsReady, FOR_WORKERS, imageOf, joinWorker, ticketFor } from "../support/nodes";
import { eventually, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { probePod } from "../support/strict-seed";

describe("a shoot with default settings and objects of its users", () => {
  let stack, shoot, tools;
  const object = (kind, name) => ({ apiVersion: "v1", kind, metadata: { name } });
  const [theirs, ours] = [object("ConfigMap", "theirs"), object("ConfigMap", "ours")];
  const [theirsLater, oursLater] = [object("ConfigMap", "theirs-later"), object("ConfigMap", "ours-later")];
  const configure = (addons) =>
    stack.configure({
      shoots: {
        web: {
          ...FOR_WORKERS,
          kubeAPIServer: { oidc: { issuerURL: `https://issuer.${tools}.svc`, clientID: "web" } },
          addons: { ...FOR_WORKERS.addons, ...addons },
        },
      },
    });
  const listed = {
    manifests: [theirs, ours],
    deferredManifests: [theirsLater, oursLater, object("Namespace", "late")],
  };
  const configMaps = async () =>
    (await shoot.get("configmaps")).items.map(({ metadata }) => metadata.name).filter((name) => !name.endsWith(".crt"));

  before(async () => {
    stack = await TestStack.create("own");
    tools = `${stack.name}-tools`;
    const spec = { selector: { app: "issuer" }, ports: [{ port: 443, targetPort: 8443 }] };
    await seed.apply(object("Namespace", tools), {
      ...object("Service", "issuer"),
      metadata: { name: "issuer", namespace: tools },
      spec,
    });
    await configure({ manifests: [ours] }).previewAndUp();
    shoot = await stack.shoot("web");
  });

  after(async () => {
    await sandbox("worker", "remove", stack.name);
    await seed.text("delete", "namespace", tools, "--wait=false");
    await stack.remove();
  });

  it("finishes deleting a namespace before any node has joined", async () => {
    await shoot.text("create", "namespace", "gone");
    await shoot.text("delete", "namespace", "gone", "--timeout=40s");
  });

  it("lets the API server reach its issuer and no other pod, and keeps the private path from the seed's pods", async () => {
    const image = await imageOf("busybox");
    const [asServer, asBackup] = await Promise.all([
      // The endpoint's Service sends it no client, as it has no port of that name.
      probePod(
        stack.namespace("web"),
        "server",
        { ...SELECTORS.apiServer, ...networkLabels("to-public-networks") },
        image,
      ),
      probePod(stack.namespace("web"), "backup", networkLabels("to-public-networks", "to-private-networks"), image),
      probePod(tools, "issuer", { app: "issuer" }, image),
      probePod(tools, "other", {}, image),
    ]);
    const [issuer, other] = (await seed.get("pods", "-n", tools)).items.map(({ status }) => status.podIP);
    await eventually(async () => {
      const tries = [asServer.reaches(issuer, 8443), asServer.reaches(other, 8443), asBackup.reaches(other, 8443)];
      assert.deepEqual(await Promise.all(tries), [true, false, false]);
    }, 20);
    await seed.text("delete", "pods", "server", "backup", "-n", stack.namespace("web"));
  });

  it("serves metrics once a node has joined, with no further run, and without a token that could read them", async () => {
    await succeeds(joinWorker(stack.name, await ticketFor(stack, "web")));
    await addonsReady(shoot);
    await eventually(async () => assert.match(await shoot.text("top", "nodes"), /\d+Mi/), 90);
    const account = "--as=system:serviceaccount:kube-system:metrics-server";
    assert.match((await shoot.attempt(["auth", "can-i", "list", "pods", account])).stdout, /^no/);
  });

  it("takes objects over, and then finds nothing to change", async () => {
    await shoot.apply(theirs, theirsLater);
    await configure(listed).up();
    await eventually(
      async () => (await shoot.get("job", "deferred-manifests", "-n", "kube-system")).status.succeeded === 1,
    );
    await stack.preview("--refresh", "--expect-no-changes");
  });

  it("refuses a move between the lists that would delete the object", async () => {
    const { code, output } = await configure({ deferredManifests: [ours] }).attempt("preview");
    assert.notEqual(code, 0);
    assert.match(output, /configmap\/default\/ours moves between/);
  });

  it("deletes only what it made, and no deferred Namespace", async () => {
    await configure({}).up();
    await eventually(async () => assert.deepEqual(await configMaps(), ["theirs", "theirs-later"]), 20);
    assert.equal((await shoot.get("namespace", "late")).status.phase, "Active");
    assert.match(await shoot.text("top", "nodes"), /\d+Mi/);
  });
});
