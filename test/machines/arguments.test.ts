import assert from "node:assert/strict";
import { machineControllerArgs, operatingSystemManagerArgs } from "../../components/machines/arguments";

const nodeSettings = {
  insecureRegistries: ["z.example.com:5000", "a.example.com"],
  httpProxy: "http://proxy.example.com:3128",
  noProxy: [".corp.example.com", "10.0.0.0/8"],
  pauseImage: "mirror.example.com/pause:3.1",
  hyperkubeImage: "mirror.example.com/hyperkube",
};
const everything = { clusterDNS: "10.240.16.10", nodeSettings, externalCloudProvider: true };
const LEGACY =
  "-kubeconfig /etc/kubernetes/kubeconfig/kubeconfig -logtostderr -v 4 -cluster-dns 10.240.16.10 -internal-listen-address 0.0.0.0:8085";

describe("machineControllerArgs", () => {
  it("gives v1.14.4 only the flags whose settings are made", () => {
    assert.deepEqual(machineControllerArgs({ version: "v1.14.4", clusterDNS: "10.240.16.10" }), LEGACY.split(" "));
  });

  it("gives v1.14.4 every node setting, with lists in the order given", () => {
    assert.deepEqual(machineControllerArgs({ version: "1.14.4", ...everything }), [
      ...LEGACY.split(" "),
      "-node-insecure-registries",
      "z.example.com:5000,a.example.com",
      "-node-http-proxy",
      "http://proxy.example.com:3128",
      "-node-no-proxy",
      ".corp.example.com,10.0.0.0/8",
      "-node-pause-image",
      "mirror.example.com/pause:3.1",
      "-node-hyperkube-image",
      "mirror.example.com/hyperkube",
      "-external-cloud-provider=true",
    ]);
  });

  it("gives today's line no flag that it has removed or ignores", () => {
    assert.deepEqual(
      machineControllerArgs({ version: "v1.66.2", ...everything }).filter((word) => word.startsWith("-")),
      [
        "-kubeconfig",
        "-health-probe-address",
        "-metrics-address",
        "-worker-count",
        "-join-cluster-timeout",
        "-node-external-cloud-provider=true",
      ],
    );
  });

  for (const [title, change, expected] of [
    [
      "a release between the two lines",
      { version: "v1.40.0" },
      /version: "v1.40.0" is not a machine-controller release/,
    ],
    ["a name server that is no address", { clusterDNS: "kube-dns" }, /clusterDNS: "kube-dns" is not an IP address/],
    [
      "two registries in one entry",
      { nodeSettings: { insecureRegistries: ["a,b"] } },
      /nodeSettings\.insecureRegistries.* list entry of its own/,
    ],
  ] as const) {
    it(`refuses ${title}`, () =>
      assert.throws(() => machineControllerArgs({ version: "v1.66.2", ...everything, ...change } as any), expected));
  }
});

describe("operatingSystemManagerArgs", () => {
  it("carries the node settings under today's names, and keeps the cluster's own names off the proxy", () => {
    const words = operatingSystemManagerArgs(everything);
    assert.deepEqual(words.slice(words.indexOf("-cluster-dns")), [
      "-cluster-dns",
      "10.240.16.10",
      "-node-insecure-registries",
      "z.example.com:5000,a.example.com",
      "-node-http-proxy",
      "http://proxy.example.com:3128",
      "-node-no-proxy",
      ".svc,.cluster.local,localhost,127.0.0.1,.corp.example.com,10.0.0.0/8",
      "-pause-image",
      "mirror.example.com/pause:3.1",
      "-external-cloud-provider=true",
    ]);
  });
});
