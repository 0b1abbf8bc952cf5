import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEFRAGMENT_SCRIPT } from "../../components/control-plane/etcd/defragmentation";
import { AGE_SETTINGS, START_SCRIPT } from "../../components/control-plane/etcd/member";
import { WITNESS_SCRIPT } from "../../components/control-plane/etcd/witness";
import { SWAP_SCRIPT } from "../../components/lifecycle/backup/pods";
import { freePort } from "../support/api-server";
import { etcdProcesses } from "../support/etcd-processes";
import { eventually, succeeds } from "../support/stack";

describe("etcd's scripts, on plain processes", () => {
  let processes;
  before(async () => (processes = await etcdProcesses()));
  after(() => processes?.stop());

  describe("joining", () => {
    let members, witness;
    const past = (file, text) => writeFileSync(join(processes.folder("past"), file), text);
    const start = (member) =>
      member.start({
        script: START_SCRIPT,
        flags: [],
        env: {
          ...AGE_SETTINGS,
          WITNESS_URL: `${witness.client}/revision`,
          TRIAL_URL: member.trial,
          POD_NAME: member.name,
          FOUNDER: "etcd-0",
          MEMBERS: members.map(({ name, peer }) => `${name}=${peer}`).join(),
          ENDPOINT: members.map(({ client }) => client).join(),
          PEER_PORT: new URL(member.peer).host,
          NOTICES: member.notices ?? processes.folder(),
          PAST: processes.folder("past"),
          HAS_BACKUPS: "false",
        },
      });
    const withLogs = (error) => assert.fail([error.message, ...members.map(({ log }) => log)].join("\n"));
    const whole = () =>
      eventually(async () => {
        for (const member of members)
          assert.equal((await member.etcdctl("member", "list")).match(/, started, .*false$/gm)?.length, 3);
      }, 60).catch(withLogs);
    const values = () => Promise.all(members.map((member) => member.etcdctl("get", "kept", "--print-value-only")));
    const defragment = () =>
      processes.script(DEFRAGMENT_SCRIPT, processes.folder(), {
        DEFRAGMENT_SECONDS: "60",
        ENDPOINT: members[0].client,
        MEMBERS: members.map(({ client }) => client).join(" "),
      });

    before(async () => {
      [witness, ...members] = await Promise.all(["witness", "etcd-0", "etcd-1", "etcd-2"].map(processes.member));
      for (const member of members) member.trial = `http://127.0.0.1:${await freePort()}`;
      const METRICS_URLS = members.map(({ client }) => `${client}/metrics`).join(" ");
      witness.start({ script: WITNESS_SCRIPT, env: { PORT: new URL(witness.client).host, METRICS_URLS } });
      past("new", "first");
    });
    after(() => Promise.all([witness, ...members].map((member) => member.kill())));

    it("makes one cluster of three empty members", async () => {
      members.forEach(start);
      await whole();
      await members[0].etcdctl("put", "kept", "yes");
      past("founded", "true");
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

    const data = ({ volume }) => join(volume, "data");
    const copy = (some) => some.forEach((one) => cpSync(data(one), `${data(one)}-copy`, { recursive: true }));
    const putBack = (some) =>
      some.forEach((one) => {
        rmSync(data(one), { recursive: true });
        renameSync(`${data(one)}-copy`, data(one));
      });
    const write = async (value, member = members[0]) => {
      const { header } = JSON.parse(await eventually(() => member.etcdctl("put", "kept", value, "-w", "json")));
      await eventually(async () => Number(await (await fetch(`${witness.client}/revision`)).text()) >= header.revision);
    };
    const stop = () => Promise.all(members.map((member) => member.kill()));
    const report = () => members[2].etcdctl("get", "/registry/configmaps/kube-system/seedbed-data-loss");

    it("loses nothing when the founder merely lags behind the others", async () => {
      await members[0].kill();
      await write("later", members[1]).then(stop);
      members.forEach(start);
      await whole();
      assert.deepEqual([await values(), await report()], [["later", "later", "later"], ""]);
    });

    it("takes a member whose volume came back old from the others", async () => {
      const views = await Promise.all(members.map(({ api }) => api.call("maintenance/status", {})));
      const follower = members.findLast((_, index) => views[index].header.member_id !== views[index].leader);
      copy([follower]);
      await write("newer");
      await follower.kill();
      putBack([follower]);
      // As after Raft has ended its first try in this pod.
      writeFileSync(join((follower.notices = processes.folder()), "ran"), "");
      start(follower);
      await whole();
      assert.deepEqual([await values(), await report()], [["newer", "newer", "newer"], ""]);
    });

    it("makes one new cluster of three old volumes, even if one comes late, and reports the loss", async () => {
      copy(members);
      await write("lost").then(stop);
      putBack(members);
      members.slice(0, 2).forEach(start);
      await eventually(() => members.slice(0, 2).some(({ volume }) => existsSync(join(volume, "outdated"))), 30).catch(
        withLogs,
      );
      start(members[2]);
      await whole();
      assert.deepEqual(await values(), ["newer", "newer", "newer"]);
      assert.match(await report(), /found with old data/);
    });

    it("defragments no member while another is down", async () => {
      await members[2].kill();
      const { code, output } = await defragment();
      assert.notEqual(code, 0);
      assert.match(output, /is down, and pausing/);
      assert.doesNotMatch(output, /Finished defragmenting/);
    });

    it("starts empty after the loss of all three only when that very loss is named", async () => {
      const loseAll = async () => {
        await Promise.all(members.map((member) => member.kill()));
        for (const { volume } of members) rmSync(join(volume, "data"), { recursive: true });
        members.forEach(start);
        return eventually(() => /has lost its data and has no backups.*abandonLostData: (\S+)/.exec(members[0].log)[1]);
      };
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
      processes.script(DEFRAGMENT_SCRIPT, processes.folder(), {
        DEFRAGMENT_SECONDS: "60",
        ENDPOINT: member.client,
        MEMBERS: member.client,
      }),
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
