/** What a pod can ask of the agent, by the name that is its argument. Values come through variables. */
import { existsSync, readFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { Etcd } from "./etcd";
import { headOf } from "./history";
import { retireKey } from "./keys";
import { isUploaded, KEYS, listed, listingOf, nameAt, snapshotsIn } from "./layout";
import { LogKeeper } from "./log-keeper";
import { serveMetrics } from "./metrics";
import { probe, undeletable } from "./probe";
import { run } from "./programs";
import { lastLoss, type Member, rescue, standBy } from "./rescue";
import { restore, restoreOnTrial, type Rollback } from "./restore";
import { prune } from "./retention";
import { PLACES } from "./settings";
import { takeSnapshot } from "./snapshot";
import { keys, open, variable } from "./surroundings";

/** The log counts as current while the bucket is no further behind. */
const READY_WITHIN_MS = 60_000;

const member = (): Member => ({
  member: { name: variable("MEMBER"), peerURL: variable("PEER_URL") },
  volume: variable("VOLUME"),
  notices: variable("NOTICES"),
});

function connect(): Etcd {
  const [ca, cert, key] = ["CACERT", "CERT", "KEY"].map((file) => readFileSync(variable(`ETCDCTL_${file}`)));
  return new Etcd(variable("ENDPOINT"), { ca, cert, key });
}

async function rollback(): Promise<Rollback | undefined> {
  if (!variable("ASKED_AT")) return undefined;
  const head = await headOf(connect()).catch(() => undefined);
  return { askedAt: Date.parse(variable("ASKED_AT")), history: head?.history };
}

export const TASKS = {
  async snapshot() {
    const { bucket, ...settings } = open();
    const saved = await takeSnapshot(connect(), bucket, settings.fingerprints, settings);
    console.log(`saved ${saved.name}`);
    const all = snapshotsIn(await bucket.list());
    const warnings: string[] = [];
    const deleted: string[] = variable("KEEP_ALL")
      ? []
      : await prune(bucket, all, saved, settings).catch((error) => (warnings.push(undeletable(error)), []));
    for (const name of deleted) console.log(`deleted ${name}`);
    const left = all.filter(isUploaded).filter(({ name }) => !deleted.includes(name));
    console.log(["snapshots in the bucket:", ...left.map(({ name }) => name).reverse()].join("\n"));
    return { ...listed(saved), warnings };
  },

  /** Stores the data that a restore is about to replace. */
  async undo() {
    const { bucket, fingerprints, minor } = open();
    return listed(await takeSnapshot(connect(), bucket, fingerprints, { undoes: variable("ID"), minor }));
  },

  async list() {
    return listingOf(await open().bucket.list());
  },

  /** Tries the bucket, and brings the keys in it up to date. */
  async check() {
    const { bucket, copiesKeys } = open();
    const warnings = await probe(bucket, keys(), copiesKeys);
    await retireKey(bucket, keys());
    if (variable("KEY_COPY")) await bucket.write(`${KEYS}/${nameAt(Date.now())}.age`, variable("KEY_COPY"));
    return { warnings };
  },

  async verify() {
    const { bucket, fingerprints } = open();
    const order = { target: variable("TARGET"), fingerprints, keys: keys(), rollback: await rollback() };
    return restoreOnTrial(bucket, order);
  },

  /** Leaves `restored-<id>` beside a member's data, for swap.sh. */
  async unpack() {
    const [{ bucket, fingerprints }, where, id] = [open(), member(), variable("ID")];
    const [folder, done] = [join(where.volume, "unpacking"), join(where.volume, `restored-${id}`)];
    if (existsSync(join(where.volume, `replaced-${id}`)))
      throw new Error(`the volume shows that a restore with id ${id} has run; choose a new id`);
    await rm(done, { recursive: true, force: true });
    const restored = await restore(bucket, {
      ...where,
      target: variable("TARGET"),
      folder,
      fingerprints,
      keys: keys(),
    });
    await rename(folder, done);
    await run("sync", []);
    return restored;
  },

  async log(stop: AbortSignal) {
    const { bucket, fingerprints, minor } = open();
    const keeper = new LogKeeper(connect(), bucket, fingerprints, console.log, undefined, minor);
    serveMetrics(
      () => ({ etcd_log_stored: keeper.storedUntil }),
      () => Date.now() - keeper.storedUntil < READY_WITHIN_MS,
    );
    await keeper.run(stop);
  },

  /** Runs beside a member for as long as its pod lives. A process of its own does the work, with the newest program. */
  async standby() {
    serveMetrics(() => lastLoss(member()));
    await standBy(member(), () => run(process.execPath, [join(PLACES.program, "agent.js"), "rescue"]));
  },

  async rescue() {
    const { bucket, fingerprints } = open();
    await rescue(bucket, fingerprints, member());
  },
};

export type Task = keyof typeof TASKS;
export type ResultOf<Name extends Task> = Awaited<ReturnType<(typeof TASKS)[Name]>>;
