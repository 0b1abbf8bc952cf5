import assert from "node:assert/strict";
import { resourceOf } from "../../policy/resource";
import { RULES } from "../../policy/rules";
import { renderShoot } from "../support/render";

const API = "Deployment web/kube-apiserver";
const MANAGER = "Deployment web/kube-controller-manager";
const SCHEDULER = "Deployment web/kube-scheduler";
const ETCD = "StatefulSet web/etcd";
const DNS = "Deployment web/coredns";
const CONFIG = "ConfigMap web/kube-apiserver-config";
const BINDING = "ClusterRoleBinding web/seedbed:admins";
const ROLE = "ClusterRole web/seedbed:prometheus";
const SERVICE = "Service web/kube-apiserver";
const NAMESPACE = "Namespace web/shoot--prod--web";
const RECORD = "Stash web/record";
const CHART = "HelmChart web/chart";
const RESTORE = "Operation web/operation/restore";
const UNRENDERED = { id: "Stash web/charts/mine", inputs: { input: { isUnrendered: true } } };
const PASSWORD = "hunter2";

const pod =
  (change) =>
  ({ inputs }) =>
    change(inputs.spec.template.spec);
const container = (fields) => pod((spec) => Object.assign(spec.containers[0], fields));
const security = (fields) => pod((spec) => Object.assign(spec.containers[0].securityContext, fields));
const flag = (...words) => pod((spec) => spec.containers[0].command.push(...words));
const without = (name) =>
  pod(({ containers: [first] }) => (first.command = first.command.filter((word) => !word.startsWith(`--${name}=`))));
const variable = (name, value) => container({ env: [{ name, value }] });
const inputs = (fields) => (resource) => Object.assign(resource.inputs, fields);
const fact = (fields) => (resource) => Object.assign(resource.inputs.input.intent, fields);
const ranges = (list) => (resource) => (resource.inputs.spec.loadBalancerSourceRanges = list);
const authentication = (text) => inputs({ data: { "authentication.yaml": text } });
const auditing = (...rules) => inputs({ data: { "audit-policy.yaml": JSON.stringify({ rules }) } });
const operation = (ignoreChanges = []) =>
  resourceOf({
    type: "pulumi:index:Stash",
    name: "web/operation/restore",
    provider: undefined,
    protect: false,
    inputs: { input: { does: "replaces all data" } },
    ignoreChanges,
  });
const unchanged = () => undefined;

