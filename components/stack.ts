import * as pulumi from "@pulumi/pulumi";
import { preflight } from "./guards/preflight";
import { demandOf } from "./guards/preflight/check";
import { allOf, type Gate, withoutDependency } from "./runtime/gate";
import { Judged } from "./runtime/judged";
import { holderName } from "./seed/priority-classes";
import { Seed } from "./seed/seed";
import { SeedSystem } from "./seed/system";
import { Shoot } from "./shoot";
import { warnOf } from "./shoot-args";
import { parseStack, type StackConfig } from "./spec/parse";
import { secrecyProblems } from "./spec/secrecy";

/** A stack's outputs, each by shoot name. */
export interface StackOutputs {
  readonly shoots: Record<
    string,
    {
      readonly endpoint: pulumi.Output<string>;
      readonly namespace: string;
      readonly version: string;
      readonly certificateExpiry: pulumi.Output<Record<string, string>>;
    }
  >;
  /** Secret. */
  readonly kubeconfigs: Record<string, pulumi.Output<string>>;
}

/** Judges a stack's whole config, then makes its seed system and its shoots. No part is written if a guard refuses another. */
export function buildStack(config: StackConfig): StackOutputs {
  const { spec, warnings } = parseStack(config, pulumi.getStack());
  const seed = new Seed("seed", new Judged(spec.seed));
  const secretKeys = JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS ?? "[]") as string[];
  warnOf([...warnings, ...secrecyProblems(Object.keys(pulumi.runtime.allConfig()), secretKeys)], seed);

  const checked = preflight(seed, { ...demandOf(spec, pulumi.getStack()), holder: holderName() });
  const guards = [checked];
  // Evaluated once the shoots below have added theirs.
  const passed = pulumi.output(Promise.resolve().then(() => withoutDependency(allOf(...guards))));
  const system = spec.seed.system.enabled
    ? new SeedSystem("seed", new Judged({ spec: spec.seed, cleared: passed }), { providers: [seed.provider] })
    : undefined;
  const stack = { checked, cleared: (own: Gate) => (guards.push(own), allOf(passed, system)) };
  const outputs: StackOutputs = { shoots: {}, kubeconfigs: {} };
  for (const [name, shootSpec] of Object.entries(spec.shoots)) {
    const shoot = new Shoot(
      name,
      new Judged({ spec: shootSpec, seed, credentials: spec.credentials[name] ?? {}, stack }),
    );
    const { endpoint, namespace, certificateExpiry } = shoot;
    outputs.shoots[name] = { endpoint, namespace, version: shootSpec.version, certificateExpiry };
    outputs.kubeconfigs[name] = shoot.kubeconfig;
  }
  return outputs;
}
