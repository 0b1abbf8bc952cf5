import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { alertGroups, earliest } from "../../components/monitoring/alerts";
import { named, one, renderShoot, secretData } from "../support/render";

const rulesOf = (seed) => one(seed, "PrometheusRule", "control-plane").spec.groups.flatMap(({ rules }) => rules);
const endpointsOf = (seed) => one(seed, "PodMonitor", "control-plane").spec.podMetricsEndpoints;
const jobOf = (endpoint) => endpoint.relabelings.find(({ targetLabel }) => targetLabel === "job").replacement;
const keptBy = (endpoint) => endpoint.metricRelabelings[0].regex.split("|");

describe("monitoring", () => {
  let seed, inside;

  before(async () => {
    ({ seed, inside } = await renderShoot(
      {
        cloud: { provider: "hetzner", network: "web" },
        workers: { default: { minimum: 1, maximum: 2, machine: { serverType: "cx33" } } },
        etcd: {
          backup: { continuous: true, recipients: [], s3: { endpoint: "https://s3.example.com", bucket: "etcd" } },
        },
        addons: { networkPlugin: "none" },
      },
      { monitoring: true },
      { token: "t".repeat(64), s3AccessKeyID: "id", s3SecretAccessKey: "key" },
    ));
  });

  it("expects no metrics of a cloud controller that serves none", async () => {
    const cloud = { provider: "alibaba", regionID: "r", vpcID: "v", zoneID: "z", vSwitchID: "s" };
    const rendered = await renderShoot(
      { cloud, addons: { networkPlugin: "none" } },
      { monitoring: true },
      { accessKeyID: "a", accessKeySecret: "b" },
    );
    assert.deepEqual(
      endpointsOf(rendered.seed)
        .map(jobOf)
        .filter((job) => /cloud|machine/.test(job)),
      ["machine-controller"],
    );
  });

  it("scrapes every pod that admits Prometheus, on a port that it has, and alerts when it is down", () => {
    const selector = Object.entries(one(seed, "PodMonitor", "control-plane").spec.selector.matchLabels);
    const pods = seed
      .map(({ spec }) => spec?.template)
      .filter((pod) => pod && selector.every(([key, value]) => pod.metadata.labels[key] === value));
    const mainContainers = pods.flatMap(({ spec }) =>
      spec.containers.filter(({ name }, index) => index === 0 || name === "etcd-rescue"),
    );
    assert.deepEqual(endpointsOf(seed).map(jobOf).sort(), mainContainers.map(({ name }) => name).sort());
    for (const endpoint of endpointsOf(seed)) {
      const job = jobOf(endpoint);
      assert.ok(
        mainContainers.find(({ name }) => name === job).ports.some(({ name }) => name === endpoint.port),
        job,
      );
      assert.ok(
        job === "etcd-rescue" || rulesOf(seed).some(({ expr }) => expr.startsWith(`absent(up{job="${job}"`)),
        job,
      );
    }
  });

  it("verifies each TLS server by a name that the cluster authority signed", () => {
    const certificates = named(seed, "Secret").flatMap(({ metadata }) =>
      Object.values(secretData(seed, metadata.name)),
    );
    for (const { tlsConfig } of endpointsOf(seed).filter(({ scheme }) => scheme === "https")) {
      assert.ok(
        certificates.some((text) =>
          new RegExp(`"hosts":\\[[^\\]]*"${tlsConfig.serverName}".*authority cluster`).test(text),
        ),
        tlsConfig.serverName,
      );
      assert.match(secretData(seed, tlsConfig.ca.secret.name)[tlsConfig.ca.secret.key], /authority cluster/);
    }
  });

  it("logs in as a user who may only get /metrics", () => {
    assert.match(
      secretData(seed, "prometheus-client")["tls.crt"],
      /"commonName":"seedbed:prometheus".*authority client/,
    );
    assert.doesNotMatch(secretData(seed, "prometheus-client")["tls.crt"], /organizations/);
    assert.deepEqual(one(inside, "ClusterRole", "seedbed:prometheus").rules, [
      { nonResourceURLs: ["/metrics"], verbs: ["get"] },
    ]);
  });

  it("keeps Gardener's scrape and alert for the controller manager", () => {
    const endpoint = endpointsOf(seed).find((candidate) => jobOf(candidate) === "kube-controller-manager");
    assert.deepEqual([endpoint.scheme, endpoint.scrapeTimeout, endpoint.honorLabels], ["https", "15s", false]);
    assert.deepEqual(keptBy(endpoint), ["rest_client_requests_total", "process_max_fds", "process_open_fds"]);
    const [alert] = one(seed, "PrometheusRule", "control-plane").spec.groups.find(
      ({ name }) => name === "kube-controller-manager.rules",
    ).rules;
    assert.deepEqual([alert.alert, alert.for], ["KubeControllerManagerDown", "15m"]);
    assert.deepEqual(alert.labels, {
      namespace: "shoot--prod--web",
      service: "kube-controller-manager",
      severity: "critical",
      type: "seed",
      visibility: "all",
    });
  });

  it("watches the backup CronJob by its name", () => {
    one(
      seed,
      "CronJob",
      /cronjob="([^"]+)"/.exec(rulesOf(seed).find(({ alert }) => alert === "EtcdBackupTooOld").expr)[1],
    );
  });

  it("keeps every metric that an alert or the dashboard reads", () => {
    const { panels } = JSON.parse(readFileSync(join(__dirname, "../../docs/grafana-dashboard.json"), "utf8"));
    const read = [...rulesOf(seed), ...panels.flatMap(({ targets }) => targets)].flatMap(
      ({ expr }) => expr.match(/\w+(?=\{)/g) ?? [],
    );
    const known = ["up", "ALERTS", ...endpointsOf(seed).flatMap(keptBy), ...rulesOf(seed).map(({ record }) => record)];
    assert.deepEqual(
      read.filter((metric) => !known.includes(metric) && !/^kube_(cronjob|lease)_/.test(metric)),
      [],
    );
  });

  it("has no alert while the shoot sleeps", async () => {
    const asleep = await renderShoot({ workerless: true, hibernated: true }, { monitoring: true });
    assert.deepEqual(
      rulesOf(asleep.seed).filter(({ alert }) => alert),
      [],
    );
  });

  it("creates none of the operator's objects on a seed without it", async () => {
    assert.deepEqual(
      (await renderShoot({ workerless: true })).all.filter(({ apiVersion }) => apiVersion.startsWith("monitoring.")),
      [],
    );
  });

  it("records the earliest expiry, and warns only once a run would renew", () => {
    assert.equal(earliest(["2030-01-01T00:00:00.000Z", "1970-01-02T00:00:00.500Z"]), "vector(86400)");
    assert.match(
      alertGroups({ namespace: "web", targets: [], backups: false, validity: "48h" })[0].rules[0].expr,
      /< 43200$/,
    );
  });
});
