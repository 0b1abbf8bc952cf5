import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEFRAGMENT_SCRIPT } from "../../components/control-plane/etcd/defragmentation";
import { JOIN_SCRIPT } from "../../components/control-plane/etcd/member";
import {
  DOWNLOAD_SCRIPT,
  SAVE_SCRIPT,
  SWAP_SCRIPT,
  UNPACK_SCRIPT,
  UPLOAD_SCRIPT,
} from "../../components/lifecycle/backup/pods";
import { startBucket } from "../support/bucket";
import { etcdProcesses } from "../support/etcd-processes";
import { eventually, succeeds } from "../support/stack";

async function fails(running, message) {
  const { code, output } = await running;
  assert.notEqual(code, 0, output);
  assert.match(output, message);
}

describe("etcd's scripts, on plain processes", () => {
  let processes;
  before(async () => (processes = await etcdProcesses()));
  after(() => processes?.stop());

  const started = async (flags = []) => {
    const member = await processes.member("etcd-0");
    member.start({ flags: [`--initial-cluster=etcd-0=${member.peer}`, ...flags] });
    await eventually(() => member.etcdctl("get", "health"));
    return member;
  };

  describe("joining", () => {
    let members;
    const start = (member) =>
      member.start({
        script: JOIN_SCRIPT,
        flags: [],
        env: {
          POD_NAME: member.name,
          FOUNDER: "etcd-0",
          MEMBERS: members.map(({ name, peer }) => `${name}=${peer}`).join(),
          ENDPOINT: members.map(({ client }) => client).join(),
          PEER_PORT: new URL(member.peer).host,
          NOTICES: processes.folder(),
        },
      });
    const whole = () =>
      eventually(async () => {
        for (const member of members)
          assert.equal((await member.etcdctl("member", "list")).match(/, started, .*false$/gm)?.length, 3);
      }, 60).catch((error) => assert.fail([error.message, ...members.map(({ log }) => log)].join("\n")));
    const values = () => Promise.all(members.map((member) => member.etcdctl("get", "kept", "--print-value-only")));
    const defragment = () =>
      processes.script(DEFRAGMENT_SCRIPT, processes.folder(), {
        ENDPOINT: members[0].client,
        MEMBERS: members.map(({ client }) => client).join(" "),
      });

    before(async () => (members = await Promise.all(["etcd-0", "etcd-1", "etcd-2"].map(processes.member))));
    after(() => Promise.all(members.map((member) => member.kill())));

    it("makes one cluster of three empty members", async () => {
      members.forEach(start);
      await whole();
      await members[0].etcdctl("put", "kept", "yes");
    });

    it("starts no second cluster when the founder is wiped while the others are down", async () => {
      await Promise.all(members.map((member) => member.kill()));
      rmSync(join(members[0].volume, "data"), { recursive: true });
      start(members[0]);
      await eventually(() => /waits until/.test(members[0].log));
      assert.equal(existsSync(join(members[0].volume, "data")), false);
      members.slice(1).forEach(start);
      await whole();
      assert.deepEqual(await values(), ["yes", "yes", "yes"]);
    });

    it("defragments no member while another is down", async () => {
      await members[2].kill();
      const { code, output } = await defragment();
      assert.notEqual(code, 0);
      assert.match(output, /is down, and pausing/);
      assert.doesNotMatch(output, /Finished defragmenting/);
    });
  });

  it("makes a full etcd writable again once its objects are deleted", async () => {
    const member = await started(["--quota-backend-bytes=1000000"]);
    await assert.rejects(async () => {
      for (let count = 0; count < 100; count++) await member.etcdctl("put", "filler", "x".repeat(100_000));
    }, /database space exceeded/);
    await member.etcdctl("del", "filler");
    await succeeds(
      processes.script(DEFRAGMENT_SCRIPT, processes.folder(), { ENDPOINT: member.client, MEMBERS: member.client }),
    );
    assert.equal(await member.etcdctl("put", "again", "x"), "OK");
    await member.kill();
  });

  describe("snapshots", () => {
    let bucket, member;
    const FINGERPRINTS = "key2:bb key1:aa key3:cc";
    const day = (number) => `2026-12-0${number}T03-00-00Z`;
    const inBucket = (script, cwd, prefix, env) =>
      processes.script(script, cwd, { ...bucket.env, FOLDER: `:s3:etcd/${prefix}`, ...env });
    const save = async (from, name) => {
      const work = processes.folder();
      await succeeds(processes.script(SAVE_SCRIPT, work, { ENDPOINT: from.client, FINGERPRINTS }));
      assert.match(readFileSync(join(work, "name"), "utf8"), /^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ\n$/);
      writeFileSync(join(work, "name"), name);
      return work;
    };
    const upload = (work, prefix, env = {}) =>
      inBucket(UPLOAD_SCRIPT, work, prefix, { KEEP: "2", PINNED: "none", ...env });
    const backUp = async (from, prefix, name, env = {}) => succeeds(upload(await save(from, name), prefix, env));
    const snapshots = async (prefix) =>
      (await bucket.list(prefix)).filter((name) => name.endsWith(".db")).map((name) => Number(name[9]));
    const download = (env = {}, work = processes.folder()) =>
      inBucket(DOWNLOAD_SCRIPT, work, "web", { SNAPSHOT: day(1), FINGERPRINTS, ...env });
    const unpack = (work, ID) =>
      processes.script(UNPACK_SCRIPT, member.volume, {
        ID,
        SNAPSHOT_FILE: join(work, "snapshot.db"),
        MEMBER: "etcd-0",
        PEER_URL: member.peer,
      });
    const swap = (ID) => processes.script(SWAP_SCRIPT, member.volume, { ID, RESTORED_HERE: "true" });
    const revision = async () => JSON.parse(await member.etcdctl("get", "health", "-w", "json")).header.revision;

    before(async () => {
      [bucket, member] = await Promise.all([startBucket("127.0.0.1"), started()]);
      await member.etcdctl("put", "/registry/secrets/default/a", "k8s:enc:secretbox:v1:key1:ciphertext");
      await backUp(member, "web", day(1));
    });
    after(() => bucket?.stop());

    it("records the key that encrypts and those in use, and no other", async () => {
      const manifest = (await bucket.list("web")).find((name) => name.endsWith(".manifest"));
      assert.deepEqual((await bucket.read(`web/${manifest}`)).match(/^key .*/gm), ["key key2:bb", "key key1:aa"]);
    });

    it("keeps the newest, and the one that a restore names", async () => {
      for (const number of [1, 2, 3, 4]) await backUp(member, "kept", day(number), { PINNED: day(1) });
      assert.deepEqual(await snapshots("kept"), [1, 3, 4]);
      assert.equal((await bucket.list("kept")).length, 6);
    });

    it("deletes nothing after a failed upload, and does not count it later", async () => {
      const work = await save(member, day(5));
      rmSync(join(work, "snapshot.db"));
      await fails(upload(work, "kept", { KEEP: "1" }), /snapshot\.db|not found/);
      assert.deepEqual(await snapshots("kept"), [1, 3, 4]);
      await backUp(member, "kept", day(6));
      assert.deepEqual(await snapshots("kept"), [4, 6]);
    });

    it("lets an empty etcd, or another shoot's, neither delete nor overwrite a snapshot", async () => {
      await member.kill();
      await succeeds(processes.script("mv data aside", member.volume));
      member.start();
      await eventually(() => member.etcdctl("get", "health"));
      for (const number of [7, 8]) await backUp(member, "kept", day(number), { KEEP: "1" });
      await fails(upload(await save(member, day(6)), "kept"), /already named/);
      assert.deepEqual(await snapshots("kept"), [4, 6, 8]);
      await member.kill();
      await succeeds(processes.script("rm -r data && mv aside data", member.volume));
    });

    for (const [what, env, message] of [
      ["is missing", { SNAPSHOT: day(9) }, /no such snapshot; the newest are 2026-12-01T03-00-00Z/],
      ["needs a key that is gone", { FINGERPRINTS: "key2:bb" }, /needs encryption key key1:aa/],
      [
        "needs another shoot's key of the same name",
        { FINGERPRINTS: "key2:bb key1:dd" },
        /needs encryption key key1:aa/,
      ],
      ["cannot be read with these credentials", { RCLONE_S3_SECRET_ACCESS_KEY: "wrong" }, /bucket cannot be read.*403/],
    ]) {
      it(`refuses a snapshot that ${what}`, () => fails(download(env), message));
    }

    it("refuses a snapshot with one wrong byte, and leaves nothing on the volume", async () => {
      const work = processes.folder();
      await succeeds(download({}, work));
      const bytes = readFileSync(join(work, "snapshot.db"));
      assert.match(
        readFileSync(join(work, "manifest"), "utf8"),
        new RegExp(createHash("sha256").update(bytes).digest("hex")),
      );
      bytes[bytes.indexOf("ciphertext")] ^= 1;
      writeFileSync(join(work, "snapshot.db"), bytes);
      await fails(unpack(work, "bad"), /it is damaged/);
      assert.deepEqual(readdirSync(member.volume), ["data"]);
    });

    it("moves the revision forward on each restore of one snapshot, and keeps what each replaced", async () => {
      const work = processes.folder();
      await succeeds(download({}, work));
      let before = 1_000_000_000;
      for (const id of ["one", "two"]) {
        await succeeds(unpack(work, id));
        await succeeds(swap(id));
        await succeeds(swap(id));
        member.start();
        assert.ok((await eventually(revision)) > before);
        await assert.rejects(member.etcdctl("get", "health", `--rev=${before}`), /has been compacted/);
        assert.match(await member.etcdctl("get", "/registry/secrets/default/a"), /ciphertext/);
        await member.etcdctl("put", "later", id);
        before = await revision();
        await backUp(member, "web", day(id === "one" ? 2 : 3), { KEEP: "1" });
        await member.kill();
      }
      assert.deepEqual(readdirSync(member.volume).sort(), ["data", "replaced-one", "replaced-two"]);
      assert.deepEqual(await snapshots("web"), [1, 2, 3]);
      await fails(unpack(work, "one"), /has run; choose a new id/);
      await fails(swap("never-unpacked"), /no longer on the volume/);
    });
  });
});
