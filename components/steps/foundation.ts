import * as pulumi from "@pulumi/pulumi";
import { adoptingReleases } from "../addons/helm";
import type { Endpoint } from "../control-plane/endpoint";
import { guardShoot } from "../guards";
import type { Intent } from "../guards/intent";
import { preflight } from "../guards/preflight";
import { readPullSecrets } from "../guards/pull-secrets";
import type { GuardedShoot } from "../guards/shoot";
import { guardKeysAndData, guardRevision } from "../guards/stale-state";
import { guardTokens } from "../guards/old-tokens";
import type { ValidatedShoot } from "../validated-shoot";
import type { Hosting, PodSettings } from "../kubernetes/hosting";
import { namespaceLabelsFor } from "../kubernetes/load-balancers";
import { API_SERVER, OWNER_GROUP } from "../kubernetes/names";
import { routeName } from "../kubernetes/routing";
import { resourcesOf } from "../kubernetes/sizes";
import { Pki } from "../pki/pki";
import { activeGeneration } from "../pki/rotation";
import type { Cluster } from "../runtime/cluster";
import { allOf, type Barrier } from "../runtime/barrier";
import { clusterAt } from "../runtime/live-cluster";
import { ClusterProvider } from "../runtime/provider";
import { Sequence } from "../runtime/sequence";
import type { Seed } from "../seed/seed";
import { ShootNamespace } from "../seed/shoot-namespace";
import { mirrorsOf, type SeedSpec } from "../spec/seed";
import { routedHosts } from "../spec/shared-endpoint";
import type { ShootSpec } from "../spec/shoot";
import { announce } from "../summary/announcements";
import { addEndpoint } from "./endpoint";

/** What exists whether the shoot is awake or not, and what the steps build on. */
export interface Foundation {
  readonly name: string;
  readonly spec: ShootSpec;
  readonly intent: Intent;
  /** `seedbed recover` began this state, so the shoot may hold more than it knows. */
  readonly wasRecovered: () => Promise<boolean>;
  readonly parent: pulumi.Resource;
  readonly seed: Seed;
  /** Secret. */
  readonly credentials: Readonly<Record<string, pulumi.Output<string>>>;
  /** For pods on the seed. */
  readonly hosting: Hosting;
  /** For pods inside the shoot. */
  readonly podSettings: PodSettings;
  /** The guards' records. Whatever depends on one is deleted before it. */
  readonly guarded: Barrier;
  /** Differs for each revision of the shoot, and for each state that has begun to run it. */
  readonly stateRevision: pulumi.Output<string>;
  readonly namespace: ShootNamespace["resource"];
  readonly pki: Pki;
  readonly endpoint: Endpoint;
  /** The administrator's, for users. */
  readonly kubeconfig: pulumi.Output<string>;
  /** How this program reaches the shoot's API. */
  readonly admin: { readonly kubeconfig: pulumi.Output<string>; readonly cluster: Cluster };
  readonly sequence: Sequence;
  /** Options for a component in the shoot's namespace on the seed. */
  onSeed(after?: Barrier): pulumi.ComponentResourceOptions;
}

/**
 * Options for a component inside the shoot. Its objects vanish with the shoot without being deleted one by one;
 * override `deletedWith` with undefined for those whose finalizers must run.
 */
type Inside = (after: Barrier) => pulumi.ComponentResourceOptions;

/** What a step takes, beside the shoot's name and settings and the sequence that it joins. */
export type Needs<Key extends keyof Foundation | "inside"> = Pick<
  Foundation & { readonly inside: Inside },
  "name" | "spec" | "sequence" | Key
>;

