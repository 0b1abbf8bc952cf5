import assert from "node:assert/strict";
import { join } from "node:path";
import { paths } from "../../sandbox/layout";
import { seed as node } from "../../sandbox/machine/machine";
import { eventually, seed } from "./stack";

export const MEMBERS = ["etcd-0", "etcd-1", "etcd-2"];

/** The members of a shoot's etcd on the sandbox, to ask and to break. */
export function etcdOf(namespace) {
  const kubectl = (...args) => seed.text("-n", namespace, ...args);
  const ask = async (member, ...args) =>
    JSON.parse(
      await kubectl(
        "exec",
        member,
        "-c",
        "etcd",
        "--",
        "/usr/local/bin/etcdctl",
        "--endpoints=https://localhost:2379",
        ...args,
        "-w",
        "json",
      ),
    );
  return {
    kubectl,
    ask,
    /** Waits until each of three pods is ready and sees the same three voters. Returns their ids by name. */
    whole: () =>
      eventually(async () => {
        const { items } = await seed.get("-n", namespace, "pods", ...MEMBERS);
        assert.ok(
          items.every(({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses[0].ready),
        );
        const views = await Promise.all(MEMBERS.map(async (member) => (await ask(member, "member", "list")).members));
        const voters = views.map((view) =>
          Object.fromEntries(view.filter(({ isLearner }) => !isLearner).map(({ name, ID }) => [name, ID])),
        );
        assert.deepEqual(Object.keys(voters[0]).sort(), MEMBERS);
        assert.deepEqual(voters.slice(1), [voters[0], voters[0]]);
        return voters[0];
      }, 180),
    async kill(...members) {
      for (const member of members) {
        const [{ containerID }] = (await seed.get("-n", namespace, "pod", member)).status.containerStatuses;
        await node.run([
          "ctr",
          "--namespace=k8s.io",
          "tasks",
          "kill",
          "--signal=SIGKILL",
          containerID.replace("containerd://", ""),
        ]);
      }
    },
    async replaceVolume(member) {
      await kubectl("delete", "pvc", `data-${member}`, "--wait=false");
      await kubectl("delete", "pod", member);
    },
    folder: async (member) =>
      join(paths.volumes, (await seed.get("-n", namespace, "pvc", `data-${member}`)).spec.volumeName),
  };
}
