import assert from "node:assert/strict";
import { legacyHierarchies } from "../../sandbox/machine/cgroups";
import { missingPrograms } from "../../sandbox/prerequisites";

describe("the sandbox's view of its host", () => {
  it("names every missing program with its remedy", () => {
    assert.deepEqual(missingPrograms("", ["ip", "unshare"]), [
      "ip on PATH: install iproute2",
      "unshare on PATH: install util-linux",
    ]);
  });

  it("nests under the caller's cgroup in each v1 hierarchy", () => {
    assert.deepEqual(legacyHierarchies("3:cpu,cpuacct:/user.slice\n1:name=systemd:/\n0::/user.slice\n"), [
      { controllers: "cpu,cpuacct", parent: "/sys/fs/cgroup/cpu,cpuacct/user.slice" },
      { controllers: "name=systemd", parent: "/sys/fs/cgroup/systemd/" },
    ]);
  });
});
