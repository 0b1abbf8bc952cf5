import { parse } from "yaml";
import type { Intent } from "../components/guards/intent";
import { expiryOf, type KeyPair } from "../components/pki/certificates";
import type { Connection } from "../components/runtime/kubeconfig";
import type { Authenticator } from "../components/spec/authentication";
import { isMap, mapValues } from "../components/spec/values";
import { connectionFrom } from "./connection";

export interface Resource {
  readonly urn: string;
  readonly id?: string;
  readonly type: string;
  readonly parent?: string;
  /** The provider's URN, `::`, and its id. */
  readonly provider?: string;
  /** A replaced resource that is still to be deleted. */
  readonly delete?: boolean;
  readonly inputs?: Record<string, unknown>;
  readonly outputs?: Record<string, unknown>;
}

/** What `pulumi stack export --show-secrets` prints. */
export interface State {
  readonly deployment?: {
    readonly resources?: readonly Resource[];
    readonly secrets_providers?: object;
    readonly manifest?: { readonly time?: string };
    /** What a killed run had begun. */
    readonly pending_operations?: readonly unknown[];
  };
}

export interface DeployedWorkload {
  readonly cluster: "seed" | "shoot";
  readonly kind: "Deployment" | "StatefulSet" | "DaemonSet" | "CronJob";
  readonly namespace: string;
  readonly name: string;
  /** It was deployed with no replicas. */
  readonly resting: boolean;
}

export interface DeployedShoot {
  readonly name: string;
  /** The control plane's namespace on the seed. */
  readonly namespace: string;
  /** What the last run asked for, whether or not it finished. */
  readonly facts: Intent;
  /** Undefined in the state of a release that kept none. */
  readonly revision?: string;
  readonly version: string;
  /** The way to the seed, as the stack's own provider takes it. Undefined until a run has made the namespace. */
  readonly seed: Connection | undefined;
  /** The administrator's, which is secret. Undefined until a run has reached the API. */
  readonly kubeconfig: string | undefined;
  /** In ISO 8601, by certificate. */
  readonly certificateExpiry: Readonly<Record<string, string>>;
  readonly workloads: readonly DeployedWorkload[];
  /** The identity providers whose tokens it accepts. */
  readonly providers: readonly Authenticator[];
}

/** From the resources, not the outputs: those are missing after a failed first run, and a library caller's are its own. */
export function shootsIn(state: State, projectFolder: string): DeployedShoot[] {
  const resources = (state.deployment?.resources ?? []).filter((resource) => !resource.delete);
  const byUrn = new Map(resources.map((resource) => [resource.urn, resource]));
  const members = new Map<Resource, Resource[]>();
  for (const resource of resources) {
    let owner: Resource | undefined = resource;
    while (owner && owner.type !== "seedbed:index:Shoot") owner = byUrn.get(owner.parent ?? "");
    if (owner) members.set(owner, [...(members.get(owner) ?? []), resource]);
  }
  const connectionOf = (resource: Resource): Connection => {
    const provider = byUrn.get(resource.provider?.replace(/::[^:]*$/, "") ?? "");
    return connectionFrom(projectFolder, reveal(provider?.inputs ?? {}) as Connection);
  };
  return [...members]
    .flatMap(([shoot, own]) => shootOf(nameOf(shoot), own, connectionOf) ?? [])
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function shootOf(
  name: string,
  own: readonly Resource[],
  connectionOf: (resource: Resource) => Connection,
): DeployedShoot | undefined {
  const named = (suffix: string) =>
    own.find((resource) => nameOf(resource) === `${name}/${suffix}` && resource.type.startsWith("pulumi:"));
  const facts = reveal(named("record")?.inputs?.input) as Intent | undefined;
  if (!facts) return undefined;
  const provider = named("shoot");
  const isInside = (resource: Resource) =>
    provider !== undefined && resource.provider?.startsWith(`${provider.urn}::`) === true;
  const onSeed = own.find((resource) => resource.type.startsWith("kubernetes:") && !isInside(resource));
  const workloads = own
    .filter(({ type }) => /^kubernetes:(apps\/v1:(Deployment|StatefulSet|DaemonSet)|batch\/v1:CronJob)$/.test(type))
    .map((resource) => workloadOf(resource, isInside(resource) ? "shoot" : "seed"));
  const config = own.find((resource) => nameOf(resource) === `${name}/kube-apiserver-config`);
  const files = reveal(config?.inputs?.data) as Partial<Record<string, string>> | undefined;
  return {
    name,
    facts,
    providers: (parse(files?.["authentication.yaml"] ?? "{}") as { jwt?: Authenticator[] }).jwt ?? [],
    revision: (named("revision")?.inputs?.input as { revision?: string } | undefined)?.revision,
    workloads,
    namespace: facts.namespace,
    version: facts.version,
    seed: onSeed && connectionOf(onSeed),
    kubeconfig: reveal(provider?.inputs?.kubeconfig) as string | undefined,
    certificateExpiry: Object.fromEntries(own.flatMap(expiryIn)),
  };
}

function workloadOf({ inputs }: Resource, cluster: DeployedWorkload["cluster"]): DeployedWorkload {
  type Inputs = { kind: DeployedWorkload["kind"]; metadata: DeployedWorkload; spec: { replicas?: number } };
  const { kind, metadata, spec } = reveal(inputs) as Inputs;
  return { cluster, kind, namespace: metadata.namespace, name: metadata.name, resting: spec.replicas === 0 };
}

function expiryIn(resource: Resource): [string, string][] {
  const [, leaf, generation] = /^[^/]+\/(?:certificate\/(.+)|authorities\/(\d+))$/.exec(nameOf(resource)) ?? [];
  if (resource.type !== "pulumi:index:Stash" || !(leaf ?? generation)) return [];
  const kept = reveal(resource.outputs?.output) as (Partial<KeyPair> & { cluster?: KeyPair }) | undefined;
  const certificate = kept?.certificate ?? kept?.cluster?.certificate;
  return certificate ? [[leaf ?? `authorities (generation ${generation})`, expiryOf(certificate).toISOString()]] : [];
}

export function nameOf({ urn }: Pick<Resource, "urn">): string {
  return urn.split("::").slice(3).join("::");
}

/** The key and value by which Pulumi marks a secret. */
const SECRET = ["4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"] as const;

/** Pulumi encrypts it when it imports the state. */
export function conceal(value: unknown): object {
  return { [SECRET[0]]: SECRET[1], plaintext: JSON.stringify(value) };
}

export function reveal(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(reveal);
  if (!isMap(value)) return value;
  return value[SECRET[0]] === SECRET[1] ? reveal(JSON.parse(value.plaintext as string)) : mapValues(value, reveal);
}
