import * as pulumi from "@pulumi/pulumi";
import { isOffline } from "./runtime/mode";
import { preflightStack } from "./seed/preflight";
import { demandOf } from "./seed/preflight/check";
import { Seed } from "./seed/seed";
import { SeedSystem } from "./seed/system";
import { Shoot } from "./shoot";
import { warnOnce } from "./shoot-args";
import { parseStack, type StackConfig } from "./spec/parse";
import { formatProblem } from "./spec/problems";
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

/** Judges a stack's whole config, then makes its seed system and its shoots. */
export function buildStack(config: StackConfig): StackOutputs {
  const { spec, warnings } = parseStack(config, pulumi.getStack());
  const secretKeys = JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS ?? "[]") as string[];
  const exposed = isOffline() ? [] : secrecyProblems(Object.keys(pulumi.runtime.allConfig()), secretKeys);
  [...warnings, ...exposed].forEach((problem) => warnOnce(formatProblem({ ...problem, warning: false })));

  const seed = new Seed("seed", spec.seed);
  preflightStack(seed.provider, demandOf(spec, pulumi.getStack()));
  const system = spec.seed.system.enabled
    ? new SeedSystem("seed", spec.seed, { providers: [seed.provider] })
    : undefined;
  const outputs: StackOutputs = { shoots: {}, kubeconfigs: {} };
  for (const [name, shootSpec] of Object.entries(spec.shoots)) {
    const shoot = new Shoot(name, { ...shootSpec, seed, credentials: spec.credentials[name] }, { dependsOn: system });
    const { endpoint, namespace, certificateExpiry } = shoot;
    outputs.shoots[name] = { endpoint, namespace, version: shootSpec.version, certificateExpiry };
    outputs.kubeconfigs[name] = shoot.kubeconfig;
  }
  return outputs;
}
