import assert from "node:assert/strict";
import { parseJoin, parseVersioned } from "../../sandbox/arguments";
import { UsageError } from "../../sandbox/support/errors";

const refusal = (pattern: RegExp) => (error: unknown) => error instanceof UsageError && pattern.test(error.message);

describe("the sandbox's command line", () => {
  const names = ["kubectl", "etcd"];

  it("reads a name with and without a version", () => {
    assert.deepEqual(parseVersioned("etcd", names), { name: "etcd" });
    assert.deepEqual(parseVersioned("kubectl@v1.30.3", names), { name: "kubectl", version: "1.30.3" });
  });

  it("lists the choices for an unknown name", () => {
    assert.throws(() => parseVersioned("kubelet", names), refusal(/choose from kubectl, etcd/));
  });

  for (const text of ["kubectl@", "kubectl@1.30", "kubectl@../1.30.3", "kubectl@1.30.3@1"]) {
    it(`refuses the version in ${text}`, () =>
      assert.throws(() => parseVersioned(text, names), refusal(/full version/)));
  }

  const credentials = ["--token", "t", "--ca-cert-hash", "h"];

  for (const [given, server] of [
    ["10.40.0.1:6443", "10.40.0.1:6443"],
    ["10.40.0.1:443", "10.40.0.1:443"],
    ["https://10.40.0.1", "10.40.0.1:443"],
  ] as const) {
    it(`joins ${given} at ${server}`, () =>
      assert.equal(parseJoin(["--server", given, ...credentials]).server, server));
  }

  for (const [flags, pattern] of [
    [[], /needs --server/],
    [["--server", "a b"], /not a server/],
    [["--server", "a", "--timeout", "0"], /seconds/],
    [["--server", "a", "--version", "1.34"], /full version/],
    [["--server", "a", "--families", "6"], /IPv4, IPv6/],
    [["--server", "a", "--node"], /--node/],
  ] as const) {
    it(`refuses a join with "${flags.join(" ")}"`, () =>
      assert.throws(() => parseJoin([...flags, ...credentials]), refusal(pattern)));
  }
});
