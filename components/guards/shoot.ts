import type * as pulumi from "@pulumi/pulumi";
import type { Cluster } from "../runtime/cluster";
import type { SeedSpec } from "../spec/seed";
import type { ShootSpec } from "../spec/shoot";
import type { Intent } from "./intent";
import { observe, type Observed } from "./observe";

export interface GuardedShoot {
  readonly name: string;
  readonly spec: ShootSpec;
  readonly intent: Intent;
  /** Only to see which are set. */
  readonly credentials?: Readonly<Record<string, unknown>>;
  readonly addresses?: { readonly host?: pulumi.Input<string>; readonly address?: pulumi.Input<string> };
  readonly seed: { readonly cluster: Cluster; readonly identity: pulumi.Output<string>; readonly spec: SeedSpec };
  /** The shoot as the run found it. Undefined offline, and in a preview that does not know the way to the seed yet. */
  observed(): Promise<Observed | undefined>;
}

/** Reads when it is first asked, which is after the seed's identity has been checked. */
export function observer(seed: Cluster, namespace: string): GuardedShoot["observed"] {
  let observed: Promise<Observed> | undefined;
  return async () => {
    const api = await seed.api();
    return api && (observed ??= observe(api, namespace));
  };
}
