/** Keeps an old service-account key or issuer for as long as its tokens may be in use. */
import type { V1Pod, V1Secret } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { createHash, createPublicKey } from "node:crypto";
import { listed } from "../kubernetes/names";
import type { KubeApi } from "../runtime/api";
import { allOf, type Barrier, valueOf } from "../runtime/barrier";
import { failure, placeholder } from "../runtime/mode";
import { waitForOldServers } from "../runtime/old-servers";
import { mayRun } from "../runtime/rollout";
import { ownIssuer } from "../spec/control-plane";
import type { GuardedShoot } from "./shoot";
import { connectToRunningShoot } from "./running-shoot";

/** In the state, from `activate` until `complete` has been let through. */
interface Activation {
  /** From when only the new key has signed, by the seed's clock, which also stamps the shoot's pods. */
  readonly since: string;
}

/** A kubelet renews a token at 80% of its lifetime, and after a day at the latest. The rest lets programs read it again. */
const LONGEST_SECONDS = 25 * 3600;
const DEFAULT_SECONDS = 3600;

type Rotating = Pick<GuardedShoot, "name" | "intent" | "seed">;

const recordOf = ({ name, intent }: Rotating) => `${name}/activation/${intent.rotation.serviceAccountKey.generation}`;

/** For the phase `activate`, after the API servers and before the pods that it restarts. The first run's time is kept. */
export function noteActivation(parent: pulumi.Resource, shoot: Rotating, after: Barrier): Barrier {
  const [{ cluster }, { namespace }] = [shoot.seed, shoot.intent];
  const stopped = cluster.barrier(after, (seed) =>
    waitForOldServers(seed, namespace).catch(({ message }: Error) => {
      throw failure(`shoots.${shoot.name}.rotation.serviceAccountKey: ${message}; run \`pulumi up\` again once it has`);
    }),
  );
  const since = stopped.apply(() => cluster.read(timeOn, placeholder("time")));
  const guard = { name: recordOf(shoot), values: { since }, validate: () => [] };
  return allOf(cluster.guard<Activation>(parent, guard, { dependsOn: stopped, ignoreChanges: ["input"] }));

  async function timeOn(seed: KubeApi): Promise<string> {
    // A preview may come before the namespace, and stores nothing.
    return pulumi.runtime.isDryRun() ? placeholder("time") : seed.now(namespace);
  }
}

/** Refuses to drop a key or an issuer whose tokens are still in use. `publicKeys` are those that this run trusts. */
export function guardTokens(
  parent: pulumi.Resource,
  shoot: GuardedShoot,
  publicKeys: pulumi.Output<string>,
  after: Barrier,
): Barrier {
  const { generation, phase } = shoot.intent.rotation.serviceAccountKey;
  const issuers = after.apply(() => shoot.seed.cluster.read((seed) => guardIssuers(seed, shoot), []));
  if (phase !== "complete" || generation === 1) return allOf(issuers);
  // `complete` empties the record, so each rotation is asked about until it has passed once.
  async function validate(_: unknown, before: Partial<Activation> | undefined): Promise<string[]> {
    const seed = await shoot.seed.cluster.api();
    if (!seed) return [];
    // Without a record the shoot is new or workerless, or its state did not see `activate`.
    const finished = (await shoot.observed())?.finished;
    if (!before && finished?.rotation.serviceAccountKey.phase !== "activate") return [];
    const { pods, secrets } = await readHolders(seed, shoot);
    return [
      objectionToPods(pods, before?.since, new Date(), "phase: activate"),
      objectionToSecrets(secrets, (await valueOf(publicKeys)) ?? ""),
    ].flatMap((objection) => (objection ? `shoots.${shoot.name}.rotation.serviceAccountKey: ${objection}` : []));
  }
  const guard = { name: recordOf(shoot), values: {}, validate };
  return allOf(issuers, shoot.seed.cluster.guard<Partial<Activation>>(parent, guard, { dependsOn: after }));
}

