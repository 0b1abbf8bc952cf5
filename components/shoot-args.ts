import * as pulumi from "@pulumi/pulumi";
import { isOffline } from "./runtime/mode";
import { Seed } from "./seed/seed";
import { endpointSchema } from "./spec/endpoint";
import { parseBlock, parseShoot } from "./spec/parse";
import { formatProblem, SpecError, withoutGuesses } from "./spec/problems";
import type { ShootConfig, ShootSpec } from "./spec/shoot";
import { Claims } from "./spec/stack-rules";
import { isMap, isPending } from "./spec/values";

interface Addresses {
  readonly host?: pulumi.Input<string>;
  readonly address?: pulumi.Input<string>;
}

/** A shoot's block of the stack config, with its seed and its credentials. */
export interface ShootArgs extends Omit<ShootConfig, "endpoint"> {
  readonly seed: Seed;
  /** `host` and `address` may come from other resources. */
  readonly endpoint?: Omit<NonNullable<ShootConfig["endpoint"]>, keyof Addresses> & Addresses;
  /** For the cloud and for backups. The values may come from other resources. */
  readonly credentials?: Readonly<Record<string, pulumi.Input<string>>>;
}

const claimsBySeed = new WeakMap<Seed, Claims>();

/** Judges all plain values at once, before any resource exists. An address that is still to come is judged when it does. */
export function judgeShootArgs(
  name: string,
  { seed, credentials = {}, ...config }: ShootArgs,
): { spec: ShootSpec; addresses: Addresses } {
  if (!(seed instanceof Seed))
    throw new SpecError([{ path: `shoots.${name}.seed`, message: "is missing; pass new Seed(name, { kubeconfig })" }]);
  const endpoint = isMap(config.endpoint) ? { ...config.endpoint } : config.endpoint;
  const addresses: Record<string, pulumi.Output<string | undefined>> = {};
  for (const key of ["host", "address"] as const) {
    const value = endpoint?.[key];
    if (!isPending(value)) continue;
    addresses[key] = pulumi
      .output(value)
      .apply((known) => parseBlock(`shoots.${name}.endpoint.${key}`, endpointSchema.shape[key], known));
    delete endpoint?.[key];
  }
  const claims = claimsBySeed.get(seed) ?? new Claims();
  claimsBySeed.set(seed, claims);
  const { spec, warnings } = parseShoot(
    name,
    { ...config, endpoint },
    { stack: pulumi.getStack(), seed: seed.spec, credentials, claims },
  );
  // The rules saw the endpoint without the addresses that are still to come.
  const pending = Object.keys(addresses).map((key) => `shoots.${name}.endpoint.${key}`);
  withoutGuesses(warnings, pending).forEach((problem) => warnOnce(formatProblem({ ...problem, warning: false })));
  return { spec, addresses };
}

const warned = new Set<string>();

/** A stack's config is judged as a whole and then shoot by shoot, which finds the same things. */
export function warnOnce(message: string): void {
  if (!warned.has(message) && !isOffline()) void pulumi.log.warn(message);
  warned.add(message);
}
