import assert from "node:assert/strict";
import { isCronJobSchedule } from "../../components/kubernetes/schedules";
import { parseStack } from "../../components/spec/parse";

const s3 = { endpoint: "https://s3.example.com", bucket: "etcd" };
const KEYS = { s3AccessKeyID: "id", s3SecretAccessKey: "hunter2" };
const snapshot = "2026-12-01T03-00-00Z";
const at = "2026-12-01T14:02:30Z";
const logged = { s3, recipients: [] };
const RECIPIENT = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p";

const parse = (etcd, credentials: object = KEYS) =>
  parseStack({ shoots: { web: { version: "1.34.3", etcd } }, credentials: { web: credentials } }, "prod");
const warnings = (etcd, credentials?) =>
  parse(etcd, credentials).warnings.filter(({ path }) => path.includes(".etcd."));

describe("etcd's config", () => {
  for (const [what, etcd, path, message] of [
    [
      "a quota above 40% of the volume",
      { storage: "2Gi", quota: "8Gi" },
      "quota",
      /raise storage to 20Gi, or lower the quota to 819Mi/,
    ],
    ["a volume just too small for the default quota", { storage: "10239Mi" }, "quota", /raise storage to 10Gi/],
    ["a quota in thousandths of a byte", { quota: "4m" }, "quota", /too little/],
    ["a restore with no bucket", { restore: { snapshot, id: "a" } }, "restore", /set shoots\.web\.etcd\.backup\.s3/],
    [
      "a file's name for a snapshot's",
      { backup: logged, restore: { snapshot: `${snapshot}.db`, id: "a" } },
      "restore.snapshot",
      /without \.db/,
    ],
    ["an id that is a path", { backup: logged, restore: { snapshot, id: "../a" } }, "restore.id", /not a valid name/],
    ["keeping no snapshot", { backup: { ...logged, keep: 0 } }, "backup.keep", /1/],
    ["tiers that keep nothing", { backup: { ...logged, keep: { daily: 0 } } }, "backup.keep", /keeps nothing/],
    ["a misspelt tier", { backup: { ...logged, keep: { last: 1, dayly: 7 } } }, "backup.keep.dayly", /daily/],
    [
      "a recipient with a typo",
      { backup: { ...logged, recipients: [RECIPIENT.replace("ql3z", "ql4z")] } },
      "backup.recipients.0",
      /age1/,
    ],
    [
      "a private key for a recipient",
      { backup: { ...logged, recipients: ["AGE-SECRET-KEY-1hunter2"] } },
      "backup.recipients.0",
      /public key/,
    ],
    ["backups that say nothing of the keys", { backup: { s3 } }, "backup.recipients", /is missing.*age-keygen.*\[\]/],
    [
      "a moment with no log",
      { backup: { ...logged, continuous: false }, restore: { at, id: "a" } },
      "restore.at",
      /continuous/,
    ],
    ["a moment with no zone", { backup: logged, restore: { at: at.slice(0, -1), id: "a" } }, "restore.at", /a zone/],
    [
      "a day that does not exist",
      { backup: logged, restore: { at: "2026-02-30T00:00:00Z", id: "a" } },
      "restore.at",
      /not a moment/,
    ],
    ["a moment beside a snapshot", { backup: logged, restore: { at, snapshot, id: "a" } }, "restore.at", /remove one/],
    ["a restore of nothing", { backup: logged, restore: { id: "a" } }, "restore.snapshot", /is missing/],
    [
      "an authority that is no certificate",
      { backup: { ...logged, s3: { ...s3, caBundle: "-----BEGIN CERTIFICATE----- MIIB -----END CERTIFICATE-----" } } },
      "backup.s3.caBundle",
      /not a bundle/,
    ],
    [
      "another region than the endpoint's",
      { backup: { ...logged, s3: { ...s3, endpoint: "https://s3.eu-west-1.amazonaws.com", region: "us-east-1" } } },
      "backup.s3.region",
      /eu-west-1/,
    ],
    ["a schedule in words", { backup: { ...logged, schedule: "hourly" } }, "backup.schedule", /not a cron schedule/],
    [
      "a prefix that leaves the bucket",
      { backup: { ...logged, s3: { ...s3, prefix: "../x" } } },
      "backup.s3.prefix",
      /not a folder/,
    ],
    [
      "a password in the endpoint",
      { backup: { ...logged, s3: { ...s3, endpoint: "https://id:hunter2@s3.example.com" } } },
      "backup.s3.endpoint",
      /no credentials/,
    ],
  ] as const) {
    it(`refuses ${what}`, () =>
      assert.throws(
        () => parse(etcd),
        (error: any) => {
          assert.deepEqual(
            error.problems.filter(({ warning }) => !warning).map((problem) => problem.path),
            [`shoots.web.etcd.${path}`],
          );
          assert.match(error.message, message);
          assert.doesNotMatch(error.message, /hunter2/);
          return true;
        },
      ));
  }

  it("takes the defaults, and a whole backup block, without a warning", () => {
    assert.deepEqual([...warnings({}), ...warnings({ backup: logged, restore: { snapshot, id: "a" } })], []);
    const backup = { ...logged, recipients: [RECIPIENT], keep: { hourly: 48 }, serviceAccountAnnotations: { a: "b" } };
    assert.deepEqual(warnings({ backup, restore: { at, id: "a" } }, {}), []);
  });

  for (const [what, etcd, credentials, message] of [
    ["a missing key", { backup: logged }, { s3AccessKeyID: "id" }, /without credentials\.web\.s3SecretAccessKey;/],
    [
      "an endpoint without TLS",
      { backup: { ...logged, s3: { ...s3, endpoint: "http://s3.example.com" } } },
      KEYS,
      /in clear/,
    ],
    [
      "Amazon without a region",
      { backup: { ...logged, s3: { ...s3, endpoint: "https://s3.amazonaws.com" } } },
      KEYS,
      /us-east-1/,
    ],
    ["a quota above what etcd advises", { storage: "50Gi", quota: "16Gi" }, KEYS, /8Gi/],
  ] as const) {
    it(`only warns of ${what}`, () => assert.match(warnings(etcd, credentials)[0].message, message));
  }

  it("keeps every write, and snapshots of two weeks, unless told otherwise", () => {
    const { continuous, keep } = parse({ backup: logged }).spec.shoots.web.etcd.backup;
    assert.deepEqual({ continuous, keep }, { continuous: true, keep: { last: 48, daily: 14 } });
  });

  it("reads a moment the same in any zone, and without quotes", () => {
    for (const typed of [at, "2026-12-01T15:02:30+01:00", "2026-12-01 14:02:30 +0000 UTC"])
      assert.equal(parse({ backup: logged, restore: { at: typed, id: "a" } }).spec.shoots.web.etcd.restore.at, at);
  });

  it("takes the schedules that a CronJob does", () => {
    const good = ["0 * * * *", "*/15 0-6,22 1 JAN-mar sun", "5/10 ? * * 6", "0 0 7 jul wed", "0 0 * * */7", "@daily"];
    const bad = [
      "",
      "* * * *",
      "0 0 * * * *",
      "60 * * * *",
      "0 24 * * *",
      "0 0 0 * *",
      "0 0 * * 7",
      "5-1 * * * *",
      "*/0 * * * *",
      "0 0 L * *",
      "0 0 15W * *",
      "0 0 * * 5#2",
      "0 0 * * 1-7",
      "0 0 * * sat-sun",
      "*/90 * * * *",
      "TZ=UTC 0 * * * *",
    ];
    assert.deepEqual([...good, ...bad].filter(isCronJobSchedule), good);
  });
});