/** An issuer has not signed since the last run that changed the shoot, or the guard of transitions would have refused. */
async function guardIssuers(seed: KubeApi, shoot: GuardedShoot): Promise<pulumi.Resource[]> {
  const { finished, finishedAt } = (await shoot.observed()) ?? {};
  const { issuers = [], clusterDomain } = shoot.intent;
  const kept = [ownIssuer(clusterDomain), ...issuers];
  const dropped = finished?.issuers?.filter((issuer) => !kept.includes(issuer)) ?? [];
  if (dropped.length === 0) return [];

  const { pods } = await readHolders(seed, shoot);
  const objection = objectionToPods(pods, finishedAt, new Date(), `${listed(dropped)} in the list`);
  if (objection) throw failure(`shoots.${shoot.name}.kubeAPIServer.serviceAccountIssuers: ${objection}`);
  return [];
}

/** `pods` is undefined if the shoot may have some, and cannot be asked. */
async function readHolders(seed: KubeApi, shoot: GuardedShoot): Promise<{ pods?: V1Pod[]; secrets: V1Secret[] }> {
  const pods = shoot.spec.workerless ? [] : undefined;
  try {
    const api = await connectToRunningShoot(seed, shoot);
    const secrets = await api.list("Secret", { fields: { type: "kubernetes.io/service-account-token" } });
    return { pods: pods ?? (await api.list("Pod")), secrets };
  } catch {
    return { pods, secrets: [] };
  }
}

/** No old token was signed after `since`, if that is known. `setting` is what keeps them valid. */
export function objectionToPods(
  pods: readonly V1Pod[] | undefined,
  since: string | undefined,
  now: Date,
  setting: string,
): string | undefined {
  const stopped = since ? Date.parse(since) : Infinity;
  const renewedBy = (seconds: number) => stopped + Math.min(seconds, LONGEST_SECONDS) * 1000;
  const holders = pods?.filter((pod) => {
    const seconds = tokenSeconds(pod);
    return seconds > 0 && startOf(pod) < stopped && renewedBy(seconds) > now.getTime();
  });
  const until = holders?.reduce((last, pod) => Math.max(last, renewedBy(tokenSeconds(pod))), 0) ?? renewedBy(Infinity);
  if (until <= now.getTime()) return undefined;
  const harm = "this run would reject the tokens that pods may still hold";
  if (!since)
    return `${harm}, and nothing records since when they get new ones; run \`pulumi up\` once with ${setting}`;
  const wait = `Keep ${setting} until ${new Date(until).toISOString()}, when they have renewed`;
  return holders
    ? `${harm}: ${namesOf(holders)}. ${wait}, or replace those pods`
    : `${harm}, and the shoot cannot be asked. ${wait}, or until a run has woken or repaired its API`;
}

/** The token in such a Secret is never renewed. Its header names the key, by the hash of its public half. */
export function objectionToSecrets(secrets: readonly V1Secret[], publicKey: string): string | undefined {
  const old = secrets.filter(({ data }) => {
    if (!data?.token) return false;
    const id = createHash("sha256").update(createPublicKey(publicKey).export({ type: "spki", format: "der" }));
    const [header = ""] = Buffer.from(data.token, "base64").toString().split(".");
    return !Buffer.from(header, "base64url").includes(id.digest("base64url"));
  });
  if (old.length === 0) return undefined;
  return `this run would reject the tokens in these Secrets, which never renew: ${namesOf(old)}. Delete each, create it again if it is needed, and hand out its new token`;
}

function namesOf(objects: readonly (V1Pod | V1Secret)[]): string {
  return listed(objects.map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`));
}

/** The lifetime of the longest token that a kubelet keeps for the pod; 0 if none. */
function tokenSeconds(pod: V1Pod): number {
  if (!pod.spec?.nodeName || !mayRun(pod) || pod.metadata?.deletionTimestamp) return 0;
  const sources = (pod.spec.volumes ?? []).flatMap(({ projected }) => projected?.sources ?? []);
  return Math.max(
    0,
    ...sources.map(({ serviceAccountToken: token }) => (token ? (token.expirationSeconds ?? DEFAULT_SECONDS) : 0)),
  );
}

/** No token is issued before a pod has its node. */
function startOf({ metadata, status }: V1Pod): number {
  const scheduled = status?.conditions?.find(({ type }) => type === "PodScheduled")?.lastTransitionTime;
  return Math.max(...[metadata?.creationTimestamp, scheduled].map((time) => new Date(time ?? 0).getTime()));
}
