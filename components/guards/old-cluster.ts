/** Keeps a shoot from running beside the kubeadm cluster that it came from or went to, or without that cluster's last writes. */
import { existsSync } from "node:fs";
import { connect } from "node:tls";
import { hostOf } from "../kubernetes/addresses";
import { decode, encode, Etcd, type Range } from "../../agent/etcd";
import { API_SERVER } from "../kubernetes/names";
import { minorOf } from "../kubernetes/versions";
import type { ImportedFrom } from "../records/format";
import { EXPORTED } from "../records/seed";
import type { Problem } from "../spec/problems";
import { type Facts, objection } from "./facts";

const DIAL_MS = 3000;
const WATCH_MS = 30_000;
/** etcd deletes these by itself, when their leases run out. */
const EXPIRING = /^\/registry\/(events|masterleases|peerserverleases)\//;

export function objectionsToImport({ spec, intent, recorded }: Facts): Problem[] {
  const { imported, data } = recorded ?? {};
  const snapshot = spec.etcd.import?.snapshot;
  if (!imported)
    return objection(
      "etcd.import",
      snapshot && !data && "is set, but the state has none of that cluster's keys; run `seedbed import` first",
    );
  const stay = "must stay as the cluster has it until the import has finished";
  return [
    ...objection(
      "version",
      minorOf(intent.version) !== minorOf(imported.version) && `${stay}; set "${imported.version}"`,
    ),
    ...objection("hibernated", intent.mode !== "awake" && `${stay}; remove it`),
    ...objection("etcd.restore", spec.etcd.restore && "would replace the imported data; remove it"),
    ...(data
      ? []
      : objection(
          "etcd.import.snapshot",
          !(snapshot && existsSync(snapshot)) &&
            `${snapshot ?? "the snapshot"} is missing; stop the old API servers, take it, and put it there (docs/moving.md)`,
        )),
  ];
}

/** Its endpoint may lead to kubeadm's control plane by now, which a run would write to. */
export function objectionsToExported({ name, intent, observed }: Facts): Problem[] {
  return objection(
    "endpoint",
    intent.mode !== "abandoned" &&
      (observed.record.isExported || observed.deployments.some(({ metadata }) => metadata?.annotations?.[EXPORTED])) &&
      `an export has stopped the shoot's API; take the shoot out of the config, or take it back with \`seedbed export ${name} --undo\``,
  );
}

/** By its certificate, since a relay at the old address may already lead to the shoot. */
function isAnotherServer(url: string, namespace: string): Promise<boolean> {
  const { hostname, port } = new URL(url);
  return new Promise((resolve) => {
    // Nothing is sent, so the certificate need not be trusted.
    const socket = connect({
      host: hostOf({ hostname }),
      port: Number(port || 443),
      rejectUnauthorized: false,
      timeout: DIAL_MS,
    });
    const end = (answer: boolean) => (socket.destroy(), resolve(answer));
    socket.on("error", () => end(false)).on("timeout", () => end(false));
    socket.on("secureConnect", () =>
      end(!socket.getPeerCertificate().subjectaltname?.includes(`${API_SERVER}.${namespace}.svc`)),
    );
  });
}

export async function oldServerProblems({ intent, recorded }: Facts): Promise<Problem[]> {
  const servers = recorded?.imported?.servers ?? [];
  const answers = await Promise.all(servers.map((url) => isAnotherServer(url, intent.namespace)));
  const answering = servers.filter((_, index) => answers[index]).join(" and ");
  return objection(
    "etcd.import",
    answering &&
      `the old API server still answers at ${answering}; move its manifest away on every control plane node, and then take the snapshot`,
  );
}

/** Whether an API server has written to the old etcd since a revision. */
async function hasWritesAfter(etcd: Etcd, revision: number): Promise<boolean> {
  const head = Number((await etcd.call<Range>("kv/range", { key: encode("any") })).header.revision);
  if (head <= revision) return head < revision;
  const done = new AbortController();
  try {
    for await (const { events = [], compact_revision, fragment } of etcd.watch(
      revision + 1,
      AbortSignal.any([done.signal, AbortSignal.timeout(WATCH_MS)]),
    )) {
      if (
        compact_revision ||
        events.some(({ type, kv }) => type !== "DELETE" || !EXPIRING.test(String(decode(kv.key))))
      )
        return true;
      if (!fragment && Number(events.at(-1)?.kv.mod_revision) >= head) return false;
    }
    return true;
  } finally {
    done.abort();
  }
}

/** `stated` is what the user has read of the old etcd, where this machine cannot ask it. */
export async function objectionToSnapshot(
  { etcd }: ImportedFrom,
  revision: number,
  stated?: number,
): Promise<string | undefined> {
  const isOld = await Promise.any(etcd.urls.map((url) => hasWritesAfter(new Etcd(url, etcd.login), revision))).catch(
    () => (stated === undefined ? undefined : stated !== revision),
  );
  if (isOld === undefined)
    return `the old etcd does not answer at ${etcd.urls.join(", ")}, so the snapshot may lack its last writes; run \`etcdctl endpoint status --write-out=json\` there, and set lastRevision to its revision`;
  return isOld
    ? `the old cluster has taken writes since revision ${revision}; stop all its API servers, and take a new snapshot`
    : undefined;
}

/** For a run after one that has imported the data and then failed. The old cluster may have been started again meanwhile. */
export async function oldClusterProblems(facts: Facts): Promise<Problem[]> {
  const { spec, recorded, observed } = facts;
  const stated = spec.etcd.import?.lastRevision;
  const answering = await oldServerProblems(facts);
  if (answering.length > 0 || !recorded?.imported || !recorded.data || !observed.uid) return answering;
  const revision = observed.record.importedRevision ?? stated;
  if (!revision)
    return objection(
      "etcd.import.lastRevision",
      "the seed no longer says which revision was imported, so later writes to the old cluster would go unnoticed; set the revision that `etcdutl snapshot status` shows of the imported snapshot",
    );
  const reason = await objectionToSnapshot(recorded.imported, revision, stated);
  return objection(
    "etcd.import",
    reason && `${reason}. If it has served since, run \`pulumi destroy\`, and import again`,
  );
}
