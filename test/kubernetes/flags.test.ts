import assert from "node:assert/strict";
import { featureGatesValue, renderFlags } from "../../components/kubernetes/flags";

describe("flags", () => {
  it("puts an extra flag in the place of ours, once", () => {
    assert.deepEqual(renderFlags({ v: 2, profiling: false, unset: undefined }, { z: "1", v: 5, a: true }), [
      "--v=5",
      "--profiling=false",
      "--a=true",
      "--z=1",
    ]);
  });

  it("keeps the kubelet from expanding a user's text", () => {
    assert.deepEqual(renderFlags({}, { note: "$(HOME) costs $5" }), ["--note=$$(HOME) costs $$5"]);
  });

  it("sorts feature gates, and leaves the flag out without any", () => {
    assert.equal(featureGatesValue({ B: false, A: true }), "A=true,B=false");
    assert.equal(featureGatesValue({}), undefined);
  });
});
