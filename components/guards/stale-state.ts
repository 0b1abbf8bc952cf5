/** Keeps an older copy of the state, or a second state, from undoing what another has done to a shoot. */
import { parse } from "yaml";
import { minorOf } from "../kubernetes/versions";
import type { Recorded } from "../records/format";
import { digestOf } from "../runtime/component";
import type { Facts } from "./facts";
import type { Observed } from "./observe";
import { objectionsToMove } from "./seed-identity";

const REMEDY = 'Run this with the newest state; if that is lost, see "An older state" in docs/operations.md';

const numberOf = (revision = "0") => parseInt(revision, 10);

/** The state takes a revision before the seed does, so after a killed run it may be one ahead. */
export function objectionsToRevision(
  name: string,
  namespace: string,
  onSeed: string | undefined,
  inState: string | undefined,
): string[] {
  const lead = numberOf(inState) - numberOf(onSeed);
  if (!onSeed || inState === onSeed || lead === 1) return [];
  if (!inState) {
    return [
      `shoots.${name}.namespace: ${namespace} already exists on the seed, at revision ${onSeed}, and this stack's state has no revision of a shoot ` +
        `of this name; deploying would overwrite its keys. If it is another shoot, choose another namespace. If it is this one, the seed is newer than this state. ${REMEDY}`,
    ];
  }
  const verdict =
    lead > 0
      ? "this state dates from before the seed began to count anew, unless the seed itself was rolled back"
      : "the seed is newer than this state";
  return [`shoots.${name}: ${verdict}: the shoot runs revision ${onSeed}, and this state knows ${inState}. ${REMEDY}`];
}

/** The revision that a run gives the shoot. */
export function nextRevision(onSeed: string | undefined, settings: unknown): string {
  const checksum = digestOf(settings).slice(0, 12);
  return onSeed?.endsWith(checksum) ? onSeed : `${numberOf(onSeed) + 1}-${checksum}`;
}

/** Refuses a shoot that another state runs, here or on the seed that it was recovered from. */
export function objectionsToOwner({ name, intent: { namespace }, host, recorded, observed }: Facts): string[] {
  // The count in another namespace says nothing, and that change is refused next.
  if (recorded && recorded.intent.namespace !== namespace) return [];
  const stale = objectionsToRevision(name, namespace, observed.record.revision, recorded?.revision);
  if (stale.length > 0 || recorded?.seed === host.identity) return stale;
  if (observed.uid) {
    return [
      `shoots.${name}.namespace: ${namespace} already exists on the seed, and this stack's state has no shoot of this name in it; deploying would overwrite ` +
        "its keys. Choose another namespace, or bring back the name or the state that it was deployed with",
    ];
  }
  const last = { identity: recorded?.isRecovered ? recorded.seed : undefined };
  return objectionsToMove(host, last, host.movedFrom);
}

/** The kinds whose newest key in the API server's Secret is not among `keys`. A rotation drops only an older one. */
export function unknownKeys(secret: Observed["keys"], keys: Recorded["keys"]): string[] {
  const known = JSON.stringify(keys);
  const file = (name: string) => Buffer.from(secret[name] ?? "", "base64").toString();
  const newestPem = (name: string) => file(name).slice(file(name).lastIndexOf("-----BEGIN"));
  const encryption = parse(file("encryption.yaml")) as {
    resources?: { providers: { secretbox?: { keys: { name: string; secret: string }[] } }[] }[];
  } | null;
  const [newest] = (encryption?.resources?.[0]?.providers[0]?.secretbox?.keys ?? []).toSorted((a, b) =>
    b.name.localeCompare(a.name, "en", { numeric: true }),
  );
  return Object.entries({
    authorities: newestPem("client-ca.crt"),
    serviceAccountKey: newestPem("service-account.pub"),
    encryptionKey: newest?.secret ?? "",
  }).flatMap(([kind, key]) => (key && !known.includes(JSON.stringify(key)) ? [kind] : []));
}

/** Guards what no run could bring back, whatever the revisions say: a copy may date from the middle of a run, or from format 1. */
export function objectionsToOlderState({ name, intent, recorded, observed }: Facts): string[] {
  const { etcdMembers, version, upgradedFrom } = observed.record.finished ?? intent;
  const mayGoBack = intent.goesBackWith || (upgradedFrom && minorOf(upgradedFrom) === minorOf(intent.version));
  const newer = [
    ...unknownKeys(observed.keys, recorded?.keys ?? {}).map((kind) => `keys that it does not know (rotation.${kind})`),
    ...(etcdMembers > intent.etcdMembers ? [`${etcdMembers} etcd members`] : []),
    ...(minorOf(version) > minorOf(intent.version) && !mayGoBack ? [`Kubernetes ${version}`] : []),
  ];
  if (newer.length === 0) return [];
  return [`shoots.${name}: the seed is newer than this state: the shoot has ${newer.join(", ")}. ${REMEDY}`];
}
