import { proveControllerManager } from "../support/controller-manager";

describe("kubeControllerManagerCommand on real binaries", () => {
  for (const version of ["1.20.3", "1.24.3"])
    it(`starts ${version}, which leads and gives a node its range`, () => proveControllerManager(version));
});
