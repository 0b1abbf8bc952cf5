import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { secretbox } from "@noble/ciphers/salsa.js";
import { REPORT_KEY } from "../../agent/age";
import { bucketAt } from "../../agent/bucket";
import { decode, encode } from "../../agent/etcd";
import { decrypt, encrypt, fingerprintOf, retireKey } from "../../agent/keys";
import { LogWriter } from "../../agent/log-writer";
import { isKeyCopy, listingOf, parseManifest, snapshotsIn } from "../../agent/layout";
import { withPrivateEtcd } from "../../agent/private-etcd";
import { probe } from "../../agent/probe";
import { run } from "../../agent/programs";
import { Batch } from "../../agent/replay";
import { restore } from "../../agent/restore";
import { prune } from "../../agent/retention";
import { takeSnapshot } from "../../agent/snapshot";
import { CONTROL_PLANE_IMAGES } from "../../components/kubernetes/images/control-plane";
import { openKeyCopy } from "../../components/lifecycle/backup/key-copy";
import { faultyWayTo, startBucket } from "../support/bucket";
import { etcdProcesses } from "../support/etcd-processes";
import { unpack } from "../support/stored-data";

const [key1, key2, key3] = [1, 2, 3].map((number) => ({ name: `key${number}`, secret: encode(randomBytes(32)) }));
const SECRET = "/registry/secrets/default/a";

