import assert from "node:assert/strict";
import { IMAGE_NAMES, imageFor, withRegistry } from "../../components/kubernetes/images";

describe("images", () => {
  for (const [reference, expected] of [
    ["registry.k8s.io/pause:3.10", "mirror:5000/k8s/pause:3.10"],
    ["localhost/team/app:1", "mirror:5000/k8s/team/app:1"],
    ["team/app:1", "mirror:5000/k8s/team/app:1"],
    ["busybox:1.37", "mirror:5000/k8s/library/busybox:1.37"],
    ["mirror:5000/k8s/own:1", "mirror:5000/k8s/own:1"],
  ]) {
    it(`mirrors ${reference} as ${expected}`, () => assert.equal(withRegistry(reference, "mirror:5000/k8s"), expected));
  }

  it("takes the controller manager from hyperkube before 1.17", () => {
    assert.equal(imageFor("kubeControllerManager", { version: "v1.16.15" }), "registry.k8s.io/hyperkube:v1.16.15");
    assert.equal(
      imageFor("kubeControllerManager", { version: "1.17.0" }),
      "registry.k8s.io/kube-controller-manager:v1.17.0",
    );
  });

  it("prefers an override, and mirrors that too", () => {
    assert.equal(
      imageFor("etcd", { version: "1.34.3", registry: "m.example", images: { etcd: "quay.io/own/etcd:3.6.1" } }),
      "m.example/own/etcd:3.6.1",
    );
  });

  it("pins every image to a numbered tag or a commit on every supported minor", () => {
    for (let minor = 30; minor <= 36; minor++) {
      for (const name of IMAGE_NAMES)
        assert.match(imageFor(name, { version: `1.${minor}.1` }), /:((\w+-)?v?\d+\.\d+[^/]*|[0-9a-f]{8})$/, name);
    }
  });
});
