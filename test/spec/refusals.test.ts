import assert from "node:assert/strict";
import { stackConfigOf } from "../../components/spec/stack-config";
import { assertLines, shootLines, stackLines } from "../support/problems";

const api = (kubeAPIServer) => ({ kubeAPIServer });
const flags = (extraArgs) => api({ extraArgs });
const audit = (rule) => api({ auditPolicy: { rules: [{ level: "None", ...rule }] } });
const oidc = (more) => api({ oidc: { issuerURL: "https://id.example.com", clientID: "k8s", ...more } });
const PROVIDER = {
  issuer: { url: "https://id.example.com", audiences: ["k8s"] },
  claimMappings: { username: { claim: "sub", prefix: "id:" } },
};
const jwt = (...changes) => api({ authentication: { jwt: changes.map((change) => ({ ...PROVIDER, ...change })) } });
const rule = (expression) => jwt({ claimValidationRules: [{ expression }] });
const HOOK = { name: "a", url: "https://hook.example.com" };
const controllers = (list) => ({ kubeControllerManager: { extraArgs: { controllers: list } } });
const object = (apiVersion, kind, more = {}, namespace = undefined) => ({
  apiVersion,
  kind,
  metadata: { name: "a", namespace },
  ...more,
});
const manifests = (...list) => ({ addons: { manifests: list } });
const chart = (values) => ({
  addons: { charts: [{ name: "a", repository: "https://example.com", version: "1.0.0", values }] },
});
const ROLE = ["rbac.authorization.k8s.io/v1", "ClusterRole"] as const;
const defragmenting = (schedule) => ({ etcd: { defragmentation: { schedule } } });

