import assert from "node:assert/strict";
import isAtLeast from "semver/functions/gte";
import { etcdVersionOf } from "../../components/kubernetes/etcd";
import { IMAGE_NAMES, imageFor, mirrored } from "../../components/kubernetes/images";

describe("images", () => {
  for (const [reference, expected] of [
    ["registry.k8s.io/pause:3.10", "mirror:5000/k8s/pause:3.10"],
    ["localhost/team/app:1", "mirror:5000/k8s/team/app:1"],
    ["team/app:1", "mirror:5000/k8s/team/app:1"],
    ["busybox:1.37", "mirror:5000/k8s/library/busybox:1.37"],
    ["mirror:5000/k8s/own:1", "mirror:5000/k8s/own:1"],
  ]) {
    it(`mirrors ${reference} as ${expected}`, () =>
      assert.equal(mirrored(reference, { registry: "mirror:5000/k8s" }), expected));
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

  it("names etcd by a published tag, from which its version can be read", () => {
    const image = imageFor("etcd", { version: "1.34.3" });
    assert.deepEqual([image, etcdVersionOf(image)], ["registry.k8s.io/etcd:v3.6.12", "3.6.12"]);
  });

  it("gives each minor the autoscaler that simulates its scheduler", () => {
    for (let minor = 30; minor <= 37; minor++)
      assert.match(imageFor("clusterAutoscaler", { version: `1.${minor}.1` }), new RegExp(`:v1\\.${minor}\\.`));
  });

  it("takes a Calico that gives an IPv6-only pool its overlay", () => {
    assert.ok(isAtLeast(imageFor("calicoNode", { version: "1.34.3" }).split(":")[1], "3.31.7"));
  });

  it("pins every image to a numbered tag or a commit on every supported minor", () => {
    for (let minor = 30; minor <= 37; minor++) {
      for (const name of IMAGE_NAMES)
        assert.match(imageFor(name, { version: `1.${minor}.1` }), /:((\w+-)?v?\d+\.\d+[^/]*|[0-9a-f]{8})$/, name);
    }
  });
});