/** The guards, and then the keys, the namespace and the endpoint. */
export function addFoundation(
  parent: pulumi.Resource,
  shoot: ValidatedShoot & Pick<GuardedShoot, "name" | "intent" | "observed">,
): Foundation {
  const { name, spec, intent, seed, credentials, stack } = shoot;
  const { deletionProtection } = spec;
  const { namespace } = intent;
  const providers = [seed.provider];
  const checked = stack?.checked ?? preflight(seed, { seed: seed.spec, shoots: [{ name, spec, namespace }] }, parent);
  const pullSecrets = readPullSecrets(seed.cluster, seed.spec, checked);
  const [namespaceUID, setNamespaceUID] = pulumi.deferredOutput<string>();
  const hasSecrets = pulumi.unsecret(pulumi.output(pullSecrets).apply(() => []));
  const revised = guardRevision(parent, shoot, allOf(seed, checked, hasSecrets));
  const { passed: guarded, probe, wasRecovered } = guardShoot(parent, shoot, namespaceUID, allOf(revised));
  // As the state holds it, so that a run that leaves the guard out cannot put the seed ahead.
  const revision = revised.input.apply((stored?: { revision: string }) => stored?.revision ?? "");
  const pki = new Pki(
    name,
    { rotation: spec.rotation, validity: spec.certificates.validity, deletionProtection },
    { parent, dependsOn: guarded },
  );
  const renewed = guardTokens(parent, shoot, pki.serviceAccountKey.publicKeys, guarded);
  const announced = announce(parent, shoot, allOf(guarded, guardKeysAndData(shoot, pki), renewed));
  const dependsOn = allOf(announced, stack?.cleared(announced));
  const home = new ShootNamespace(
    name,
    {
      namespace,
      deletionProtection,
      pullSecrets,
      revision,
      labels: { ...spec.labels, ...namespaceLabelsFor(spec.endpoint.annotations) },
      annotations: spec.annotations,
    },
    { parent, providers, dependsOn },
  );
  setNamespaceUID(home.resource.id.apply(() => home.resource.metadata.uid));
  // Going with the namespace, the whole control plane outlives everything that still needs it during a destroy.
  const onSeed = (after: Barrier = home.ready) => ({
    parent,
    providers,
    dependsOn: allOf(home.ready, after),
    deletedWith: home.resource,
  });
  const { endpoint, routes } = addEndpoint(shoot, namespace, onSeed());
  const login = { user: "seedbed:admin", groups: [OWNER_GROUP], server: endpoint.url };
  const kubeconfig = pki.kubeconfig("admin", login);
  // A preview must get in while the API trusts only the old CA, or it would skip all objects inside, and their policies.
  const own =
    spec.rotation.authorities.phase === "prepare"
      ? pki.kubeconfig("admin-before-rollout", { ...login, beforeRollout: true })
      : kubeconfig;
  return {
    name,
    spec,
    intent,
    wasRecovered,
    parent,
    seed,
    guarded,
    pki,
    endpoint,
    kubeconfig,
    onSeed,
    hosting: hostingOf(spec, seed.spec, namespace),
    podSettings: podSettingsOf(spec, seed.spec),
    stateRevision: pulumi.interpolate`${revised.id} ${revision}`,
    namespace: home.resource,
    credentials: Object.fromEntries(
      Object.entries(credentials)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [key, pulumi.secret(value)]),
    ),
    admin: { kubeconfig: own, cluster: clusterAt(pulumi.output({ kubeconfig: own })) },
    sequence: new Sequence(allOf(home.ready, endpoint, routes, probe), intent.hibernated),
  };
}

/** The provider for objects inside the shoot. It is only ever given this shoot's kubeconfig, so none can land elsewhere. */
export function addShootProvider(
  { name, spec, parent, seed, hosting, namespace, admin, wasRecovered }: Foundation,
  after: pulumi.Resource[],
): { provider: ClusterProvider; inside: Inside } {
  const { kubeconfig } = admin;
  const answersLater = seed.cluster.read(async (api) => {
    if (!pulumi.runtime.isDryRun() || spec.hibernated) return false;
    const host = spec.endpoint.host ?? routedHosts(spec.endpoint, hosting.namespace, seed.spec.router)[0] ?? "";
    if (spec.endpoint.shared && !(await api.get("Service", { namespace: seed.spec.namespace, name: routeName(host) })))
      return true;
    return (await api.get("Deployment", { namespace: hosting.namespace, name: API_SERVER }))?.spec?.replicas === 0;
  }, false);
  const settings = {
    kubeconfig,
    // Runs must work on a shoot that sleeps or has crashed. But skipping would hide what a run changes inside once it has woken or routed it.
    skipUpdateUnreachable: answersLater.apply((later) => !later),
    suppressDeprecationWarnings: true,
    // Besides sparing a sleeping shoot's runs a long wait, the change makes a waking one's provider connect afresh.
    kubeClientSettings: spec.hibernated ? { timeout: 10 } : undefined,
  };
  const provider = new ClusterProvider(
    `${name}/shoot`,
    { connection: pulumi.output({ kubeconfig }), identifier: name, settings },
    // Falling asleep, objects inside the shoot change first, while its API still runs.
    { parent, dependsOn: spec.hibernated ? [] : after },
  );
  const transformations = spec.hibernated ? [] : [adoptingReleases(admin.cluster, wasRecovered)];
  const options = { parent, providers: [provider], deletedWith: namespace, transformations };
  return { provider, inside: (dependsOn) => ({ ...options, dependsOn }) };
}

function hostingOf(spec: ShootSpec, seed: SeedSpec, namespace: string): Hosting {
  const { version, images, highAvailability, hibernated, saveMemory, placement, etcd } = spec;
  const { zones, proxy, verticalPodAutoscaler, rolloutTimeout } = seed;
  return {
    namespace,
    version,
    images,
    resources: resourcesOf(spec),
    keepsRequests: spec.size !== "small",
    highAvailability,
    hibernated,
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
