import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEFRAGMENT_SCRIPT } from "../../components/control-plane/etcd/defragmentation";
import { START_SCRIPT } from "../../components/control-plane/etcd/member";
import { SWAP_SCRIPT } from "../../components/lifecycle/backup/pods";
import { etcdProcesses } from "../support/etcd-processes";
import { eventually, succeeds } from "../support/stack";

describe("etcd's scripts, on plain processes", () => {
  let processes;
  before(async () => (processes = await etcdProcesses()));
  after(() => processes?.stop());

  describe("joining", () => {
    let members;
    const start = (member) =>
      member.start({
        script: START_SCRIPT,
        flags: [],
        env: {
          POD_NAME: member.name,
          FOUNDER: "etcd-0",
          MEMBERS: members.map(({ name, peer }) => `${name}=${peer}`).join(),
          ENDPOINT: members.map(({ client }) => client).join(),
          PEER_PORT: new URL(member.peer).host,
          NOTICES: processes.folder(),
          PAST: processes.folder("past"),
          HAS_BACKUPS: "false",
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

    it("starts empty after the loss of all three only when that very loss is named", async () => {
      const past = (file, text) => writeFileSync(join(processes.folder("past"), file), text);
      const loseAll = async () => {
        await Promise.all(members.map((member) => member.kill()));
        for (const { volume } of members) rmSync(join(volume, "data"), { recursive: true });
        members.forEach(start);
        return eventually(() => /has lost its data and has no backups.*abandonLostData: (\S+)/.exec(members[0].log)[1]);
      };
      past("founded", "true");
      const loss = await loseAll();
      past("abandon", loss);
      await whole();
      assert.deepEqual(await values(), ["", "", ""]);
      assert.notEqual(await loseAll(), loss);
      assert.equal(existsSync(join(members[0].volume, "data")), false);
    });
  });

  it("makes a full etcd writable again once its objects are deleted", async () => {
    const member = await processes.started({ flags: ["--quota-backend-bytes=1000000"] });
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

  it("swaps restored data in once however often it is asked, and keeps what that replaced", async () => {
    const volume = processes.folder();
    const swap = (ID) => processes.script(SWAP_SCRIPT, volume, { ID, RESTORED_HERE: "true" });
    await succeeds(processes.script("mkdir -p data/old restored-one/new", volume));
    await succeeds(swap("one"));
    await succeeds(swap("one"));
    assert.deepEqual(readdirSync(volume, { recursive: true }).sort(), [
      "data",
      "data/new",
      "replaced-one",
      "replaced-one/old",
    ]);
    assert.match((await swap("never-unpacked")).output, /no longer on the volume/);
  });
});
