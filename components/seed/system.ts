import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { imageFor } from "../kubernetes/images";
import { PRIORITY_CLASSES } from "../kubernetes/names";
import { hardenedPod, unlessEmpty } from "../kubernetes/pod";
import { KubeApi } from "../runtime/api";
import { Component, NO_WAIT } from "../runtime/component";
import { allOf, type Gate } from "../runtime/gate";
import { isOffline } from "../runtime/mode";
import { parseBlock } from "../spec/parse";
import { reserveReplicas, type SeedConfig, seedSchema, type SeedSpec } from "../spec/seed";
import { preflight } from "./preflight";
import { CLASSES_PATH, holderName, holdSeedSystem, otherHolders, ownersOf } from "./priority-classes";

/** The `seed` block of the stack config. */
export type SeedSystemArgs = SeedConfig;

/** What a seed needs once, however many shoots it hosts: priority classes, and spare room for new control planes. */
export class SeedSystem extends Component {
  /** Opens when control planes can name their priority classes. */
  readonly ready: Gate;

  constructor(name: string, args: SeedSystemArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    const spec = parseBlock("seed", seedSchema, args);
    super("SeedSystem", name, spec.namespace, opts);

    const dependsOn = preflight(this, this.cluster, { seed: spec, system: true, shoots: [] });
    const holder = this.add(k8s.rbac.v1.ClusterRole, { metadata: { name: holderName() } }, { dependsOn });
    const anchor = holdSeedSystem(this, holder);
    const classes = Object.entries(PRIORITY_CLASSES).map(([className, value]) =>
      this.add(
        k8s.scheduling.v1.PriorityClass,
        {
          metadata: { name: className, ownerReferences: ownersOf(this, `${CLASSES_PATH}/${className}`, anchor, value) },
          description: descriptionOf(value),
          value,
        },
        { retainOnDelete: true, dependsOn },
      ),
    );
    this.ready = allOf(...classes);
    if (!spec.system.reserveExcessCapacity.enabled) return;

    const ownerReferences = ownersOf(this, `/api/v1/namespaces/${this.namespace}`, anchor);
    const namespace = this.add(
      k8s.core.v1.Namespace,
      { metadata: { name: this.namespace, ownerReferences } },
      { retainOnDelete: true, dependsOn },
    );
    this.reserveExcessCapacity(spec, allOf(this.ready, namespace));
    if (!isOffline())
      this.connection?.apply(async (connection) =>
        this.warnOfSharing(await otherHolders(await KubeApi.connect(connection))),
      );
  }

  /** Priority classes can be shared, but there is one reserve. */
  private async warnOfSharing(stacks: readonly string[]): Promise<void> {
    if (stacks.length === 0) return;
    await pulumi.log.warn(
      `seed.system.enabled: stack ${stacks.join(", ")} also owns this seed's system objects; each run overwrites the other's capacity reserve, ` +
        "and a destroy removes it for both. Set seed.system.enabled: false in all stacks but one",
      this,
    );
  }

  private reserveExcessCapacity(spec: SeedSpec, dependsOn: Gate): void {
    const { system, imageRegistry, imagePullSecrets } = spec;
    const { configs, image } = system.reserveExcessCapacity;
    const settings = { version: "", registry: imageRegistry, images: { pause: image }, pullSecrets: imagePullSecrets };
    configs.forEach(({ resources, nodeSelector, tolerations }, index) => {
      const labels = { app: "kubernetes", role: "reserve-excess-capacity" };
      const selector = { ...labels, "seedbed.io/reserve": String(index) };
      this.add(
        k8s.apps.v1.Deployment,
        {
          // Placeholders are meant to be preempted and to stay pending.
          metadata: {
            name: `reserve-excess-capacity-${index}`,
            namespace: this.namespace,
            labels,
            annotations: NO_WAIT,
          },
          spec: {
            replicas: reserveReplicas(spec),
            revisionHistoryLimit: 2,
            selector: { matchLabels: selector },
            template: hardenedPod(settings, {
              labels: selector,
              containers: [
                {
                  name: "pause-container",
                  image: imageFor("pause", settings),
                  resources: { requests: resources, limits: resources },
                },
              ],
              spec: {
                priorityClassName: "gardener-reserve-excess-capacity",
                terminationGracePeriodSeconds: 5,
                nodeSelector,
                tolerations: unlessEmpty(tolerations),
              },
            }),
          },
        },
        { dependsOn },
      );
    });
  }
}

function descriptionOf(value: number): string {
  if (value < 0) return "Placeholder pods that keep room free on the seed";
  return value > PRIORITY_CLASSES["gardener-system-500"]
    ? "Components of the seed itself"
    : "Components of a shoot's control plane";
}
