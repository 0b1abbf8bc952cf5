import assert from "node:assert/strict";
import { preferred, storedFirst } from "../../components/runtime/discovery";

describe("the version in which a kind is read", () => {
  it("is the stored one for a custom kind, and the preferred one for the others", () => {
    const all: any = ["example.com/v2", "example.com/v1", "autoscaling/v2", "autoscaling/v1"].map((apiVersion) => ({
      apiVersion,
      group: apiVersion.split("/")[0],
      plural: "scalers",
    }));
    const versions = [{ name: "v2" }, { name: "v1", storage: true }];
    const definitions: any = [{ metadata: { name: "scalers.example.com" }, spec: { versions } }];
    assert.deepEqual(
      preferred(storedFirst(all, definitions)).map(({ apiVersion }) => apiVersion),
      ["autoscaling/v2", "example.com/v1"],
    );
  });
});
