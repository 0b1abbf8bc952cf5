import type { V1ClusterRoleBinding } from "@kubernetes/client-node";
import { parse } from "yaml";
import { type ChartObject, hookOf } from "../components/kubernetes/charts";
import { isChartObject, isDeferred } from "../components/kubernetes/effects";
import { expiryOf, type KeyPair } from "../components/pki/certificates";
import type { Intent } from "../components/records/intent";
import { recordedIn } from "../components/records/state";
import type { Connection } from "../components/runtime/kubeconfig";
import { nameOf, partsOf, reveal, type StoredResource } from "../components/runtime/stored";
import type { Authenticator } from "../components/spec/authentication";
import { connectionFrom } from "./connection";

export interface Resource extends StoredResource {
  readonly id?: string;
  readonly type: string;
  readonly parent?: string;
  /** The provider's URN, `::`, and its id. */
  readonly provider?: string;
  /** A replaced resource that is still to be deleted. */
  readonly delete?: boolean;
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
  readonly kind: "Deployment" | "StatefulSet" | "DaemonSet";
  readonly namespace: string;
  readonly name: string;
  /** It was deployed with no replicas. */
  readonly resting: boolean;
}

export type DeployedObject = Readonly<Record<"apiVersion" | "kind" | "namespace" | "name", string>>;

export interface DeployedShoot {
  readonly name: string;
  /** The control plane's namespace on the seed. */
  readonly namespace: string;
  /** What the last run asked for, whether or not it finished. */
  readonly intent: Intent;
  /** Undefined in the state of a release that kept none. */
  readonly revision?: string;
  /** As JSON, with its credentials. Undefined in a state of an older format. */
  readonly settings?: string;
  /** The way to the seed, as the stack's own provider takes it. Undefined until a run has made the namespace. */
  readonly seed: Connection | undefined;
  /** The administrator's, which is secret. Undefined until a run has reached the API. */
  readonly kubeconfig: string | undefined;
  /** In ISO 8601, by certificate. */
  readonly certificateExpiry: Readonly<Record<string, string>>;
  readonly workloads: readonly DeployedWorkload[];
  /** Those in a namespace of the seed that are not among the workloads. */
  readonly objects: readonly DeployedObject[];
  /** The ClusterRoleBindings that the stack has inside the shoot. */
  readonly bindings: readonly V1ClusterRoleBinding[];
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
    .flatMap(([shoot, own]) => deployed(nameOf(shoot), own, connectionOf) ?? [])
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function deployed(
  name: string,
  own: readonly Resource[],
  connectionOf: (resource: Resource) => Connection,
): DeployedShoot | undefined {
  const { intent, revision, settings } = recordedIn(own, name) ?? {};
  if (!intent) return undefined;
  const provider = own.find(
    (resource) => resource.type === "pulumi:providers:kubernetes" && nameOf(resource) === `${name}/shoot`,
  );
  const isInside = (resource: Resource) =>
    provider !== undefined && resource.provider?.startsWith(`${provider.urn}::`) === true;
  const onSeed = own.filter((resource) => resource.type.startsWith("kubernetes:") && !isInside(resource));
  const isWorkload = ({ type }: Pick<Resource, "type">) =>
    /^kubernetes:apps\/v1:(Deployment|StatefulSet|DaemonSet)$/.test(type);
  const copies = (isCopy: typeof isDeferred) =>
    own.filter((one) => isCopy(partsOf(one.urn))).map(({ inputs }) => reveal(inputs?.input) as ChartObject);
  const ofCharts = copies(isChartObject).filter((object) => !hookOf(object));
  const workloads = [
    ...own
      .filter(isWorkload)
      .map((resource) => workloadOf(reveal(resource.inputs), isInside(resource) ? "shoot" : "seed")),
    ...ofCharts
      .filter(({ apiVersion, kind }) => isWorkload({ type: `kubernetes:${apiVersion}:${kind}` }))
      .map((one) => workloadOf(one, "shoot")),
  ];
  const inside = [
    ...own.filter(isInside).map(({ inputs }) => reveal(inputs) as ChartObject),
    ...copies(isDeferred),
    ...ofCharts,
  ];
  const config = own.find((resource) => nameOf(resource) === `${name}/kube-apiserver-config`);
  const files = reveal(config?.inputs?.data) as Partial<Record<string, string>> | undefined;
  return {
    name,
    intent,
    revision,
    settings,
    providers: (parse(files?.["authentication.yaml"] ?? "{}") as { jwt?: Authenticator[] }).jwt ?? [],
    workloads,
    bindings: inside.filter(({ kind }) => kind === "ClusterRoleBinding") as object[] as V1ClusterRoleBinding[],
    namespace: intent.namespace,
    objects: onSeed.filter((resource) => !isWorkload(resource)).flatMap(objectOf),
    seed: onSeed[0] && connectionOf(onSeed[0]),
    kubeconfig: reveal(provider?.inputs?.kubeconfig) as string | undefined,
    certificateExpiry: Object.fromEntries(own.flatMap(expiryIn)),
  };
}

function workloadOf(object: unknown, cluster: DeployedWorkload["cluster"]): DeployedWorkload {
  type Inputs = { kind: DeployedWorkload["kind"]; metadata: DeployedWorkload; spec: { replicas?: number } };
  const { kind, metadata, spec } = object as Inputs;
  return { cluster, kind, namespace: metadata.namespace, name: metadata.name, resting: spec.replicas === 0 };
}

function objectOf({ inputs }: Resource): DeployedObject[] {
  const { apiVersion, kind, metadata } = inputs as DeployedObject & { metadata: DeployedObject };
  return metadata.namespace ? [{ apiVersion, kind, namespace: metadata.namespace, name: metadata.name }] : [];
}

function expiryIn(resource: Resource): [string, string][] {
  const [, leaf, generation] = /^[^/]+\/(?:certificate\/(.+)|authorities\/(\d+))$/.exec(nameOf(resource)) ?? [];
  if (resource.type !== "pulumi:index:Stash" || !(leaf ?? generation)) return [];
  const kept = reveal(resource.outputs?.output) as (Partial<KeyPair> & { cluster?: KeyPair }) | undefined;
  const certificate = kept?.certificate ?? kept?.cluster?.certificate;
  return certificate ? [[leaf ?? `authorities (generation ${generation})`, expiryOf(certificate).toISOString()]] : [];
}
