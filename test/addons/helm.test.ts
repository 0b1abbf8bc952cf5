import assert from "node:assert/strict";
import { imageParts } from "../../components/addons/helm";

describe("an image for a chart", () => {
  const CASES = [
    ["quay.io/jetstack/webhook:v1", "quay.io", "jetstack/webhook", "v1"],
    ["mirror.example.com:5000/k8s/webhook:v1", "mirror.example.com:5000", "k8s/webhook", "v1"],
    ["nginx:1.29", "docker.io", "library/nginx", "1.29"],
    ["quay.io/webhook:v1@sha256:ab", "quay.io", "webhook", "v1@sha256:ab"],
    ["quay.io/webhook@sha256:ab", "quay.io", "webhook", "latest@sha256:ab"],
  ];
  for (const [reference, registry, path, tag] of CASES) {
    it(`splits ${reference}`, () =>
      assert.deepEqual(imageParts(reference), { tag, repository: `${registry}/${path}` }));
  }
});
