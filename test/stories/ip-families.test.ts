import assert from "node:assert/strict";
import { familyOf } from "../../components/kubernetes/addresses";
import { addWorker, FOR_WORKERS, imageOf, servesPods } from "../support/nodes";
import { eventually, sandbox, TestStack } from "../support/stack";

const SHOOTS = {
  dual: {
    families: ["IPv4", "IPv6"],
    pods: ["100.96.0.0/11", "fd10:96::/56"],
    services: ["100.64.0.0/13", "fd10:64::/112"],
  },
  six: { families: ["IPv6"], pods: "fd10:96::/56", services: "fd10:64::/112" },
};

for (const [name, { families, ...networks }] of Object.entries(SHOOTS)) {
  describe(`a shoot of ${families.join(" and ")}, with a node`, () => {
    let stack, shoot;

    before(async () => {
      stack = await TestStack.create(name);
      await stack.configure({ shoots: { web: { ...FOR_WORKERS, networks } } }).up();
      shoot = await stack.shoot("web");
      await addWorker(stack, "web", stack.name, "--families", families.join());
    });

    after(async () => {
      await sandbox("worker", "remove", stack.name);
      await stack.remove();
    });

    it("runs its addons, and a pod that has logs, exec and metrics", async () =>
      servesPods(shoot, await imageOf("busybox")));

    it("gives a pod and a Service an address of each family, and connects them", async () => {
      const spec = {
        ipFamilyPolicy: "PreferDualStack",
        selector: { run: "hello" },
        ports: [{ port: 80, targetPort: 8080 }],
      };
      await shoot.apply({ apiVersion: "v1", kind: "Service", metadata: { name: "hello" }, spec });
      const [pod, service] = (await shoot.get("pod/hello", "service/hello")).items;
      assert.deepEqual(
        pod.status.podIPs.map(({ ip }) => familyOf(ip)),
        families,
      );
      assert.deepEqual(service.spec.clusterIPs.map(familyOf), families);
      for (const host of [
        ...service.spec.clusterIPs.map((ip) => (ip.includes(":") ? `[${ip}]` : ip)),
        "hello.default",
      ]) {
        const fetched = () =>
          shoot.text("exec", "hello", "--", "timeout", "5", "wget", "-qO-", `http://${host}/hostname`);
        await eventually(async () => assert.equal(await fetched(), "hello\n"));
      }
    });
  });
}
