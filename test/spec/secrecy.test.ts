import assert from "node:assert/strict";
import { secrecyProblems } from "../../components/spec/secrecy";

describe("a run's warnings about secrets", () => {
  const keys = ["seedbed:shoots", "seedbed:credentials"];
  const paths = (secretKeys) => secrecyProblems(keys, secretKeys).map(({ path }) => path);
  it("name credentials in clear, and a secret outside them", () => {
    assert.deepEqual([paths([]), paths(["seedbed:credentials"]), paths(keys)], [["credentials"], [], ["shoots"]]);
  });

  it("spare a stack that has no credentials", () => {
    assert.deepEqual(secrecyProblems(["seedbed:shoots"], []), []);
  });

  it("are not errors", () => {
    assert.deepEqual(
      secrecyProblems(keys, ["seedbed:shoots"]).map(({ warning }) => warning),
      [true, true],
    );
  });
});
