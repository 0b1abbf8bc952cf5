import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { sortedEntries } from "../kubernetes/flags";
import type { Pki } from "../pki/pki";
import { withFilesRead } from "../records/settings";
import { allOf, type Barrier, valueOf } from "../runtime/barrier";
import { Component, digestOf, sha256 } from "../runtime/component";
import { failure } from "../runtime/mode";
import { BACKUP_CREDENTIALS } from "../spec/backup";
import { checksumOfFiles } from "../spec/chart-files";
import { guardsCredential } from "../spec/credential-guard";
import { credentialsOfAddons } from "../spec/optional-addons-own";
import { referencesIn } from "../spec/references";
import type { ShootSpec } from "../spec/shoot";

const NAME = "seedbed-receipt";

/** Settings that may have to change while the API is down, and that no object inside the shoot follows from. */
const SEED_ONLY: readonly string[] = [
  ...(["deletionProtection", "teardown", "hibernated", "endpoint", "etcd", "placement", "saveMemory"] as const),
  ...(["labels", "annotations", "replicas", "podSecurity", "autoscaler", "hibernation", "maintenance"] as const),
  ...(["upgrade", "emulatedVersion"] as const),
  ...(["size", "highAvailability", "kubeAPIServer", "kubeControllerManager", "kubeScheduler"] as const),
] satisfies (keyof ShootSpec)[];

export interface DeliveryArgs {
  readonly spec: ShootSpec;
  readonly hibernated?: boolean;
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  readonly pki: Pki;
  /** What else the objects inside the shoot follow from. */
  readonly surroundings: Readonly<Record<string, unknown>>;
}

/**
 * Proves that a run's changes reach the shoot. A provider that found the API down, as a refresh may before the run fixes
 * it, skips every later update with only a warning, and the run would pass for finished.
 */
export class Delivery extends Component {
  readonly ready: Barrier;

  constructor(name: string, args: DeliveryArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Receipt", name, "kube-system", opts);
    const checksum = checksumOf(args);
    const receipt = this.add(k8s.core.v1.ConfigMap, {
      metadata: { name: NAME, namespace: this.namespace },
      data: { checksum },
    });
    this.ready = args.hibernated
      ? allOf(receipt)
      : this.cluster.barrier([receipt], async (api) => {
          const live = await api.get("ConfigMap", { namespace: this.namespace, name: NAME });
          if (live?.data?.checksum === (await valueOf(checksum))) return;
          throw failure(
            `shoots.${name}: its control plane works, but the objects inside it are not the ones that the state records, as after a restore ` +
              "or a run that began while its API was down; run `pulumi up --refresh`",
            this,
          );
        });
  }
}

/** A setting or a credential counts unless it is known not to, so that a new one cannot be forgotten. */
function checksumOf({ spec, credentials, pki, surroundings }: DeliveryArgs): pulumi.Output<string> {
  const { addons, kubeAPIServer } = spec;
  const forAddons = credentialsOfAddons(addons);
  const forSeed: readonly string[] = [...BACKUP_CREDENTIALS, ...referencesIn(kubeAPIServer)];
  const parts = pulumi.output([
    // Any viewer of the shoot can read the checksum, and could try passwords against it without a secret in it.
    pki.serviceAccountKey.privateKey,
    digestOf([
      Object.fromEntries(Object.entries(withFilesRead(spec)).filter(([key]) => !SEED_ONLY.includes(key))),
      kubeAPIServer.verifyKubelets,
      guardsCredential(spec),

      addons.charts.map(({ path }) => path && checksumOfFiles(path)),
    ]),
    sortedEntries(credentials).filter(([key]) => forAddons.includes(key) || !forSeed.includes(key)),
    surroundings,
  ]);
  return pulumi.unsecret(parts.apply(sha256));
}
