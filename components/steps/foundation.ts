import * as pulumi from "@pulumi/pulumi";
import type { Endpoint } from "../control-plane/endpoint";
import type { Hosting, PodSettings } from "../kubernetes/hosting";
import { namespaceLabelsFor } from "../kubernetes/load-balancers";
import { OWNER_GROUP } from "../kubernetes/names";
import { resourcesOf } from "../kubernetes/sizes";
import { forgettingRequests, notingRequest, restoreWork, type RestoreWork } from "../lifecycle/backup/restore";
import { Pki } from "../pki/pki";
import { activeGeneration } from "../pki/rotation";
import type { Plan } from "../plan";
import { addRecord } from "../records/declare";
import type { StateRecord } from "../records/format";
import { allOf, type Barrier } from "../runtime/barrier";
import type { Cluster, Operation } from "../runtime/cluster";
import { clusterAt } from "../runtime/live-cluster";
import { Sequence } from "../runtime/sequence";
import { ShootNamespace } from "../seed/shoot-namespace";
import { mirrorsOf, type SeedSpec } from "../spec/seed";
import type { ShootSpec } from "../spec/shoot";
import { announce } from "../summary/announcements";
import { addEndpoint } from "./endpoint";

/** What exists whether the shoot is awake or not, and what the steps build on. */
export interface Foundation extends Plan {
  readonly parent: pulumi.Resource;
  /** Secret. */
  readonly credentials: Readonly<Record<string, pulumi.Output<string>>>;
  /** For pods on the seed. */
  readonly hosting: Hosting;
  /** For pods inside the shoot. */
  readonly podSettings: PodSettings;
  /** Differs for each revision of the shoot, and for each state that has begun to run it. */
  readonly stateRevision: pulumi.Output<string>;
  readonly home: ShootNamespace["resource"];
  readonly pki: Pki;
  readonly endpoint: Endpoint;
  /** The administrator's, for users. */
  readonly kubeconfig: pulumi.Output<string>;
  /** How this program reaches the shoot's API. */
  readonly admin: { readonly kubeconfig: pulumi.Output<string>; readonly cluster: Cluster };
  readonly restore: RestoreWork;
  readonly sequence: Sequence;
  /** Adds an operation to the sequence. Default: on the seed. */
  operate(operation: Operation, cluster?: Cluster): void;
  /** Options for a component in the shoot's namespace on the seed. */
  onSeed(after?: Barrier): pulumi.ComponentResourceOptions;
}

/** For the steps that come once the API answers. */
export interface Running extends Foundation {
  /**
   * Options for a component inside the shoot. Its objects vanish with the shoot without being deleted one by one;
   * override `deletedWith` with undefined for those whose finalizers must run.
   */
  inside(after: Barrier): pulumi.ComponentResourceOptions;
}

/** The state's record, and then the keys, the namespace and the endpoint. `system` opens when the seed can host them. */
export function addFoundation(parent: pulumi.Resource, plan: Plan, system?: Barrier): Foundation {
  const { name, namespace, spec, mode, seed, recorded, pullSecrets } = plan;
  const { deletionProtection, rotation } = spec;
  const providers = [seed.provider];

  const announced = announce(parent, plan);
  const record = addRecord(parent, name, plan.record, announced);
  // As the state holds it, so that a run that leaves the record out cannot put the seed ahead.
  const revision = pulumi.unsecret(record.input.apply((stored?: StateRecord) => stored?.revision ?? ""));
  const keys = { rotation, validity: spec.certificates.validity, deletionProtection, stored: recorded?.keys };
  const pki = new Pki(name, keys, { parent, dependsOn: allOf(record) });

  const labels = { ...spec.labels, ...namespaceLabelsFor(spec.endpoint.annotations) };
  const place = { namespace, deletionProtection, pullSecrets, revision, labels, annotations: spec.annotations };
  const { resource: home, ready } = new ShootNamespace(name, place, {
    parent,
    providers,
    dependsOn: allOf(record, system),
  });
  // Going with the namespace, the whole control plane outlives everything that still needs it during a destroy.
  const onSeed = (after?: Barrier) => ({ parent, providers, dependsOn: allOf(ready, after), deletedWith: home });
  const { endpoint, routes } = addEndpoint(plan, onSeed());

  const login = { user: "seedbed:admin", groups: [OWNER_GROUP], server: endpoint.url };
  const kubeconfig = pki.kubeconfig("admin", login);
  // A preview must get in while the API trusts only the old CA, or it would skip all objects inside, and their policies.
  const isPreparing = rotation.authorities.phase === "prepare";
  const own = isPreparing ? pki.kubeconfig("admin-before-rollout", { ...login, beforeRollout: true }) : kubeconfig;

  const restore = restoreWork(plan);
  // Ahead of the steps, so that it also comes before the snapshot of a shoot that falls asleep.
  const asked = seed.cluster.operation(parent, notingRequest(restore, plan), ready);
  const forgotten = seed.cluster.operation(parent, forgettingRequests(plan), ready);
  const sequence = new Sequence(allOf(asked, forgotten, endpoint, routes), mode !== "awake");
  const given = Object.entries(plan.credentials).filter(([, value]) => value !== undefined);
  return {
    ...plan,
    parent,
    home,
    pki,
    endpoint,
    kubeconfig,
    restore,
    sequence,
    onSeed,
    operate: (operation, cluster = seed.cluster) =>
      sequence.wait((after) => cluster.operation(parent, operation, after)),
    hosting: hostingOf(plan, seed.spec),
    podSettings: podSettingsOf(spec, seed.spec),
    stateRevision: pulumi.interpolate`${record.id} ${revision}`,
    credentials: Object.fromEntries(given.map(([key, value]) => [key, pulumi.secret(value)])),
    admin: { kubeconfig: own, cluster: clusterAt(pulumi.output({ kubeconfig: own })) },
  };
}

export function hostingOf(
  { spec, mode, namespace }: Pick<Plan, "spec" | "mode" | "namespace">,
  seed: SeedSpec,
): Hosting {
  const { version, images, highAvailability, saveMemory, placement, etcd } = spec;
  const { zones, proxy, verticalPodAutoscaler, rolloutTimeout } = seed;
  return {
    namespace,
    version,
    images,
    resources: resourcesOf(spec),
    keepsRequests: spec.size !== "small",
    highAvailability,
    hibernated: mode !== "awake",
    saveMemory,
    placement,
    rolloutTimeout,
    zones,
    proxy,
    verticalPodAutoscaler,
    ...mirrorsOf(seed),
    labels: spec.labels,
    annotations: spec.annotations,
    replicaCounts: spec.replicas,
    pullSecrets: seed.imagePullSecrets,
    // An empty etcd counts its revisions anew, which no running cache can follow, and only a starting API server fills it.
    podAnnotations: etcd.abandonLostData ? { "seedbed.io/abandoned": etcd.abandonLostData } : undefined,
  };
}

function podSettingsOf(
  { version, images, resources, imagePullSecrets, rotation }: ShootSpec,
  seed: SeedSpec,
): PodSettings {
  // Pods read the CAs once, at their start, and keep a token for up to an hour.
  const trust = `authorities ${rotation.authorities.generation}, service-account key ${activeGeneration(rotation.serviceAccountKey)}`;
  return {
    version,
    images,
    resources,
    ...mirrorsOf(seed),
    pullSecrets: imagePullSecrets,
    podAnnotations: { "seedbed.io/trust": trust },
  };
}