/** By rule: the resource, a change to it, what the message must say (nothing, if it passes), and the rule's settings. */
const CASES: Record<string, [string, (resource) => unknown, RegExp?, object?][]> = {
  "forbidden-operations": [
    [RESTORE, unchanged, /this run replaces all data/, { operations: ["restore"] }],
    [RESTORE, unchanged, undefined, { operations: ["resume"] }],
    [RESTORE, (resource) => Object.assign(resource, operation(["input"])), undefined, { operations: ["restore"] }],
  ],
  "images-pinned": [
    [API, container({ image: "registry.example.com:5000/api" }), /can change/],
    [DNS, container({ image: "coredns:latest" }), /coredns:latest/],
    [DNS, container({ image: "coredns:stable" }), /coredns:stable/],
    [DNS, container({ image: `coredns@sha256:${"a".repeat(64)}` }), undefined, { requireDigest: true }],
    [DNS, unchanged, /no digest/, { requireDigest: true }],
    [API, pod((spec) => (spec.initContainers = [{ name: "first", image: "busybox" }])), /container first/],
    [
      CHART,
      inputs({ values: { webhook: { image: { registry: "quay.io", repository: "a/b", tag: "latest" } } } }),
      /values.webhook.image runs quay.io\/a\/b:latest/,
    ],
    [CHART, inputs({ version: "^1.2.0" }), /exact version/],
  ],
  "images-from-allowed-registries": [
    [MANAGER, unchanged, undefined, { registries: ["registry.k8s.io"] }],
    [
      MANAGER,
      container({ image: "registry.k8s.io.example.com/a:1" }),
      /seed.imageRegistry/,
      { registries: ["registry.k8s.io"] },
    ],
    [MANAGER, container({ image: "busybox:1" }), undefined, { registries: ["docker.io/library/"] }],
    [CHART, unchanged, /quay.io/, { registries: ["mirror.example.com"] }],
  ],
  "seed-pods-unprivileged": [
    [ETCD, security({ runAsUser: 0 }), /runAsNonRoot/],
    [MANAGER, pod((spec) => delete spec.securityContext), /runAsNonRoot/],
    [ETCD, security({ readOnlyRootFilesystem: false }), /readOnlyRootFilesystem/],
    [ETCD, security({ allowPrivilegeEscalation: undefined }), /allowPrivilegeEscalation/],
    [ETCD, security({ capabilities: { drop: ["ALL"], add: ["CHOWN"] } }), /capabilities/],
    [ETCD, security({ capabilities: {} }), /capabilities/],
    [
      ETCD,
      (resource) =>
        Object.assign(resource, {
          partial: true,
          inputs: { spec: { template: { spec: { containers: [{ name: "etcd" }] } } } },
        }),
    ],
  ],
  "no-host-access": [
    [API, pod((spec) => (spec.hostNetwork = true)), /hostNetwork/],
    [API, container({ ports: [{ hostPort: 443 }] }), /hostPort/],
    [API, security({ privileged: true }), /privileged/],
    [
      DNS,
      pod((spec) => (spec.volumes = [{ name: "root", hostPath: { path: "/" } }])),
      /hostPath volume root.*nodeAgents/,
    ],
    [DNS, security({ capabilities: { add: ["NET_ADMIN"] } }), /NET_ADMIN/],
    ["DaemonSet web/kube-proxy", unchanged, /hostNetwork/, { nodeAgents: [] }],
    ["DaemonSet web/kube-proxy", (resource) => (resource.inputs.metadata.namespace = "default"), /hostNetwork/],
    ["DaemonSet web/kube-proxy", (resource) => (resource.cluster = "seed"), /hostNetwork/],
  ],
  "seed-pods-without-token": [
    [MANAGER, pod((spec) => delete spec.automountServiceAccountToken), /automountServiceAccountToken/],
    [
      MANAGER,
      pod((spec) => spec.volumes.push({ name: "own", projected: { sources: [{ serviceAccountToken: {} }] } })),
      /volume own/,
    ],
  ],
  "seed-pods-request-resources": [
    [
      MANAGER,
      container({ resources: { requests: { cpu: "1", memory: "0" } } }),
      /no memory; .* resources.kube-controller-manager.requests/,
    ],
    [MANAGER, container({ resources: { limits: { cpu: "1", memory: "1Gi" } } })],
  ],
  "seed-pods-probed": [
    [MANAGER, container({ livenessProbe: undefined }), /livenessProbe/],
    [MANAGER, (resource) => (container({ livenessProbe: undefined })(resource), (resource.kind = "Job"))],
  ],
  "seed-pods-prioritized": [
    [MANAGER, pod((spec) => (spec.priorityClassName = "system-node-critical")), /system-node-critical/],
    [MANAGER, pod((spec) => delete spec.priorityClassName), /not set/],
  ],
  "shoot-namespaces-restricted": [
    [NAMESPACE, inputs({ metadata: { labels: { "gardener.cloud/role": "shoot" } } }), /restricted/],
  ],
  "no-plain-credentials": [
    [API, variable("HZ_TOKEN", PASSWORD), /variable HZ_TOKEN/],
    [API, variable("AWS_SECRET_ACCESS_KEY", PASSWORD), /variable AWS_SECRET_ACCESS_KEY/],
    [API, variable("HTTPS_PROXY", `http://me:${PASSWORD}@proxy.example.com`), /URL with a password/],
    [API, flag(`--oidc-client-secret=${PASSWORD}`), /flag oidc-client-secret/],
    [API, flag("-password", PASSWORD), /flag password/],
    [API, container({ args: [`https://me:${PASSWORD}@example.com`] }), /an argument/],
    [API, flag("--token=$(TOKEN)", "--api-key=/keys/api", "--tls-secret=serving", "--use-token=true")],
    [CONFIG, inputs({ data: { "cloud.conf": `[Global]\npassword = "${PASSWORD}"` } }), /password in key cloud.conf/],
    [CONFIG, inputs({ data: { key: `-----BEGIN EC PRIVATE KEY-----\n${PASSWORD}` } }), /private key/],
    [CHART, inputs({ values: { extraEnv: [{ name: "API_KEY", value: PASSWORD }] } }), /variable API_KEY/],
  ],
  "secrets-have-checksums": [
    [
      ETCD,
      (resource) => delete resource.inputs.spec.template.metadata.annotations["checksum/secret-etcd"],
      /checksum\/secret-etcd/,
    ],
    [DNS, container({ env: [{ name: "A", valueFrom: { secretKeyRef: { name: "read" } } }] }), /checksum\/secret-read/],
    [DNS, container({ envFrom: [{ secretRef: { name: "whole" } }] }), /checksum\/secret-whole/],
  ],
  "apiserver-authorization": [
    [API, flag("--authorization-mode=AlwaysAllow"), /kubeAPIServer.extraArgs/],
    [API, flag("--authorization_mode", "AlwaysAllow"), /AlwaysAllow/],
    [API, without("authorization-mode"), /Node and RBAC/],
    [
      API,
      (resource) =>
        [without("authorization-mode"), flag("--authorization-config=/file")].forEach((change) => change(resource)),
    ],
    [CONFIG, inputs({ data: { "authorization.yaml": "authorizers: [{type: Webhook}, {type: Node}, {type: RBAC}]" } })],
    [
      CONFIG,
      inputs({ data: { "authorization.yaml": "authorizers: [{type: Node}, {type: RBAC}, {type: AlwaysAllow}]" } }),
      /authorization.yaml/,
    ],
  ],
  "apiserver-admission": [
    [API, without("enable-admission-plugins"), /NodeRestriction is not enabled/],
    [API, flag("--disable-admission-plugins=PodSecurity"), /PodSecurity is disabled/],
    [API, flag("--enable-admission-plugins=AlwaysAdmit"), /AlwaysAdmit/],
    [API, unchanged, /AlwaysPullImages/, { requiredPlugins: ["AlwaysPullImages"] }],
  ],
  "apiserver-encryption": [[API, flag("--encryption-provider-config="), /encryption-provider-config/]],
  "apiserver-authentication": [
    [API, flag("--token-auth-file=/tokens"), /never expire/],
    [API, flag("--service-account-lookup=0"), /service-account-lookup/],
    [API, without("client-ca-file"), /client-ca-file/],
  ],
  "anonymous-access": [
    [API, without("authentication-config"), /authentication-config/],
    [MANAGER, flag("--authorization-always-allow-paths=/healthz,/metrics"), /serves \/metrics to anyone/],
    [CONFIG, authentication("anonymous: {enabled: true}"), /every path/],
    [CONFIG, authentication("anonymous: {enabled: true, conditions: [{path: /metrics}]}"), /\/metrics/],
    [CONFIG, authentication("anonymous: {enabled: false}")],
    [BINDING, inputs({ subjects: [{ kind: "Group", name: "system:unauthenticated" }] }), /to anyone/],
  ],
  "no-profiling": [
    [API, flag("--profiling=true"), /kubeAPIServer.extraArgs/],
    [MANAGER, without("profiling"), /kubeControllerManager.extraArgs/],
    [SCHEDULER, flag("--profiling"), /kubeScheduler.extraArgs/],
  ],
  "safe-ciphers": [
    [MANAGER, flag("--tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA"), /TLS_RSA_WITH_AES_128_CBC_SHA/],
    [SCHEDULER, without("tls-cipher-suites"), /no --tls-cipher-suites/],
    [API, flag("--tls-min-version=VersionTLS10"), /VersionTLS10/],
  ],
  "controller-credentials": [[MANAGER, flag("--use-service-account-credentials=false"), /one identity/]],
  "etcd-mutual-tls": [
    [ETCD, flag("--client-cert-auth=false"), /--client-cert-auth/],
    [ETCD, without("peer-trusted-ca-file"), /peer-trusted-ca-file/],
    [ETCD, flag("--peer-auto-tls"), /peer-auto-tls/],
    [ETCD, flag("--listen-client-urls=http://0.0.0.0:2378"), /https/],
    [API, without("etcd-certfile"), /etcd-certfile/],
  ],
  "no-wildcard-roles": [
    [ROLE, inputs({ rules: [{ apiGroups: [""], resources: ["*"], verbs: ["*"] }] }), /verbs and resources/],
  ],
  "no-cluster-admin": [
    [BINDING, inputs({ subjects: [{ kind: "ServiceAccount", name: "seedbed:admins" }] }), /ServiceAccount/],
    [BINDING, (resource) => (resource.cluster = "seed"), /seedbed:admins/],
    [BINDING, unchanged, /seedbed:admins/, { administrators: [] }],
    [BINDING, inputs({ subjects: [{ kind: "Group", name: "oidc:platform" }] })],
    [
      BINDING,
      inputs({ subjects: [{ kind: "Group", name: "oidc:platform" }] }),
      /oidc:platform/,
      { trustAccess: false },
    ],
    [
      BINDING,
      (resource) => Object.assign(resource, { id: `${BINDING}-too` }).inputs.subjects.push({ kind: "User", name: "a" }),
      /User a/,
    ],
  ],
  "audit-spares-secrets": [
    [CONFIG, auditing({ level: "RequestResponse" }), /rules.0 logs Secrets/],
    [CONFIG, auditing({ level: "None", users: ["a"] }, { level: "Request", resources: [{ group: "" }] }), /rules.1/],
    [CONFIG, auditing({ level: "Metadata", resources: [{ resources: ["secrets"] }] }, { level: "Request" })],
    [CONFIG, auditing({ level: "Request", verbs: ["get"] }, { level: "Request", resources: [{ group: "apps" }] })],
  ],
  "load-balancers-restricted": [
    [SERVICE, ranges(undefined), /the world; .* endpoint.sourceRanges/],
    [SERVICE, ranges(["10.0.0.0/8", "::/0"]), /::\/0/],
    [SERVICE, ranges(["0.0.0.0/1", "128.0.0.0/1"]), /0.0.0.0\/1/],
    [CHART, inputs({ values: { service: { type: "LoadBalancer" } } }), /values.service/],
    [
      CHART,
      (resource) =>
        Object.assign(resource, { kind: "EnvoyProxy", inputs: { spec: { envoyService: { type: "LoadBalancer" } } } }),
      /envoyService/,
    ],
  ],
  "high-availability": [[RECORD, fact({ etcdMembers: 1 }), /highAvailability/]],
  backups: [[RECORD, fact({ backups: false }), /etcd.backup/]],
  "deletion-protection": [NAMESPACE, "PersistentVolumeClaim web/data-etcd-2"].map((id) => [
    id,
    (resource) => (resource.protect = false),
    /deletionProtection/,
  ]),
  "audit-policy": [
    [API, without("audit-policy-file"), /no trace/],
    [API, without("audit-webhook-config-file"), /auditWebhook/],
  ],
  "charts-rendered": [[RECORD, (resource) => Object.assign(resource, UNRENDERED), /no rule has seen its objects/]],
  "supported-version": [
    [RECORD, fact({ version: "1.30.14" }), /1.30.14/],
    [RECORD, fact({ oldestKubelet: 31 }), /a pool runs 1.31/],
    [RECORD, unchanged, /older than 1.34.10/, { oldest: "1.34.10" }],
  ],
};

