/** Keeps an older copy of the state, or a second state, from undoing what another has done to a shoot. */
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { minorOf } from "../kubernetes/versions";
import type { Pki } from "../pki/pki";
import { sha256 } from "../runtime/component";
import type { Barrier } from "../runtime/barrier";
import { failure } from "../runtime/mode";
import type { Intent } from "./intent";
import type { Observed } from "./observe";
import type { GuardedShoot } from "./shoot";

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

/** Records the revision that this run gives the shoot. Offline there is none. */
export function guardRevision(
  parent: pulumi.Resource,
  { name, spec, intent, seed, observed }: GuardedShoot,
  after: Barrier,
): pulumi.Stash {
  const { namespace } = intent;
  // An Output among a chart's values is not awaited, as it may be secret.
  const checksum = sha256(spec).slice(0, 12);
  const revision = after.apply(() =>
    seed.cluster.read<string | undefined>(async () => {
      const onSeed = (await observed())?.revision;
      return onSeed?.endsWith(checksum) ? onSeed : `${numberOf(onSeed) + 1}-${checksum}`;
    }, undefined),
  );
  return seed.cluster.guard<{ namespace: string; revision?: string }>(
    parent,
    {
      name: `${name}/revision`,
      values: { namespace, revision },
      // The count in another namespace says nothing, and the shoot's record refuses the change.
      async validate(_, before) {
        if (before && before.namespace !== namespace) return [];
        return objectionsToRevision(name, namespace, (await observed())?.revision, before?.revision);
      },
    },
    { dependsOn: after },
  );
}

interface KnownKeys {
  readonly authorities: string;
  readonly serviceAccountKey: string;
  readonly encryptionKey: readonly { readonly name: string; readonly secret: string }[];
}

/** The kinds whose newest key in the API server's Secret is not among `known`. A rotation drops only an older one. */
export function unknownKeys(secret: Readonly<Record<string, string>>, known: KnownKeys): string[] {
  const file = (name: string) => Buffer.from(secret[name] ?? "", "base64").toString();
  const newestPem = (name: string) => file(name).slice(file(name).lastIndexOf("-----BEGIN"));
  const encryption = parse(file("encryption.yaml")) as {
    resources?: { providers: { secretbox?: { keys: KnownKeys["encryptionKey"] } }[] }[];
  } | null;
  const [newest] = (encryption?.resources?.[0]?.providers[0]?.secretbox?.keys ?? []).toSorted((a, b) =>
    b.name.localeCompare(a.name, "en", { numeric: true }),
  );
  return [
    !known.authorities.includes(newestPem("client-ca.crt")) && "authorities",
    !known.serviceAccountKey.includes(newestPem("service-account.pub")) && "serviceAccountKey",
    newest && !known.encryptionKey.some(({ secret: key }) => key === newest.secret) && "encryptionKey",
  ].filter((kind) => typeof kind === "string");
}

function unknownToState({ apiServer, finished }: Observed, intent: Intent, keys: KnownKeys): string[] {
  const { etcdMembers, version } = finished ?? intent;
  return [
    ...unknownKeys(apiServer.files, keys).map((kind) => `keys that it does not know (rotation.${kind})`),
    ...(etcdMembers > intent.etcdMembers ? [`${etcdMembers} etcd members`] : []),
    ...(minorOf(version) > minorOf(intent.version) ? [`Kubernetes ${version}`] : []),
  ];
}

/**
 * Guards what no run could bring back, whatever the revisions say: a copy may date from the middle of a run, or from a
 * release that kept none. It comes after the shoot's record, so the state has nothing against what it finds.
 */
export function guardKeysAndData({ name, intent, observed }: GuardedShoot, pki: Pki): Barrier {
  const known = pulumi.output({
    authorities: pki.bundle("client"),
    serviceAccountKey: pki.serviceAccountKey.publicKeys,
    encryptionKey: pki.encryptionKeys,
  });
  const checked = known.apply(async (keys) => {
    const seen = await observed();
    const newer = seen ? unknownToState(seen, intent, keys) : [];
    if (newer.length === 0) return [];
    throw failure(`shoots.${name}: the seed is newer than this state: the shoot has ${newer.join(", ")}. ${REMEDY}`);
  });
  return pulumi.unsecret(checked);
}
