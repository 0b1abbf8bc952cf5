/** A shoot's data, from its running etcd or from its bucket. */
import { createWriteStream } from "node:fs";
import { appendFile, rename } from "node:fs/promises";
import { join } from "node:path";
import { duplexPair } from "node:stream";
import { pipeline } from "node:stream/promises";
import { connect } from "node:tls";
import type { ReadableBucket } from "../../agent/bucket";
import { chooseSnapshot } from "../../agent/choice";
import { decode, Etcd } from "../../agent/etcd";
import { type EncryptionKey, fingerprintOf, retiredKeys } from "../../agent/keys";
import { type Change, logFolderOf, manifestOf, momentAt, parseManifest, segmentsIn } from "../../agent/layout";
import { logAfter } from "../../agent/replay";
import { checkedSHA256 } from "../../agent/snapshot";
import { issueCertificate, type KeyPair } from "../../components/pki/certificates";
import type { KubeApi } from "../../components/runtime/api";
import { forward } from "../../components/runtime/port-forward";
import { isReady } from "../../components/runtime/rollout";
import { SELECTORS } from "../../components/kubernetes/names";

const ETCD_PORT = 2379;
/** etcd takes 128 writes in a transaction, and 1.5 MiB. */
const [MOST_WRITES, MOST_CHARACTERS] = [128, 2 ** 20];

export const SNAPSHOT = "snapshot.db";

/** Through the seed's API, with a certificate that is made for this one call. */
export async function saveFromEtcd(
  seed: KubeApi,
  namespace: string,
  authority: KeyPair,
  folder: string,
): Promise<void> {
  const pod = (await seed.list("Pod", { namespace, labels: SELECTORS.etcd })).find(isReady)?.metadata;
  if (!pod) throw new Error("no member of etcd is ready; wake the shoot, or export from its bucket with --identity");
  const { certificate: cert, privateKey: key } = await issueCertificate(
    authority,
    { commonName: "seedbed-export", usages: ["client"] },
    3600,
  );
  const [near, far] = duplexPair();
  const createConnection = () =>
    connect({ socket: near, servername: "etcd-client", ca: authority.certificate, cert, key });
  const etcd = new Etcd("https://etcd-client", { createConnection });
  const output = createWriteStream(join(folder, SNAPSHOT), { mode: 0o600 });
  const blobs = async function* () {
    for await (const { blob } of etcd.stream<{ blob?: string }>("maintenance/snapshot", {})) yield decode(blob);
  };
  const forwarding = forward(seed.rest.login, pod, ETCD_PORT, far);
  await Promise.all([forwarding, pipeline(blobs(), output).finally(() => far.destroy())]);
  await checkedSHA256(join(folder, SNAPSHOT), output.bytesWritten);
}

/** The newest snapshot, and in `log.jsonl` the last write of each key since, as requests for etcd's JSON gateway. */
export async function saveFromBucket(bucket: ReadableBucket, own: readonly EncryptionKey[], folder: string) {
  const encryptionKeys = [...own, ...(await retiredKeys(bucket, own))];
  const wanted = { fingerprints: encryptionKeys.map(fingerprintOf), isAttended: true };
  const { snapshot, file, passedOver } = await chooseSnapshot(bucket, wanted, folder);
  await rename(file, join(folder, SNAPSHOT));
  const { history = "" } = snapshot;
  const base = {
    history,
    revision: parseManifest(String(await bucket.read(manifestOf(snapshot)))).revision ?? Infinity,
  };
  const segments = segmentsIn(await bucket.list(logFolderOf(history)));
  const last = new Map<string, Change>();
  let [{ revision }, { time }] = [base, snapshot];
  for await (const entry of logAfter(bucket, base, segments)) {
    // What has a lease is an Event, which would otherwise never expire.
    for (const change of entry.changes) if (!change.lease) last.set(change.key, change);
    ({ revision, time } = entry);
  }
  let [writes, characters] = [[] as object[], 0];
  const flush = async () => {
    if (writes.length > 0)
      await appendFile(join(folder, "log.jsonl"), `${JSON.stringify({ success: writes })}\n`, { mode: 0o600 });
    [writes, characters] = [[], 0];
  };
  for (const { key, value } of last.values()) {
    if (writes.length >= MOST_WRITES || characters + (value?.length ?? 0) > MOST_CHARACTERS) await flush();
    writes.push(value === undefined ? { request_delete_range: { key } } : { request_put: { key, value } });
    characters += key.length + (value?.length ?? 0);
  }
  await flush();
  const gap = segments.some((segment) => segment.last > revision)
    ? [`the log has a gap after ${momentAt(time)}, and what follows it is left out`]
    : [];
  return { encryptionKeys, time: momentAt(time), hasLog: last.size > 0, warnings: [...passedOver, ...gap] };
}