describe("the backup agent, with a real etcd and a real S3 server", () => {
  let processes, store, member;
  const save = (bucket, keys = [key1], from = member) => takeSnapshot(from.api, bucket, keys.map(fingerprintOf));
  const names = async (bucket) => snapshotsIn(await bucket.list()).map(({ name }) => name);
  const restoring = (bucket, target, keys = [key1], more = {}) =>
    restore(bucket, {
      ...{ target, keys, fingerprints: keys.map(fingerprintOf), folder: join(processes.folder(), "data") },
      ...{ member: { name: "etcd-0", peerURL: "http://127.0.0.1:1" }, ...more },
    });

  before(async () => {
    // Every object gets an ETag that is not its MD5 sum.
    const kms = { MINIO_KMS_SECRET_KEY: `test:${encode(randomBytes(32))}`, MINIO_KMS_AUTO_ENCRYPTION: "on" };
    [processes, store] = await Promise.all([etcdProcesses(), startBucket("127.0.0.1", kms)]);
    member = await processes.started();
    const nonce = randomBytes(24);
    const sealed = secretbox(decode(key1.secret), nonce).seal(Buffer.from("hunter2"));
    const value = encode(Buffer.concat([Buffer.from("k8s:enc:secretbox:v1:key1:"), nonce, sealed]));
    await member.api.call("kv/put", { key: encode(SECRET), value });
  });
  after(() => Promise.all([processes?.stop(), store?.stop()]));

  it("stores snapshots with SSE-KMS, which rclone's defaults take for corrupt", async () => {
    await assert.rejects(save(store.forAgent("kms", {}, { RCLONE_IGNORE_CHECKSUM: "false" })), /corrupted on transfer/);
    const { name } = await save(store.forAgent("kms"));
    const { snapshot, objects, decrypted } = await restoring(store.forAgent("kms"), "latest");
    assert.deepEqual([snapshot, objects, decrypted], [name, 1, true]);
  });

  it("opens the stored sample of a log, a retired key and a copy of the keys", async () => {
    const root = processes.folder();
    await unpack("continuous", "bucket", root);
    const bucket = bucketAt(root, { RCLONE_CONFIG: "/dev/null" });
    const { identity, at } = JSON.parse(String(await bucket.read("sample.json")));
    const sealed = await bucket.read(`keys/${(await bucket.list("keys")).find(isKeyCopy).name}`);
    const keys = [{ name: "key2", secret: (await openKeyCopy(String(sealed), [identity])).keys["encryption-key/2"] }];
    const texts = [];
    const finish = async (etcd) => {
      for await (const stored of etcd.scan("/registry/secrets/"))
        texts.push(Buffer.from(decrypt(stored, keys)).toString());
    };
    for (const target of [at, "latest"]) await restoring(bucket, target, keys, { finish });
    assert.deepEqual(texts, ["in the snapshot", "in the log", "in the log"]);
  });

  it("gives two snapshots of the same second a name each", async () => {
    const bucket = store.forAgent("race");
    const saved = await Promise.all([save(bucket), save(bucket)]);
    assert.notEqual(saved[0].name, saved[1].name);
    for (const { name } of saved) await restoring(bucket, name);
  });

  it("records the key that encrypts and those in use, and no other", async () => {
    const { name, history } = await save(store.forAgent("keys"), [key2, key1, key3]);
    const { keys } = parseManifest(await store.read(`keys/${name}.${history}.manifest`));
    assert.deepEqual(keys, [key2, key1].map(fingerprintOf));
  });

  describe("with more than one Secret encrypted", () => {
    const [MAP, OTHER] = ["/registry/configmaps/default/z", "/registry/secrets/default/z"];
    const put = (key, value) => member.api.call("kv/put", { key: encode(key), value: encode(value) });
    const sealed = (key) => encrypt(Buffer.from("hunter2"), key);
    const flipped = (at) => sealed(key1).map((byte, index) => (index === at ? byte ^ 2 : byte));
    afterEach(() => Promise.all([MAP, OTHER].map((key) => member.api.call("kv/deleterange", { key: encode(key) }))));

    it("records the key of every resource, and restores all under the active key", async () => {
      await put(MAP, sealed(key3));
      const bucket = store.forAgent("resources");
      const { name, history } = await save(bucket, [key1, key2, key3]);
      const { keys } = parseManifest(await store.read(`resources/${name}.${history}.manifest`));
      assert.deepEqual(keys, [key1, key3].map(fingerprintOf));
      const finish = async (etcd) => {
        for await (const stored of etcd.scan("/registry/")) decrypt(stored, [key2]);
      };
      assert.equal((await restoring(bucket, name, [key2, key1, key3], { finish })).objects, 2);
    });

    for (const [where, map, secret] of [
      ["the data", 60, 60],
      ["the prefix", 1, 12],
      ["the key's name", 21, 24],
    ] as const) {
      it(`names the values with a flipped bit in ${where}, and loses no other`, async () => {
        await Promise.all([put(MAP, flipped(map)), put(OTHER, flipped(secret))]);
        const bucket = store.forAgent(`flipped-${map}`);
        const finish = async (etcd) => {
          const { kvs } = await etcd.call("kv/range", { key: encode(REPORT_KEY) });
          assert.match(String(decode(kvs[0].value)), /secrets\/default\/z cannot be decrypted/);
        };
        const { objects, decrypted, warnings } = await restoring(bucket, (await save(bucket)).name, [key1], { finish });
        assert.deepEqual([objects, decrypted], [1, false]);
        assert.match(warnings.join(), /^configmaps\/default\/z, secrets\/default\/z cannot be decrypted/);
      });
    }

    it("does not take objects under a key that it lacks for damaged", async () => {
      await Promise.all([MAP, OTHER].map((key) => put(key, sealed(key3))));
      await save(store.forAgent("lacking"));
      await assert.rejects(restoring(store.forAgent("lacking"), "latest"), /need encryption key key3/);
    });
  });

  describe("with a snapshot, a log after it, a later snapshot and an undo snapshot", () => {
    let bucket, old, askedAt, later, undo;
    const chosen = async (target, more?) => {
      const { snapshot, objects } = await restoring(bucket, target, [key1], more);
      return [snapshot, objects];
    };

    before(async () => {
      bucket = store.forAgent("rollback");
      old = await save(bucket);
      const log = new LogWriter(bucket, old.history, old.revision);
      log.add({ revision: old.revision + 1, after: old.time, time: Date.now(), changes: [{ key: encode(SECRET) }] });
      await log.flush();
      await member.api.put("/tick", "");
      await sleep(Math.max(0, old.time - Date.now()));
      askedAt = Date.now();
      later = await save(bucket);
      undo = await takeSnapshot(member.api, bucket, [fingerprintOf(key1)], { undoes: "incident" });
    });

    it("takes a running etcd back to the snapshot from before it was asked to, without the log's deletion", async () =>
      assert.deepEqual(await chosen("latest", { rollback: { askedAt, history: old.history } }), [old.name, 1]));

    it("replays the log for an etcd that has never had its writes", async () =>
      assert.deepEqual(await chosen("latest", { rollback: { askedAt, history: "other" } }), [old.name, 0]));

    it("restores the undo snapshot only by its name, which the list tells", async () => {
      assert.deepEqual([(await chosen("latest"))[0], (await chosen(undo.name))[0]], [later.name, undo.name]);
      assert.equal(listingOf(await bucket.list()).snapshots.at(-1).undoes, "incident");
    });

    for (const [what, part] of [
      ["manifest", () => `${later.name}.${later.history}.manifest`],
      ["snapshot", () => `${later.name}.db`],
      ["segment of the log", () => ".jsonl.gz"],
    ] as const) {
      it(`fails, and takes no older data, if the store withholds a listed ${what}`, async () => {
        const faulty = await faultyWayTo(store, ({ url }) =>
          url.split("?")[0].endsWith(part()) ? [404, "NoSuchKey"] : undefined,
        );
        const more = what.startsWith("segment") ? { rollback: { askedAt, history: "other" } } : {};
        await assert.rejects(restoring(store.forAgent("rollback", faulty), "latest", [key1], more), /did not deliver/);
      });
    }

    it("fails if the store is too busy to read or list", async () => {
      const busy = await faultyWayTo(store, () => [503, "SlowDown"]);
      const way = store.forAgent("rollback", busy, { RCLONE_LOW_LEVEL_RETRIES: "1", RCLONE_RETRIES: "1" });
      const file = `${old.name}.db`;
      const calls = [
        way.read(file),
        way.list(),
        way.list("keys"),
        way.download("", [file], processes.folder()),
        way.remove("", [file]),
      ];
      assert.deepEqual(
        (await Promise.allSettled(calls)).map(({ status }) => status),
        calls.map(() => "rejected"),
      );
    });

    it("passes over a manifest that really is empty", async () => {
      await bucket.write(`${later.name}.${later.history}.manifest`, "");
      assert.equal((await chosen("latest"))[0], old.name);
    });
  });

  it("runs the rclone that shoots run", async () => {
    const [, version] = /^rclone v([\d.]+)/.exec(String(await run("rclone", ["version"])));
    assert.equal(CONTROL_PLANE_IMAGES.rclone.split(":")[1], version);
  });

  it("restores a snapshot from before two rotations under the newest key, and refuses it without the retired ones", async () => {
    const bucket = store.forAgent("rotated");
    const { name } = await save(bucket);
    await retireKey(bucket, [key3, key2]);
    await assert.rejects(restoring(bucket, name, [key3]), /needs encryption key key1:/);
    await retireKey(bucket, [key1, key2]);
    let stored;
    const finish = async (etcd) => ([stored] = (await etcd.call("kv/range", { key: encode(SECRET) })).kvs);
    await restoring(bucket, name, [key3], { finish });
    assert.equal(Buffer.from(decrypt(stored, [key3])).toString(), "hunter2");
  });

  it("refuses a truncated snapshot by its name, leaves nothing, and says so when `latest` passes it over", async () => {
    const bucket = store.forAgent("truncated");
    const [good, bad] = [await save(bucket), await save(bucket)];
    await bucket.write(`${bad.name}.db`, (await bucket.read(`${bad.name}.db`)).subarray(0, 4096));
    const folder = join(processes.folder(), "data");
    await assert.rejects(restoring(bucket, bad.name, [key1], { folder }), /it is damaged/);
    assert.equal(existsSync(folder), false);
    const { snapshot, warnings } = await restoring(bucket, "latest");
    assert.equal(snapshot, good.name);
    assert.match(warnings.join(), new RegExp(`${bad.name} was passed over, as it is damaged`));
    await assert.rejects(
      restoring(bucket, "2020-01-01T00-00-00Z"),
      new RegExp(`no such snapshot; the newest are ${bad.name}`),
    );
  });

  it("backs up and restores an etcd that has reached its quota, without its alarm", async () => {
    const full = await processes.started({ flags: ["--quota-backend-bytes=1000000"] });
    await assert.rejects(async () => {
      for (let count = 0; ; count++) await full.api.put(`/registry/filler/${count}`, "x".repeat(100_000));
    }, /database space exceeded/);
    await save(store.forAgent("quota"), [key1], full);
    await full.kill();
    const volume = processes.folder();
    assert.ok(
      (await restoring(store.forAgent("quota"), "latest", [key1], { folder: join(volume, "data") })).objects > 5,
    );
    const restored = await processes.started({ volume });
    assert.equal(await restored.etcdctl("put", "again", "x"), "OK");
    await assert.rejects(restored.etcdctl("get", "again", "--rev=1000000"), /has been compacted/);
    await restored.kill();
  });

  it("takes no snapshot of an etcd that is older than the backups, except to undo a restore", async () => {
    const [bucket, empty] = [store.forAgent("older"), await processes.started()];
    for (let count = 0; count < 5; count++) await member.api.put("/tick", "");
    const good = await save(bucket);
    await assert.rejects(save(bucket, [key1], empty), /older data than its backups/);
    await takeSnapshot(empty.api, bucket, [fingerprintOf(key1)], { undoes: "back" });
    await empty.kill();
    assert.equal((await restoring(bucket, "latest")).snapshot, good.name);
  });

  it("replays a log that rewrites the same objects without keeping their old values", async () => {
    const { dbSize } = await withPrivateEtcd<any>(processes.folder(), async (etcd) => {
      const [batch, value] = [new Batch(etcd), encode(randomBytes(1e6))];
      for (let count = 0; count < 120; count++) await batch.add({ key: encode(`/registry/node/${count % 15}`), value });
      await batch.commit();
      return etcd.call("maintenance/status", {});
    });
    assert.ok(dbSize > 15e6 && dbSize < 70e6, `15 MB of objects and 120 MB of log took ${dbSize} bytes`);
  });

  it("gives a full bucket's own reason, and does not count or restore what the failed upload left", async () => {
    const good = await save(store.forAgent("full"));
    const full = await faultyWayTo(store, ({ method, url }) =>
      method === "PUT" && url.includes(".db") ? [403, "QuotaExceeded"] : undefined,
    );
    await assert.rejects(save(store.forAgent("full", full)), /QuotaExceeded/);
    const bucket = store.forAgent("full");
    assert.equal((await restoring(bucket, "latest")).snapshot, good.name);
    const next = await save(bucket);
    assert.deepEqual(await prune(bucket, snapshotsIn(await bucket.list()), next, { keep: { last: 2 } }), []);
    assert.deepEqual(await prune(bucket, snapshotsIn(await bucket.list()), next, { keep: { last: 1 } }), [good.name]);
    assert.ok(!(await names(bucket)).includes(good.name));
  });

  it("takes backups into a bucket that refuses deletes, with a warning", async () => {
    const locked = await faultyWayTo(store, ({ method }) => (method === "DELETE" ? [403, "AccessDenied"] : undefined));
    const bucket = store.forAgent("locked", locked);
    assert.match((await probe(bucket, [key1])).join(), /nothing can be deleted.*AccessDenied/);
    const { name } = await save(bucket);
    assert.deepEqual(await names(bucket), [name]);
  });

  it("warns of a bucket in which deleting frees nothing", async () => {
    const versioned = await startBucket("127.0.0.1");
    try {
      await versioned.keepVersions();
      assert.match((await probe(versioned.forAgent("versioned"), [key1])).join(), /keeps versions.*noncurrent/);
    } finally {
      await versioned.stop();
    }
  });

  it("probes a bucket without leaving anything, and gives the store's reason for a wrong key or name", async () => {
    assert.deepEqual(await probe(store.forAgent("probed"), [key1]), []);
    assert.deepEqual(await store.list("probed"), []);
    const wrongKey = store.forAgent("probed", {}, { RCLONE_S3_SECRET_ACCESS_KEY: "wrong" });
    await assert.rejects(probe(wrongKey, [key1]), /cannot write to the bucket.*SignatureDoesNotMatch/);
    await assert.rejects(
      probe(store.forAgent("probed", { s3: { ...store.s3, bucket: "other" } }), [key1]),
      /NoSuchBucket/,
    );
    assert.match((await probe(store.forAgent("kms"), [key3])).join(), /cannot restore the newest snapshot/);
  });

  it("neither buries another shoot's copy of its keys, nor goes back past its snapshots unasked", async () => {
    const bucket = store.forAgent("shared");
    await save(bucket);
    await save(bucket, [key3]);
    await bucket.write("keys/2026-12-01T03-00-00Z.age", "sealed");
    await assert.rejects(probe(bucket, [key1], true), /run `seedbed recover`/);
    await assert.rejects(restoring(bucket, "latest"), /needs encryption key key3.*name an older one/);
  });

  it("trades a pod's token for keys, as with IAM roles for service accounts", async () => {
    const { s3AccessKeyID: id, s3SecretAccessKey: secret } = store.credentials;
    const keys = `<AccessKeyId>${id}</AccessKeyId><SecretAccessKey>${secret}</SecretAccessKey><SessionToken></SessionToken>`;
    const result = `<Credentials>${keys}<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials>`;
    const tokenService = createServer((_, response) =>
      response.end(`<Response><AssumeRoleWithWebIdentityResult>${result}</AssumeRoleWithWebIdentityResult></Response>`),
    );
    await once(tokenService.listen(0, "127.0.0.1").unref(), "listening");
    const role = "arn:aws:iam::123456789012:role/etcd";
    const injected = {
      ...{ AWS_ROLE_ARN: role, AWS_WEB_IDENTITY_TOKEN_FILE: __filename, AWS_REGION: "us-east-1" },
      AWS_ENDPOINT_URL_STS: `http://127.0.0.1:${(tokenService.address() as any).port}`,
      AWS_EC2_METADATA_DISABLED: "true",
    };
    const bucket = store.forAgent(
      "identity",
      { serviceAccountAnnotations: { "eks.amazonaws.com/role-arn": role } },
      injected,
    );
    assert.deepEqual(await probe(bucket, [key1]), []);
  });
});
