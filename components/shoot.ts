import * as pulumi from "@pulumi/pulumi";
import { warnOfExpiry } from "./lifecycle/expiry";
import { factsOf } from "./lifecycle/facts";
import { Progress } from "./lifecycle/record";
import { allOf } from "./runtime/gate";
import type { ClusterProvider } from "./runtime/provider";
import { judgeShootArgs, type ShootArgs } from "./shoot-args";
import { namespaceOf } from "./spec/stack-rules";
import { addCloud } from "./steps/cloud";
import { addAccess, addAPIServer, addControllers } from "./steps/control-plane";
import { addCoreAddons } from "./steps/core-addons";
import { addEtcd } from "./steps/etcd";
import { addFoundation, addShootProvider } from "./steps/foundation";
import { addIsolation } from "./steps/isolation";
import { addMachines, guardOwnMachines } from "./steps/machines";
import { addMonitoring } from "./steps/monitoring";
import { addOptionalAddons } from "./steps/optional-addons";
import type { RunningPlan } from "./steps/plan";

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
  /** When the authorities and each certificate expire, in ISO 8601. */
  readonly certificateExpiry: pulumi.Output<Record<string, string>>;

  constructor(name: string, args: ShootArgs, opts?: pulumi.ComponentResourceOptions) {
    const { spec, addresses } = judgeShootArgs(name, args);
    super("seedbed:index:Shoot", name, {}, opts);
    this.namespace = namespaceOf(name, spec, pulumi.getStack());
    const facts = factsOf(spec, this.namespace);

    const plan = addFoundation(this, {
      name,
      spec,
      facts,
      seed: args.seed,
      addresses,
      credentials: args.credentials ?? {},
    });
    guardOwnMachines(plan);
    addIsolation(plan);
    addAPIServer(plan, addEtcd(plan));
    // The provider takes seconds to load the API's schema, which it does while the controllers' pods start.
    this.provider = addShootProvider(this, plan, addControllers(plan));

    const running: RunningPlan = {
      ...plan,
      inside: (dependsOn) => ({ parent: this, providers: [this.provider], dependsOn, deletedWith: plan.namespace }),
    };
    addAccess(running);
    addCoreAddons(running);
    addCloud(running);
    addMachines(running);
    addOptionalAddons(running);
    addMonitoring(running);
    const progress = new Progress(name, facts, {
      ...plan.onSeed(allOf(plan.sequence.close(), plan.pki)),
      protect: spec.deletionProtection,
    });

    this.kubeconfig = plan.kubeconfig;
    this.endpoint = plan.endpoint.url;
    this.inside = { provider: this.provider, deletedWith: plan.namespace, dependsOn: [progress] };
    this.certificateExpiry = plan.pki.expiries();
    this.certificateExpiry.apply((expiry) => warnOfExpiry(name, expiry, this));
  }
}
