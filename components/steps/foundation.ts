import * as pulumi from "@pulumi/pulumi";
import { Endpoint } from "../control-plane/endpoint";
import { primaryFamily, rangeList } from "../kubernetes/addresses";
import type { Hosting, PodSettings } from "../kubernetes/hosting";
import { namespaceLabelsFor } from "../kubernetes/load-balancers";
import { OWNER_GROUP } from "../kubernetes/names";
import type { Facts } from "../lifecycle/facts";
import { ShootRecord } from "../lifecycle/record";
import { Pki } from "../pki/pki";
import { activeGeneration } from "../pki/rotation";
import { preflight } from "../seed/preflight";
import { allOf, type Gate } from "../runtime/gate";
import { ClusterProvider } from "../runtime/provider";
import { Sequence } from "../runtime/sequence";
import type { Seed } from "../seed/seed";
import { ShootNamespace } from "../seed/shoot-namespace";
import type { SeedSpec } from "../spec/seed";
import type { ShootSpec } from "../spec/shoot";
import type { Plan } from "./plan";

export interface FoundationArgs {
  readonly name: string;
  readonly spec: ShootSpec;
  readonly facts: Facts;
  readonly seed: Seed;
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** Take the place of the spec's, and may come from other resources. */
  readonly addresses: { readonly host?: pulumi.Input<string>; readonly address?: pulumi.Input<string> };
}

export interface Foundation extends Plan {
  readonly namespace: pulumi.CustomResource;
  readonly kubeconfig: pulumi.Output<string>;
}

/** What exists whether the shoot is awake or not: its record, its keys, its namespace and its endpoint. */
export function addFoundation(
  parent: pulumi.Resource,
  { name, spec, facts, seed, credentials, addresses }: FoundationArgs,
): Foundation {
  const { deletionProtection, workerless } = spec;
  const shoots = [{ name, spec, namespace: facts.namespace }];
  const providers = [seed.provider];
  const record = new ShootRecord(
    name,
    { facts, seed: seed.identity, connection: seed.provider.connection },
    { parent, dependsOn: allOf(seed, preflight(parent, seed.provider, { seed: seed.spec, shoots })) },
  );
  const pki = new Pki(
    name,
    { rotation: spec.rotation, validity: spec.certificates.validity, deletionProtection },
    { parent, dependsOn: [record] },
  );
  const home = new ShootNamespace(
    name,
    {
      namespace: facts.namespace,
      deletionProtection,
      seed: seed.spec,
      labels: namespaceLabelsFor(spec.endpoint.annotations),
    },
    { parent, providers, dependsOn: [record] },
  );
  // Going with the namespace, the whole control plane outlives everything that still needs it during a destroy.
  const onSeed = (after: Gate = home.ready) => ({
    parent,
    providers,
    dependsOn: allOf(home.ready, after),
    deletedWith: home.resource,
  });
  const endpoint = new Endpoint(
    name,
    {
      path: `shoots.${name}.endpoint`,
      namespace: facts.namespace,
      config: { ...spec.endpoint, ...addresses },
      family: primaryFamily(spec.networks.services),
      dualStack: rangeList(spec.networks.services).length > 1,
      workerless,
    },
    onSeed(),
  );
  const kubeconfig = pki.kubeconfig("admin", { user: "seedbed:admin", groups: [OWNER_GROUP], server: endpoint.url });
  const hosting = hostingOf(spec, seed.spec, facts.namespace);
  return {
    name,
    spec,
    hosting,
    pki,
    endpoint,
    kubeconfig,
    onSeed,
    seed: seed.spec,
    namespace: home.resource,
    namespaceUID: home.resource.metadata.uid,
    credentials: Object.fromEntries(
      Object.entries(credentials)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [key, pulumi.secret(value)]),
    ),
    podSettings: podSettingsOf(spec, seed.spec),
    admin: kubeconfig.apply((content) => ({ kubeconfig: content })),
    sequence: new Sequence(allOf(home.ready, endpoint), spec.hibernated),
  };
}

/** The provider for objects inside the shoot. It is only ever given this shoot's kubeconfig, so none can land elsewhere. */
export function addShootProvider(
  parent: pulumi.Resource,
  { name, spec, admin, kubeconfig }: Foundation,
  after: pulumi.Resource[],
): ClusterProvider {
  return new ClusterProvider(
    `${name}/shoot`,
    {
      connection: admin,
      identifier: name,
      settings: {
        kubeconfig,
        // Previews and refreshes must work on a shoot that sleeps or has crashed.
        skipUpdateUnreachable: true,
        suppressDeprecationWarnings: true,
        // Besides sparing a sleeping shoot's runs a long wait, the change makes a waking one's provider connect afresh.
        kubeClientSettings: spec.hibernated ? { timeout: 10 } : undefined,
      },
      // Falling asleep, objects inside the shoot change first, while its API still runs.
    },
    { parent, dependsOn: spec.hibernated ? [] : after },
  );
}

function hostingOf(spec: ShootSpec, seed: SeedSpec, namespace: string): Hosting {
  const { version, images, resources, highAvailability, hibernated, saveMemory, placement } = spec;
  const { zones, proxy, verticalPodAutoscaler, rolloutTimeout } = seed;
  return {
    namespace,
    version,
    images,
    resources,
    highAvailability,
    hibernated,
    saveMemory,
    placement,
    rolloutTimeout,
    zones,
    proxy,
    verticalPodAutoscaler,
    registry: seed.imageRegistry,
    pullSecrets: seed.imagePullSecrets,
  };
}

function podSettingsOf(
  { version, images, resources, imagePullSecrets, rotation }: ShootSpec,
  seed: SeedSpec,
): PodSettings {
  // Pods read the authorities once, at their start, and keep a token for up to an hour.
  const trust = `authorities ${rotation.authorities.generation}, service-account key ${activeGeneration(rotation.serviceAccountKey)}`;
  return {
    version,
    images,
    resources,
    registry: seed.imageRegistry,
    pullSecrets: imagePullSecrets,
    podAnnotations: { "seedbed.io/trust": trust },
  };
}
