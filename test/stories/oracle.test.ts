import assert from "node:assert/strict";
import fc from "fast-check";
import types from "../../components/spec/flag-types.json";
import { provesToStart } from "../support/oracle";
import { shootLines } from "../support/problems";

const ROUNDS = 12;
/** On loopback, where nothing listens. */
const url = fc.constantFrom(
  "https://127.0.0.1:1",
  "https://127.0.0.1:1/a",
  "https://127.0.0.1:1/b/",
  "http://127.0.0.1:1",
  "https://u@127.0.0.1:1",
);
const one = fc.constantFrom;
const few = (item) => fc.array(item, { minLength: 1, maxLength: 2 });
/** Each other field is there one time in three, or hardly a sample would be free of faults. */
const some = (fields, required = []) =>
  fc
    .record(
      Object.fromEntries(
        Object.entries<any>(fields).map(([key, value]) => [
          key,
          required.includes(key) ? value : fc.oneof(value, one(undefined), one(undefined)),
        ]),
      ),
    )
    .map((record) => JSON.parse(JSON.stringify(record)));

const value = one("claims.sub", "'a:' + claims.email", "claims.", "user.username", "claims.?groups.orValue([])");
const condition = one(
  "claims.email_verified == true",
  "claims.ok",
  "'a'",
  "has(claims.a) &&",
  "user.username != 'a'",
  "request.user == 'a'",
);
const mapping = fc.oneof(
  some({ claim: one("sub", "email"), prefix: one("a:", "") }, ["claim"]),
  some({ expression: value }, ["expression"]),
);
const provider = some(
  {
    issuer: some({ url, discoveryURL: url, audiences: few(one("a", "b", "")), audienceMatchPolicy: one("MatchAny") }, [
      "url",
      "audiences",
    ]),
    claimMappings: some(
      {
        username: mapping,
        groups: mapping,
        extra: few(fc.record({ key: one("a.org/b", "b", "k8s.io/b", "a.org/B"), valueExpression: value })),
      },
      ["username"],
    ),
    claimValidationRules: few(
      some({ claim: one("a"), requiredValue: one("b"), expression: condition, message: one("c") }),
    ),
    userValidationRules: few(fc.record({ expression: condition })),
  },
  ["issuer", "claimMappings"],
);
const auditRule = some(
  {
    level: one("None", "Request"),
    nonResourceURLs: few(one("*", "/a*", "/*/a", "a", "")),
    resources: few(
      some({
        group: one("", "apps", "apps/v1", "*", "Apps"),
        resources: few(one("*", "pods/log")),
        resourceNames: few(one("a")),
      }),
    ),
  },
  ["level"],
);
const webhook = some(
  {
    name: one("a", "rbac", "A"),
    url,
    timeout: one("1s", "31s", "0s"),
    authorizedTTL: one("1m", "0s"),
    matchConditions: few(fc.record({ expression: condition })),
  },
  ["name", "url"],
);

/** These must agree with other flags, which Seedbed does not validate. */
const INTERTWINED = /^(coordinated-leadership|audit-.*-(batch-throttle|truncate)|kubernetes-service-node-port|v$)/;
const flag = one(
  ...Object.entries(types["kube-apiserver"])
    .filter(([name, type]) => !INTERTWINED.test(name) && !["string", "bool"].includes(type))
    .map(([name]) => name),
);

const SETTINGS = {
  authentication: fc.record({ jwt: few(provider) }),
  auditPolicy: fc.record({ rules: few(auditRule) }),
  auditWebhook: fc.record({ url }),
  authorization: fc.record({ webhooks: few(webhook) }),
  serviceAccountIssuers: few(url),
  encryptedResources: few(
    one(
      "configmaps",
      "secrets",
      "*.*",
      "deployments.apps",
      "Pods",
      "events",
      "events.events.k8s.io",
      "jobs.extensions",
    ),
  ),
  featureGates: fc.dictionary(
    one(
      "MutatingAdmissionPolicy",
      "MultiCIDRServiceAllocator",
      "StorageVersionAPI",
      "CoordinatedLeaderElection",
      "PodCertificateRequest",
      "APIServerIdentity",
    ),
    fc.boolean(),
  ),
  extraArgs: fc.dictionary(flag, one(-1, 0, 10, 0.01, "1h", "0s", "-1s", "1d", true, [1, 2]), { maxKeys: 3 }),
};

/** For each setting in turn, the last of many random values that Seedbed accepts without a word beside those before. */
function acceptedConfig(version, seed) {
  let config = {};
  for (const [key, values] of Object.entries(SETTINGS)) {
    for (const sample of fc.sample(values as any, { seed, numRuns: key === "authentication" ? 2000 : 150 })) {
      const tried = { ...config, [key]: key === "extraArgs" ? { ...(sample as any), ...config[key] } : sample };
      if (shootLines({ version, workerless: true, kubeAPIServer: tried }).length === 0) config = tried;
    }
  }
  return config;
}

describe("whatever Seedbed accepts, the real API server starts with", () => {
  for (let round = 0; round < ROUNDS; round++) {
    const version = round % 3 === 1 ? "1.33.4" : round % 6 === 5 ? "1.30.3" : "1.34.3";
    it(`holds for seed ${round} on ${version}`, async () => {
      const kubeAPIServer = acceptedConfig(version, round);
      assert.deepEqual(Object.keys(kubeAPIServer), Object.keys(SETTINGS), "too little was accepted to prove anything");
      await provesToStart({ version, kubeAPIServer }).catch((error) =>
        assert.fail(`${JSON.stringify(kubeAPIServer)}\n${error.message}`),
      );
    });
  }
});