// Without a pattern, the config passes without a word.
const CASES: [string, object, RegExp?, object?][] = [
  [
    "an audit group with a version",
    audit({ resources: [{ group: "apps/v1" }] }),
    /rules.0.resources.0.group: "apps\/v1"/,
  ],
  ["audited names without a resource", audit({ resources: [{ resourceNames: ["a"] }] }), /resourceNames alone/],
  [
    "a star inside an audited path",
    audit({ nonResourceURLs: ["/apis/*/status"] }),
    /nonResourceURLs.0: .*only at its end/,
  ],
  ["audited paths that are right", audit({ nonResourceURLs: ["*", "/healthz*"] })],
  [
    "a provider that is the token issuer",
    oidc({ issuerURL: "https://kubernetes.default.svc.cluster.local" }),
    /^kubeAPIServer.oidc.issuerURL: .*service-account/,
  ],
  [
    "a dash as prefix",
    oidc({ usernamePrefix: "-" }),
    /^warning: kubeAPIServer.oidc.usernamePrefix: "-" puts no dash .* is empty/,
  ],
  [
    "a required claim that is no text",
    oidc({ requiredClaims: { email_verified: "true" } }),
    /^warning: .*requiredClaims: .*== true/,
  ],
  ["one provider twice", jwt({}, {}), /^kubeAPIServer.authentication.jwt.1.issuer.url: .*another provider/],
  ["a claim without a prefix", jwt({ claimMappings: { username: { claim: "sub" } } }), /username: has no prefix/],
  [
    "an unchecked e-mail address",
    jwt({ claimMappings: { username: { expression: "claims.email" } } }),
    /email_verified/,
  ],
  ["broken CEL", rule("claims.a = 1"), /expression: is not valid CEL/],
  ["CEL over the wrong variable", rule("user.username == 'a'"), /reads user, and only claims/],
  ["a rule that is no condition", rule("claims.ok"), /is not a condition/],
  ["CEL with Kubernetes' own functions", rule("sets.contains(claims.a, ['b']) && dyn(claims.a).all(k, v, k == v)")],
  [
    "a pasted token, unquoted",
    api({ auditWebhook: { url: HOOK.url, token: "hunter2" } }),
    /^(?!.*hunter2).*token: is not a reference/,
  ],
  [
    "a token that the credentials lack",
    api({ auditWebhook: { url: HOOK.url, token: { fromCredentials: "hunter2" } } }),
    /^(?!.*hunter2).*token: names no key/,
  ],
  [
    "an authorizer beside the flag",
    api({ authorization: { webhooks: [HOOK] }, extraArgs: { "authorization-mode": "Node,RBAC" } }),
    /cannot be combined/,
  ],
  [
    "an authorizer that can stop everything",
    api({ authorization: { webhooks: [{ ...HOOK, beforeRBAC: true, failurePolicy: "Deny" }] } }),
    /^warning: .*matchConditions/,
  ],
  ["a resource without its group", api({ encryptedResources: ["deployments"] }), /deployments.apps/],
  [
    "a file that is not given",
    api({ files: { "a.yaml": "" }, extraArgs: { "tracing-config-file": "/etc/kubernetes/extra/b.yaml" } }),
    /names b.yaml/,
  ],
  ["a duration without a unit", flags({ "event-ttl": 3600 }), /event-ttl: 3600 would stop kube-apiserver/],
  ["yes for true", flags({ "enable-garbage-collector": "yes" }), /write true or false/],
  ["a list for a single value", flags({ "event-ttl": ["1h", "2h"] }), /takes one value/],
  ["a minor that lost its zero", flags({ "show-hidden-metrics-for-version": 1.3 }), /YAML reads 1.30 as 1.3/],
  ["the address that the pod has anyway", { kubeScheduler: { extraArgs: { "bind-address": "0.0.0.0" } } }],
  [
    "a list of controllers without the signer",
    controllers("*,-ttl"),
    /^warning: .*without bootstrapsigner, no node can join/,
  ],
  [
    "a controller that is off by its long name",
    controllers("*,bootstrapsigner,tokencleaner,-daemonset-controller"),
    /without daemonset/,
  ],
  ["a whole list of controllers", controllers("*,bootstrapsigner,tokencleaner,-ttl")],
  ["no bootstrap tokens", flags({ "enable-bootstrap-token-auth": false }), /^warning: .*no node can join/],
  ["no bootstrap tokens and no nodes", { workerless: true, ...flags({ "enable-bootstrap-token-auth": false }) }],
  ["no Priority plugin", api({ admissionPlugins: { disable: ["Priority"] } }), /^warning: .*without Priority/],
  [
    "an image of another minor",
    { images: { kubeAPIServer: "a.example.com/api:v1.31.0" } },
    /^warning: images.kubeAPIServer: runs Kubernetes 1.31/,
  ],
  ["an image within the skew", { images: { kubeProxy: "a.example.com/proxy:v1.31.0" } }],
  [
    "a proxy and no node range",
    oidc({}),
    /^warning: networks.nodes: is not set/,
    { proxy: { url: "http://proxy:3128" } },
  ],
  ["a name without the provider's prefix", { ...oidc({}), access: { admins: { users: ["lead"] } } }, /write oidc:lead/],
  ["every pod as administrator", { access: { admins: { groups: ["system:authenticated"] } } }, /narrower group/],
  [
    "a label that opens a network path",
    { labels: { "networking.gardener.cloud/to-etcd": "allowed" } },
    /Seedbed or Kubernetes sets/,
  ],
  ["replicas of etcd", { replicas: { etcd: 3 } }, /highAvailability/],
  [
    "two Pod Security levels",
    { allowPrivilegedContainers: true, podSecurity: { enforce: "restricted" } },
    /contradicts/,
  ],
  ["Calico without kube-proxy", { kubeProxy: { enabled: false } }, /networkPlugin: none/],
  [
    "image thresholds that cross",
    { kubelet: { imageGCHighThresholdPercent: 70 } },
    /^kubelet.imageGCLowThresholdPercent: 80 is not below/,
  ],
  [
    "a soft eviction without its period",
    { kubelet: { evictionSoft: { "memory.available": "1Gi" } } },
    /lacks memory.available/,
  ],
  [
    "a removed API version",
    manifests(object("batch/v1beta1", "CronJob")),
    /^addons.manifests.0: .*write it for batch\/v1/,
  ],
  [
    "a misspelt eviction signal",
    { kubelet: { evictionHard: { "memory.availble": "1Gi" } } },
    /did you mean memory.available/,
  ],
  ["a kind in the wrong group", manifests(object("extensions/v1beta1", "Ingress")), /networking.k8s.io\/v1/],
  ["another group's kind of the same name", manifests(object("serving.knative.dev/v1", "Service"))],
  [
    "one cluster-wide object twice",
    manifests(object(...ROLE), object(...ROLE, {}, "kube-system")),
    /^addons.manifests.1: .*already among/,
  ],
  [
    "a namespace on a cluster-wide object",
    manifests(object(...ROLE, {}, "kube-system")),
    /^warning: .*has no namespace/,
  ],
  ["an object too large for etcd", manifests(object("a.org/v1", "Big", { spec: "x".repeat(1.6e6) })), /1.5 MiB/],
  ["a ConfigMap too large", manifests(object("v1", "ConfigMap", { data: { a: "x".repeat(1.1e6) } })), /the 1 MiB/],
  [
    "a manifest that lacks a field",
    manifests({ apiVersion: "v1", kind: "ConfigMap" }),
    /^addons.manifests.0.metadata: is missing/,
  ],
  ["a big integer", chart({ id: 2 ** 60 }), /^addons.charts.0.values.id: is too large/],
  ["a tag that is a number", chart({ image: { tag: 1.3 } }), /^warning: .*image.tag: 1.3 is a number/],
  [
    "nodes inside the seed's service range",
    { endpoint: { serviceType: "ClusterIP" }, networks: { nodes: "10.30.0.0/16" } },
    /^networks.nodes: .*seed.networks.services/,
    { networks: { services: "10.30.0.0/16" } },
  ],
  [
    "a pod range below Calico's block",
    { networks: { pods: "10.0.0.0/27" }, kubeControllerManager: { nodeCIDRMaskSize: 28 } },
    /Calico's blocks/,
  ],
  ["a day that never comes", defragmenting("0 0 31 2,apr *"), /^warning: .*never comes/],
  ["that range without nodes", { workerless: true, networks: { pods: "10.0.0.0/27" } }],
  ["a long schedule", defragmenting(`0 0 ${"*,".repeat(9000)}* * *`)],
  ["a long duration that ends wrongly", flags({ "event-ttl": `${"11s".repeat(9000)}x` }), /write a duration/],
  ["a day that comes in leap years", defragmenting("0 0 29 2 *")],
  ["a day that its weekday stands in for", defragmenting("0 0 31 2 mon")],
  ["a no-break space in a value", { clusterDomain: "cluster.local\u00a0" }, /holds a no-break space/],
];

describe("settings that cannot work", () => {
  for (const [title, shoot, expected, seed] of CASES)
    it(`${expected ? "objects to" : "accepts"} ${title}`, () =>
      assertLines(shootLines(shoot, seed), ...(expected ? [expected] : [])));

  it("refuses one key in two spellings, and ignores another provider's credentials", () => {
    assert.throws(() => stackConfigOf({ shoots: {}, "seedbed:shoots": {} }), /shoots: is given twice/);
    assert.deepEqual(stackConfigOf({ "gcp:credentials": "a" }), {});
  });

  it("refuses text that aliases have multiplied", () => {
    const values = { list: Array(1900).fill("x".repeat(9e5)) };
    assertLines(stackLines({ shoots: { web: chart(values) } }), /^shoots: holds more than 16 MiB/);
  });
});
