import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { addWorker, FOR_WORKERS, tunnelWorks } from "../support/nodes";
import { eventually, run, sandbox, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

describe("rotating every key of a shoot with a client and a node connected", () => {
  let stack, old, shoot, writer, oldToken, endpoint;
  const configure = (step = undefined) =>
    stack.configure({
      shoots: {
        web: { ...FOR_WORKERS, rotation: step && { authorities: step, serviceAccountKey: step, encryptionKey: step } },
      },
    });
  const phase = async (name) => {
    await configure({ generation: 2, phase: name }).up();
    shoot = await stack.shoot("web");
    writer.use(shoot.kubeconfig);
  };
  const tokenWorks = async (token) =>
    (
      await run("kubectl", [
        "--kubeconfig=/dev/null",
        `--server=${endpoint}`,
        "--insecure-skip-tls-verify",
        `--token=${token}`,
        "auth",
        "whoami",
      ])
    ).code === 0;
  /** Whether the server takes the old client certificate, whatever the client thinks of the server's. */
  const oldCertificateWorks = async () =>
    (await old.attempt(["--insecure-skip-tls-verify", "--certificate-authority=", "get", "namespaces"])).code === 0;

  before(async () => {
    stack = await TestStack.create("rotate");
    await configure().up();
    old = await stack.shoot("web");
    ({ endpoint } = (await stack.outputs()).shoots.web);
    await addWorker(stack, "web", "rotated");
    await old.text("create", "secret", "generic", "early", "--from-literal=value=1");
    oldToken = await old.token("--duration=2h");
    writer = startWriter(old.kubeconfig);
  });

  after(async () => {
    await writer?.stop();
    await sandbox("worker", "remove", "rotated");
    await stack.remove();
  });

  it("refuses to skip a phase", async () => {
    assert.match(
      (await configure({ generation: 2, phase: "complete" }).attempt("preview")).output,
      /rotation\.authorities: .*phase: prepare/,
    );
  });

  it("trusts old and new once prepared, which is when nodes join again", async () => {
    await phase("prepare");
    const bundle = parse(readFileSync(shoot.kubeconfig, "utf8")).clusters[0].cluster["certificate-authority-data"];
    assert.equal(
      Buffer.from(bundle, "base64")
        .toString()
        .match(/BEGIN CERTIFICATE/g).length,
      2,
    );
    await old.get("namespaces");
    await tunnelWorks(shoot, "rotated");
    await sandbox("worker", "remove", "rotated");
    await shoot.text("delete", "node", "rotated");
    await addWorker(stack, "web", "rotated");
  });

  it("still takes old credentials once the new keys are active", async () => {
    await phase("activate");
    assert.deepEqual([await oldCertificateWorks(), await tokenWorks(oldToken)], [true, true]);
    await tunnelWorks(shoot, "rotated");
  });

  it("rejects old credentials at the end, and has lost nothing", async () => {
    await phase("complete");
    await eventually(async () => !(await oldCertificateWorks()) && !(await tokenWorks(oldToken)));
    assert.ok(await tokenWorks(await shoot.token()));
    assert.equal((await shoot.get("secret", "early")).data.value, "MQ==");
    await tunnelWorks(shoot, "rotated");
    const renewed = async () => (await shoot.get("lease", "-n", "kube-node-lease", "rotated")).spec.renewTime;
    const first = await renewed();
    await eventually(async () => (await renewed()) > first);
    console.log(`      ${await writer.verify()}`);
  });
});
