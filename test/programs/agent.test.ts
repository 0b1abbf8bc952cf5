import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { secretbox } from "@noble/ciphers/salsa.js";
import { bucketAt } from "../../agent/bucket";
import { decode, encode } from "../../agent/etcd";
import { decrypt, fingerprintOf, retireKey } from "../../agent/keys";
import { isKeyCopy, parseManifest, snapshotsIn } from "../../agent/layout";
import { withPrivateEtcd } from "../../agent/private-etcd";
import { probe } from "../../agent/probe";
import { Batch } from "../../agent/replay";
import { restore } from "../../agent/restore";
import { prune } from "../../agent/retention";
import { takeSnapshot } from "../../agent/snapshot";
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
