import * as pulumi from "@pulumi/pulumi";
import { intentOf } from "./guards/intent";
import { observer } from "./guards/shoot";
import type { ValidatedShoot } from "./validated-shoot";
import { DestroyLock } from "./lifecycle/destroy-lock";
import { warnOfExpiry } from "./lifecycle/expiry";
import { Progress } from "./lifecycle/progress";
import { sealSleep } from "./machines/teardown/sleep-seal";
import { recordSettings } from "./recorded";
import { allOf, valueOf } from "./runtime/barrier";
import { Validated } from "./runtime/validated";
import type { ClusterProvider } from "./runtime/provider";
import { mustBeDeclared } from "./runtime/undeclared";
import { validateShootArgs, type ShootArgs } from "./shoot-args";
import { namespaceOf } from "./spec/stack-rules";
import { addFirstSnapshotAndLog, addSnapshotOfChanges } from "./steps/backups";
import { addCloud } from "./steps/cloud";
import { addAccess, addAPIServer, addControllers } from "./steps/control-plane";
import { addCoreAddons } from "./steps/core-addons";
import { addEditors } from "./steps/editors";
import { addEtcd } from "./steps/etcd";
import { addFoundation, addShootProvider } from "./steps/foundation";
import { addIsolation } from "./steps/isolation";
import { addCloudRemoval, addMachines } from "./steps/machines";
import { addMonitoring } from "./steps/monitoring";
import { addOptionalAddons } from "./steps/optional-addons";
import { Summary } from "./summary";
import { seal } from "./summary/seal";

/** A Kubernetes cluster whose control plane runs as pods on a seed. */
export class Shoot extends pulumi.ComponentResource {
  /** An administrator's kubeconfig. Secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  /** Deploys into the shoot, once its API answers. */
  readonly provider: ClusterProvider;
  /** The control plane's namespace on the seed. */
  readonly namespace: string;
  /** Options for a resource of your own inside the shoot that need not be deleted before the shoot is, even asleep. */
  readonly inside: pulumi.CustomResourceOptions;
  /** When the CAs and each certificate expire, in ISO 8601. */
  readonly certificateExpiry: pulumi.Output<Record<string, string>>;
  /** Resolves once the run's summary and warnings are logged. */
  readonly reported: Promise<unknown>;

  constructor(name: string, args: ShootArgs | Validated<ValidatedShoot>, opts?: pulumi.ComponentResourceOptions) {
    const validated = args instanceof Validated ? args.value : validateShootArgs(name, args);
    const summary = new Summary(name, validated.seed.cluster);
    const transformations = [mustBeDeclared, ...summary.transformations];
    super("seedbed:index:Shoot", name, {}, pulumi.mergeOptions(opts, { transformations }));
    this.namespace = namespaceOf(name, validated.spec, pulumi.getStack());
    const intent = intentOf(validated.spec, this.namespace, validated.schedules);
    const shoot = { ...validated, name, intent, observed: observer(validated.seed.cluster, this.namespace) };

    const foundation = addFoundation(this, shoot);
    const settings = recordSettings(this, shoot, foundation.namespace);
    addIsolation(foundation);
    const etcd = addEtcd(foundation);
    addCloudRemoval(foundation);
    addAPIServer(foundation, etcd.url);
    addSnapshotOfChanges(foundation);
    // The provider takes seconds to load the API's schema, which it does while the controllers' pods start.
    const { provider, inside } = addShootProvider(foundation, addControllers(foundation));
    for (const step of [addAccess, addCoreAddons, addCloud, addMachines, addOptionalAddons, addEditors])
      step({ ...foundation, inside });
    addFirstSnapshotAndLog(foundation, etcd.files);
    addMonitoring({ ...foundation, inside });

    const { sequence, pki, endpoint, seed, hosting, stateRevision, onSeed } = foundation;
    const progress = new Progress(name, intent, onSeed(allOf(sequence.close(), pki, settings)));
    const locked = seed.cluster.isLive
      ? new DestroyLock(name, { ...hosting, stateRevision }, onSeed(allOf(progress)))
      : progress;
    const whole = sealSleep(this, name, shoot.spec, locked);
    const printed = summary.print(shoot, seal(this, shoot, endpoint.url, pki.expiries(), whole));

    this.provider = provider;
    this.kubeconfig = foundation.kubeconfig;
    this.endpoint = endpoint.url;
    this.inside = { provider, deletedWith: foundation.namespace, dependsOn: [locked] };
    this.certificateExpiry = pki.expiries();
    const warned = this.certificateExpiry.apply((expiry) => warnOfExpiry(name, expiry, this));
    this.reported = Promise.all([printed, valueOf(warned)]);
  }
}
