import { proveControllerManager } from "../support/controller-manager";

/** One of every minor that conda-forge has. */
const VERSIONS = [
  "1.17.5",
  "1.18.8",
  "1.20.3",
  "1.21.2",
  "1.22.4",
  "1.23.6",
  "1.24.3",
  "1.25.3",
  "1.29.4",
  "1.30.3",
  "1.31.4",
  "1.32.3",
  "1.33.4",
  "1.34.3",
];

describe("kubeControllerManagerCommand on every real binary", () => {
  for (const version of VERSIONS)
    it(`starts ${version}, which leads and gives a node its range`, () => proveControllerManager(version));
});
