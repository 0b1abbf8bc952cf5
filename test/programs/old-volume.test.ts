import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { REPORT_KEY, refuseOlderData } from "../../agent/age";
import { rescue } from "../../agent/rescue";
import { takeSnapshot } from "../../agent/snapshot";
import { AGE_SETTINGS, START_SCRIPT } from "../../components/control-plane/etcd/member";
import { readScript } from "../../components/kubernetes/script";
import { freePort } from "../support/api-server";
import { etcdProcesses } from "../support/etcd-processes";
import { memoryBucket } from "../support/memory-bucket";
import { eventually, succeeds } from "../support/stack";

const FINGERPRINTS = ["key1:0"];

describe("a member's start, with a real etcd", () => {
  let processes;
  before(async () => (processes = await etcdProcesses()));
  after(() => processes?.stop());

  /** A lone member, whose pod is new at each start. With a bucket, the agent stands beside it. */
  async function pod(bucket?) {
    const [member, past] = [await processes.member("etcd-0"), processes.folder()];
    const [data, copy, trial] = [join(member.volume, "data"), join(processes.folder(), "data"), await freePort()];
    let notices;
    const self = {
      member,
      past: (file, text) => writeFileSync(join(past, file), text),
      start: () =>
        member.start({
          script: START_SCRIPT,
          flags: ["--heartbeat-interval=10", "--election-timeout=50"],
          env: {
            ...{ ...AGE_SETTINGS, WITNESS_URL: "", TRIAL_URL: `http://127.0.0.1:${trial}`, BUCKET_SECONDS: 2 },
            ...{ POD_NAME: "etcd-0", FOUNDER: "etcd-0", MEMBERS: `etcd-0=${member.peer}`, ENDPOINT: member.client },
            ...{ NOTICES: (notices = processes.folder()), PAST: past, HAS_BACKUPS: String(Boolean(bucket)) },
          },
        }),
      /** The first answer that a client gets. */
      async serves(key) {
        for (const end = Date.now() + 30_000; Date.now() < end; await sleep(50)) {
          const has = (notice) => existsSync(join(notices, notice));
          const where = { volume: member.volume, notices, member: { name: "etcd-0", peerURL: member.peer } };
          if (
            bucket &&
            ((has("asked") && !has("stored")) || (has("wanted") && !has("nothing-newer") && !existsSync(data)))
          )
            await rescue(bucket, FINGERPRINTS, where).catch(({ message }) =>
              writeFileSync(join(notices, "failure"), message),
            );
          const answer = await member.api.call("kv/range", { key: btoa(key) }).catch(() => undefined);
          if (answer) return atob(answer.kvs?.[0].value ?? "");
        }
        assert.fail(member.log);
      },
      revision: async () => Number((await member.api.call("kv/range", { key: btoa("x") })).header.revision),
      // The flag that spares tests the disk's delays would lose writes in a kill.
      stop: () => sleep(250).then(member.kill),
      /** Leaves it running with `value: new`, and a copy of its volume with `value: old`. */
      async live() {
        self.past("new", "first");
        self.start();
        await self.serves("value");
        self.past("founded", "true");
        await member.api.put("value", "old");
        if (bucket) await takeSnapshot(member.api, bucket, FINGERPRINTS).then(() => sleep(1000));
        await sleep(250);
        cpSync(data, copy, { recursive: true });
        for (const value of ["newer", "newest", "new"]) await member.api.put("value", value);
        if (bucket) await takeSnapshot(member.api, bucket, FINGERPRINTS);
      },
      async rollBack() {
        await self.stop();
        rmSync(data, { recursive: true });
        cpSync(copy, data, { recursive: true });
        self.start();
      },
    };
    return self;
  }

  it("starts empty only when it is told to, and then at a revision that makes clients list afresh", async () => {
    const { member, start, past, serves, revision } = await pod();
    start();
    const loss = await eventually(() => /has lost its data.*abandonLostData: (\S+)/.exec(member.log)[1], 5);
    past("abandon", loss);
    await serves("value");
    assert.ok((await revision()) > 1e14);
    await member.kill();
  });

  it("leaves current data alone, and without backups goes on with old data in the open", async () => {
    const { member, live, past, revision, stop, start, serves, rollBack } = await pod();
    await live();
    const reached = await revision();
    past("revision", String(reached));
    await stop().then(start);
    assert.deepEqual([await serves("value"), await revision()], ["new", reached]);
    await rollBack();
    assert.equal(await serves("value"), "old");
    assert.match(JSON.parse(await serves(REPORT_KEY)).data.message, /found with old data/);
    await assert.rejects(member.api.call("kv/range", { key: btoa("value"), revision: reached }), /compacted/);
    await member.kill();
  });

  it("restores the bucket's newer data before it serves, and keeps the old", async () => {
    const { member, live, serves, rollBack } = await pod(memoryBucket());
    await live();
    await rollBack();
    assert.equal(await serves("value"), "new");
    assert.match(await serves(REPORT_KEY), /found with old data at \S+, and restored itself/);
    assert.equal(readdirSync(member.volume).filter((name) => name.startsWith("replaced-")).length, 1);
    await member.kill();
  });

  it("brings back no credential that was revoked after the backup", async () => {
    const bucket = memoryBucket();
    const { member, live, serves, rollBack } = await pod(bucket);
    await live();
    const keys = [
      "clusterroles/seedbed:credential:1f",
      "clusterrolebindings/seedbed:credential:1f-x",
      "rolebindings/shop/seedbed:credential:1f-y",
      "clusterrolebindings/seedbed:admins",
    ].map((key) => `/registry/${key}`);
    for (const key of keys) await member.api.put(key, "kept");
    await sleep(1000).then(() => takeSnapshot(member.api, bucket, FINGERPRINTS));
    await rollBack();
    assert.match(await serves(REPORT_KEY), /every short-lived credential is revoked/);
    assert.deepEqual(await Promise.all(keys.map(serves)), ["", "", "", "kept"]);
    await member.kill();
  });

  it("starts while the bucket is down, and old data then becomes no backup until a person accepts it", async () => {
    const bucket: any = memoryBucket();
    const { member, live, serves, rollBack } = await pod(bucket);
    await live();
    bucket.isDown = true;
    await rollBack();
    assert.equal(await serves("value"), "old");
    bucket.isDown = false;
    const check = () => refuseOlderData(member.api, bucket, FINGERPRINTS);
    await assert.rejects(check(), /older data than its backups/);
    for (let count = 0; count < 10; count++) await member.api.put("other", "x");
    await assert.rejects(check(), /older data than its backups/);
    await member.api.call("kv/deleterange", { key: btoa(REPORT_KEY) });
    await check();
    await member.kill();
  });

  it("empties replaced data once it is old, or when there is no room to defragment", async () => {
    const volume = processes.folder();
    const tidy = async (KEEP_REPLACED_SECONDS, df = "") => {
      await succeeds(processes.script("mkdir -p data/member replaced-one/member; echo x >data/member/db", volume));
      const script = `${readScript("control-plane/etcd/age.sh")}\n${df}\ntidy`;
      await succeeds(processes.script(script, volume, { KEEP_REPLACED_SECONDS }));
      return readdirSync(join(volume, "replaced-one"));
    };
    assert.deepEqual(await tidy("3600"), ["member"]);
    assert.deepEqual(await tidy("3600", "df() { echo disk 100 99 1; }"), []);
    assert.deepEqual(await tidy("0"), []);
    assert.equal(readFileSync(join(volume, "data/member/db"), "utf8"), "x\n");
  });
});
