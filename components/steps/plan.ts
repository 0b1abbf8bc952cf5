import type * as pulumi from "@pulumi/pulumi";
import type { Endpoint } from "../control-plane/endpoint";
import type { Hosting, PodSettings } from "../kubernetes/hosting";
import type { Pki } from "../pki/pki";
import type { Connection } from "../runtime/api";
import type { Gate } from "../runtime/gate";
import type { Sequence } from "../runtime/sequence";
import type { SeedSpec } from "../spec/seed";
import type { ShootSpec } from "../spec/shoot";

/** What the steps of one shoot are built from. */
export interface Plan {
  readonly name: string;
  readonly spec: ShootSpec;
  readonly seed: SeedSpec;
  /** Secret. */
  readonly credentials: Readonly<Record<string, pulumi.Output<string>>>;
  /** For pods on the seed. */
  readonly hosting: Hosting;
  /** For pods inside the shoot. */
  readonly podSettings: PodSettings;
  /** Of the shoot's namespace on the seed. */
  readonly namespaceUID: pulumi.Output<string>;
  readonly pki: Pki;
  readonly endpoint: Endpoint;
  /** How this program reaches the shoot's API, as an administrator. */
  readonly admin: pulumi.Output<Connection>;
  readonly sequence: Sequence;
  /** Options for a component in the shoot's namespace on the seed. */
  onSeed(after?: Gate): pulumi.ComponentResourceOptions;
}

/** A plan whose API has been started. */
export interface RunningPlan extends Plan {
  /**
   * Options for a component inside the shoot. Its objects vanish with the shoot without being deleted one by one;
   * override `deletedWith` with undefined for those whose finalizers must run.
   */
  inside(after: Gate): pulumi.ComponentResourceOptions;
}
