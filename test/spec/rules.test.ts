import { rootCertificates } from "node:tls";
import { assertLines, shootLines } from "../support/problems";

const dual = { pods: ["100.96.0.0/11", "fd00:96::/56"], services: ["100.64.0.0/13", "fd00:64::/112"] };
const v6 = { pods: "fd00:96::/56", services: "fd00:64::/112" };
const oidc = { issuerURL: "https://login.example.com", clientID: "kubernetes" };
const api = (kubeAPIServer, version = "1.34.3") => ({ kubeAPIServer, version });
const manager = (kubeControllerManager, networks = {}) => ({ kubeControllerManager, networks });

/** By topic: a title, the shoot, and the lines that it must give; none if it is fine. */
const CASES: Record<string, [string, object, ...RegExp[]][]> = {
  versions: [
    ["takes a leading v", { version: "v1.30.0" }],
    ["refuses a number, suggesting its minor", { version: 1.3 }, /^version: 1\.3 is a number.*quote.*"1\.30\.\d+"/],
    [
      "refuses a bare minor, suggesting a patch",
      { version: "1.33" },
      /^version: "1\.33" is not a full version.*"1\.33\.\d+"/,
    ],
    [
      "refuses a newer minor",
      { version: "1.38.0" },
      /^version: 1\.38\.0 is not supported.*1\.37.*allowUnsupportedMinor: "1\.38"/,
    ],
    ["warns of one that is named", { version: "1.38.0", allowUnsupportedMinor: "1.38" }, /^warning: version: /],
    ["does not let one name stand for the next", { version: "1.39.0", allowUnsupportedMinor: "1.38" }, /^version: /],
    [
      "refuses an older minor even by name",
      { version: "1.29.4", allowUnsupportedMinor: "1.29" },
      /^version: .*"1\.30\./,
    ],
    ["refuses another major", { version: "2.34.0" }, /^version: 2\.34\.0 is not supported/],
  ],
  networks: [
    ["takes dual-stack", { networks: dual }],
    ["takes IPv6 alone", { networks: v6 }],
    ["refuses host bits", { networks: { pods: "100.96.0.1/11" } }, /^networks\.pods: .*host bits.*100\.96\.0\.0\/11/],
    [
      "refuses an overlap with a default",
      { networks: { nodes: "100.64.0.0/16" } },
      /^networks\.nodes: 100\.64\.0\.0\/16 overlaps shoots\.web\.networks\.services/,
    ],
    [
      "refuses an IPv6 overlap",
      { networks: { ...dual, nodes: "fd00:96::/64" } },
      /^networks\.nodes: .*overlaps shoots\.web\.networks\.pods \(fd00:96::\/56\)/,
    ],
    [
      "refuses two ranges of one family",
      { networks: { pods: ["10.0.0.0/16", "10.1.0.0/16"] } },
      /^networks\.pods: .*one IP family/,
    ],
    [
      "refuses families in another order",
      { networks: { ...dual, services: [...dual.services].reverse() } },
      /^networks\.services: .*same order/,
    ],
    ["refuses link-local addresses", { networks: { services: "169.254.0.0/20" } }, /^networks\.services: .*link-local/],
    ["takes the smallest service range", { networks: { services: "10.95.0.0/28" } }],
    [
      "refuses one with no room for DNS",
      { networks: { services: "10.95.0.0/29" } },
      /^networks\.services: .*DNS address.*\/28/,
    ],
    [
      "refuses one too large for 1.33",
      { version: "1.33.4", networks: { services: "10.0.0.0/11" } },
      /^networks\.services: .*\/12/,
    ],
    ["takes it from 1.34", { networks: { services: "10.0.0.0/11" } }],
    [
      "refuses a default mask wider than the pod range",
      { networks: { pods: "10.0.0.0/25" } },
      /^kubeControllerManager\.nodeCIDRMaskSize: the default of 24.*25 and 30/,
    ],
    [
      "refuses more than 16 bits of nodes",
      manager({ nodeCIDRMaskSize: 28 }),
      /^kubeControllerManager\.nodeCIDRMaskSize: 28 .*11 and 27/,
    ],
    [
      "refuses an IPv6 mask that does not fit",
      manager({ nodeCIDRMaskSizeIPv6: 80 }, dual),
      /^kubeControllerManager\.nodeCIDRMaskSizeIPv6: 80 .*56 and 72/,
    ],
    ["refuses an IPv6 mask with no IPv6", manager({ nodeCIDRMaskSizeIPv6: 64 }), /nodeCIDRMaskSizeIPv6: .*no effect/],
  ],
  "what Seedbed relies on": [
    [
      "refuses switching off the authentication file",
      api({ featureGates: { AllBeta: false } }, "1.33.4"),
      /^kubeAPIServer\.featureGates\.AllBeta: .*Structured/,
      /Anonymous/,
    ],
    [
      "takes it with the gate kept",
      api({ featureGates: { AllBeta: false, StructuredAuthenticationConfiguration: true } }, "1.31.4"),
    ],
    [
      "refuses an etcd image with no version",
      { images: { etcd: `etcd@sha256:${"0".repeat(64)}` } },
      /^images\.etcd: .*give a tag/,
    ],
    ["takes one with a tag and a digest", { images: { etcd: `etcd:3.6.5-0@sha256:${"0".repeat(64)}` } }],
    ["refuses an etcd without the probes' paths", { images: { etcd: "etcd:3.4.13-0" } }, /^images\.etcd: .*3\.5\.11/],
  ],
  "the endpoint": [
    ["refuses the tunnel server's port", { endpoint: { port: 8134 } }, /^endpoint\.port: 8134 is taken/],
    ["takes it with no tunnel", { workerless: true, endpoint: { port: 8132 } }],
    ["refuses one port for both", { endpoint: { tunnelPort: 443 } }, /^endpoint\.tunnelPort: 443 is taken/],
    [
      "refuses a node port on a load balancer",
      { endpoint: { nodePort: 30443 } },
      /^endpoint\.nodePort: .*serviceType: NodePort/,
    ],
    [
      "refuses source ranges that would not hold",
      { endpoint: { serviceType: "ClusterIP", sourceRanges: ["10.0.0.0/8"] } },
      /^endpoint\.sourceRanges: .*no effect/,
    ],
    [
      "warns of a node port with no stable address",
      { endpoint: { serviceType: "NodePort" } },
      /^warning: endpoint\.address: .*oldest node/,
    ],
    ["refuses loopback", { endpoint: { address: "127.0.0.1" } }, /^endpoint\.address: 127\.0\.0\.1 cannot be reached/],
    ["refuses the other family", { endpoint: { address: "2001:db8::1" } }, /^endpoint\.address: .*not an IPv4 address/],
    [
      "refuses an address inside the shoot",
      { endpoint: { address: "100.96.0.9" } },
      /^endpoint\.address: .*inside shoots\.web\.networks\.pods/,
    ],
    [
      "warns of two different addresses",
      { endpoint: { host: "192.0.2.1", address: "192.0.2.2" } },
      /^warning: endpoint\.address: .*differs/,
    ],
    ["refuses a URL as the host", { endpoint: { host: "https://api.example.com" } }, /^endpoint\.host: .*no scheme/],
    ["refuses a mistyped address as the host", { endpoint: { host: "192.0.2.300" } }, /^endpoint\.host: /],
  ],
  "feature gates and plugins": [
    ["takes an open gate", api({ featureGates: { WatchList: true } })],
    [
      "refuses an unknown one",
      api({ featureGates: { WatchLst: true } }),
      /featureGates\.WatchLst: .*did you mean WatchList\?/,
    ],
    [
      "refuses one from a later minor",
      api({ featureGates: { ImageVolume: true } }, "1.30.3"),
      /ImageVolume: .*came in 1\.31/,
    ],
    [
      "refuses a locked one",
      { kubeProxy: { featureGates: { SidecarContainers: false } } },
      /^kubeProxy\.featureGates\.SidecarContainers: .*locked to true/,
    ],
    ["takes it before it was locked", api({ featureGates: { SidecarContainers: false } }, "1.32.3")],
    [
      "refuses a removed one on any later minor",
      api({ featureGates: { ValidatingAdmissionPolicy: true } }, "1.36.0"),
      /^kubeAPIServer.*1\.31 was the last/,
    ],
    [
      "warns where it cannot know",
      { ...api({ featureGates: { Future: true } }, "1.38.0"), allowUnsupportedMinor: "1.38" },
      /^warning: version: /,
      /^warning: .*Future: .*not known/,
    ],
    [
      "refuses an unknown plugin",
      api({ admissionPlugins: { enable: ["AlwaysPullImage"] } }),
      /enable: .*did you mean AlwaysPullImages\?/,
    ],
    [
      "keeps NodeRestriction on",
      api({ admissionPlugins: { disable: ["NodeRestriction"] } }),
      /disable: NodeRestriction .*always on/,
    ],
    [
      "refuses a plugin on both lists",
      api({ admissionPlugins: { enable: ["LimitRanger"], disable: ["LimitRanger"] } }),
      /disable: LimitRanger is also in/,
    ],
  ],
  "extra flags": [
    [
      "takes one that replaces ours",
      api({ extraArgs: { profiling: true, "service-account-issuer": "https://oidc.example.com" } }),
    ],
    ["refuses dashes", api({ extraArgs: { "--v": 2 } }), /extraArgs\.--v: .*as v: VALUE/],
    [
      "refuses underscores, which would pass for a managed flag",
      api({ extraArgs: { etcd_servers: "x" } }),
      /as etcd-servers: VALUE/,
    ],
    ["refuses a managed address", api({ extraArgs: { "etcd-servers": "x" } }), /extraArgs\.etcd-servers: .*data/],
    [
      "points OIDC flags to the block",
      api({ extraArgs: { "oidc-issuer-url": "x", "anonymous-auth": false } }),
      /kubeAPIServer\.oidc/,
      /kubeAPIServer\.oidc/,
    ],
    [
      "points a moved flag to its key",
      manager({ extraArgs: { "pod-eviction-timeout": "1m" } }),
      /set podEvictionTimeout/,
    ],
    [
      "refuses the scheduler's kubeconfig",
      { kubeScheduler: { extraArgs: { kubeconfig: "/x" } } },
      /^kubeScheduler\.extraArgs\.kubeconfig: /,
    ],
    [
      "warns of one that the program does not list",
      api({ extraArgs: { "max-request-inflight": 1 } }),
      /^warning: .*did you mean max-requests-inflight\?/,
    ],
  ],
  "the API server's options": [
    [
      "takes OIDC with a bundle, and wildcard names",
      api({ oidc: { ...oidc, caBundle: rootCertificates[0] }, extraSANs: ["*.example.com", "fd00::1"] }),
    ],
    [
      "refuses OIDC with no client",
      api({ oidc: { issuerURL: oidc.issuerURL } }),
      /^kubeAPIServer\.oidc\.clientID: is missing/,
    ],
    [
      "refuses a plain HTTP issuer",
      api({ oidc: { ...oidc, issuerURL: "http://login.example.com" } }),
      /issuerURL: .*https:/,
    ],
    ["refuses a bundle that is none", api({ oidc: { ...oidc, caBundle: "ca.pem" } }), /caBundle: is not a bundle/],
    ["refuses Kubernetes' own prefix", api({ oidc: { ...oidc, groupsPrefix: "system:" } }), /groupsPrefix: /],
    [
      "refuses a misspelt key in an audit rule",
      api({ auditPolicy: { rules: [{ level: "Request", verb: ["get"] }] } }),
      /rules\.0\.verb: .*did you mean verbs\?/,
    ],
  ],
  "the rest of a shoot": [
    ["names the nearest key", { hibernate: true }, /^hibernate: is not a known key; did you mean hibernated\?$/],
    [
      "refuses days",
      manager({ nodeMonitorGracePeriod: "1d" }),
      /nodeMonitorGracePeriod: "1d" is not a positive duration/,
    ],
    [
      "refuses a grace period below the heartbeat",
      manager({ nodeMonitorGracePeriod: "5s" }),
      /nodeMonitorGracePeriod: 5s /,
    ],
    ["refuses a validity under a minute", { certificates: { validity: "59s" } }, /^certificates\.validity: .*1m/],
    ["refuses zone without three zones", { highAvailability: "zone" }, /^highAvailability: .*seed\.zones/],
    [
      "refuses an unknown image name",
      { images: { kubeApiserver: "example.com/a:1" } },
      /^images\.kubeApiserver: .*did you mean kubeAPIServer\?/,
    ],
    [
      "refuses a URL as an image",
      { images: { etcd: "https://example.com/etcd:1" } },
      /^images\.etcd: .*not an image reference/,
    ],
    [
      "refuses an unknown container",
      { resources: { apiserver: {} } },
      /^resources\.apiserver: .*did you mean kube-apiserver\?/,
    ],
    ["takes a number of CPUs", { resources: { etcd: { requests: { cpu: 0.5 } } } }],
    [
      "refuses memory in millibytes",
      { resources: { etcd: { limits: { memory: "512m" } } } },
      /limits\.memory: "512m" is 0\.512 bytes/,
    ],
    [
      "refuses a request above its limit",
      { resources: { etcd: { requests: { cpu: 2 }, limits: { cpu: "500m" } } } },
      /requests\.cpu: 2 is above/,
    ],
    ["refuses a quoted switch", { hibernated: "false" }, /^hibernated: .*without quotes/],
    ["reads a block with nothing under it as empty", { endpoint: null, kubeAPIServer: { extraSANs: null } }],
    ["refuses a switch with nothing after it", { deletionProtection: null }, /^deletionProtection: is empty/],
    ["refuses Kubernetes' own namespaces", { namespace: "kube-system" }, /^namespace: kube-system is reserved/],
  ],
};

for (const [topic, cases] of Object.entries(CASES)) {
  describe(`validating ${topic}`, () => {
    for (const [title, shoot, ...expected] of cases) it(title, () => assertLines(shootLines(shoot), ...expected));
  });
}

describe("validating a shoot against its seed", () => {
  const seed = { networks: { services: "100.64.0.0/16" } };

  it("refuses an overlap where nodes would dial the API", () => {
    assertLines(
      shootLines({ endpoint: { serviceType: "ClusterIP" } }, seed),
      /^networks\.services: .*overlaps seed\.networks\.services/,
    );
  });

  it("warns of any other, and of none in a workerless shoot", () => {
    assertLines(shootLines({}, seed), /^warning: networks\.services: /);
    assertLines(shootLines({ workerless: true }, seed));
  });

  it("counts a zone once", () => {
    assertLines(shootLines({ highAvailability: "zone" }, { zones: ["a", "b", "a"] }), /there are 2/);
    assertLines(shootLines({ highAvailability: "zone" }, { zones: ["a", "b", "c"] }));
  });

  it("refuses a registry with a scheme", () =>
    assertLines(shootLines({}, { imageRegistry: "https://mirror.example.com" }), /^seed\.imageRegistry: /));
});
