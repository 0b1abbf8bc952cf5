/** Keeps an older copy of the state, or a second state, from undoing what another has done to a shoot. */
import type { V1Namespace, V1Secret } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { API_SERVER } from "../kubernetes/names";
import { minorOf } from "../kubernetes/versions";
import type { Pki } from "../pki/pki";
import type { KubeApi } from "../runtime/api";
import { sha256 } from "../runtime/component";
import type { Gate } from "../runtime/gate";
import { failure } from "../runtime/mode";
import type { GuardedShoot } from ".";
import { finishedIntent } from "./past-runs";

/** On the shoot's namespace, as `<number>-<checksum of the settings>`. The number rises whenever the checksum changes. */
export const REVISION = "seedbed.io/revision";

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
  { name, spec, intent, seed }: GuardedShoot,
  after: Gate,
): pulumi.Stash {
  const { namespace } = intent;
  // An Output among a chart's values is not awaited, as it may be secret.
  const checksum = sha256(spec).slice(0, 12);
  let onSeed: string | undefined;
  const revision = after.apply(() =>
    seed.cluster.read<string | undefined>(async (api) => {
      onSeed = await revisionOnSeed(api, namespace);
      return onSeed?.endsWith(checksum) ? onSeed : `${numberOf(onSeed) + 1}-${checksum}`;
    }, undefined),
  );
  return seed.cluster.guard<{ namespace: string; revision?: string }>(
    parent,
    {
      name: `${name}/revision`,
      values: { namespace, revision },
      // The count in another namespace says nothing, and the shoot's record refuses the change.
      judge: (_, before) =>
        before && before.namespace !== namespace ? [] : objectionsToRevision(name, namespace, onSeed, before?.revision),
    },
    { dependsOn: after },
  );
}

export async function revisionOnSeed(seed: KubeApi, namespace: string): Promise<string | undefined> {
  return (await seed.get<V1Namespace>(`/api/v1/namespaces/${namespace}`))?.metadata?.annotations?.[REVISION];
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

/**
 * Guards what no run could bring back, whatever the revisions say: a copy may date from the middle of a run, or from a
 * release that kept none. It comes after the shoot's record, so the state has nothing against what it finds.
 */
export function guardKeysAndData({ name, intent, seed }: GuardedShoot, pki: Pki): Gate {
  const known = pulumi.output({
    authorities: pki.bundle("client"),
    serviceAccountKey: pki.serviceAccountKey.publicKeys,
    encryptionKey: pki.encryptionKeys,
  });
  const checked = known.apply((keys) =>
    seed.cluster.read(async (api) => {
      const secret = await api.get<V1Secret>(`/api/v1/namespaces/${intent.namespace}/secrets/${API_SERVER}`);
      const finished = (await finishedIntent(api, intent.namespace)) ?? intent;
      const newer = [
        ...unknownKeys(secret?.data ?? {}, keys).map((kind) => `keys that it does not know (rotation.${kind})`),
        ...(finished.etcdMembers > intent.etcdMembers ? [`${finished.etcdMembers} etcd members`] : []),
        ...(minorOf(finished.version) > minorOf(intent.version) ? [`Kubernetes ${finished.version}`] : []),
      ];
      if (newer.length === 0) return [];
      throw failure(`shoots.${name}: the seed is newer than this state: the shoot has ${newer.join(", ")}. ${REMEDY}`);
    }, []),
  );
  return pulumi.unsecret(checked);
}