describe("the policy rules", () => {
  const chart = {
    id: CHART,
    kind: "HelmChart",
    cluster: "shoot",
    inputs: {
      chart: "oci://quay.io/a/chart",
      version: "v1.2.3",
      values: { image: { repository: "quay.io/a/b", tag: "v1.2.3" } },
    },
  };
  let resources;

  before(async () => {
    const production = {
      highAvailability: "node",
      endpoint: { sourceRanges: ["198.51.100.0/24"] },
      etcd: { backup: { recipients: [], s3: { endpoint: "https://s3.example.com", bucket: "etcd" } } },
      kubeAPIServer: { auditWebhook: { url: "https://audit.example.com" } },
    };
    const credentials = { s3AccessKeyID: "id", s3SecretAccessKey: "key" };
    const rendered = await renderShoot(production, { monitoring: true }, credentials);
    resources = [...rendered.resources.map(resourceOf), chart, operation()];
  });

  for (const rule of RULES) {
    describe(rule.name, () => {
      it("passes a shoot that is set up for production", () => {
        const check = rule.configure({});
        assert.deepEqual(
          resources.flatMap((resource) => [...check(resource)].map((message) => `${resource.id}: ${message}`)),
          [],
        );
      });

      it("has a case that fails", () => assert.ok(CASES[rule.name]?.some(([, , expected]) => expected)));

      for (const [index, [id, change, expected, settings = {}]] of (CASES[rule.name] ?? []).entries()) {
        it(expected ? `objects to ${id} with ${expected}` : `accepts variant ${index} of ${id}`, () => {
          const resource = structuredClone(resources.find((candidate) => candidate.id === id));
          assert.ok(resource, `there is no ${id}`);
          change(resource);
          const messages = [...rule.configure(settings)(resource)];
          if (!expected) return assert.deepEqual(messages, []);
          assert.equal(messages.length, 1, messages.join("\n"));
          assert.match(messages[0], expected);
          assert.match(messages[0], /; \w/, "a remedy follows");
          assert.ok(!messages[0].includes(PASSWORD));
        });
      }
    });
  }
});
