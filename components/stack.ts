import * as pulumi from "@pulumi/pulumi";
import { judgeStack } from "./config";
import { preflight } from "./guards/preflight";
import { demandOf } from "./guards/preflight/check";
import { mustBeAwake } from "./guards/sleep";
import { allOf, type Gate, withoutDependency } from "./runtime/gate";
import { Judged } from "./runtime/judged";
import { isOffline } from "./runtime/mode";
import { ONCE_MORE } from "./runtime/pass";
import { holderName } from "./seed/priority-classes";
import { Seed } from "./seed/seed";
import { SeedSystem } from "./seed/system";
import { Shoot } from "./shoot";
import { asDue, warnOf } from "./shoot-args";
import type { Parsed, StackConfig, StackSpec } from "./spec/parse";
import { schedulesInForce } from "./spec/schedules";
import { secrecyProblems } from "./spec/secrecy";
import { namespaceOf } from "./spec/stack-rules";
import { mapValues } from "./spec/values";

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
  return declare(judge(config));
}

/** Like `buildStack`, but asks the seed first whether a shoot that is due to sleep is new, or has a change that needs it awake. */
export async function runStack(config: StackConfig): Promise<StackOutputs> {
  const parsed = judge(config);
  const awake: string[] = [];
  for (const [name, shoot] of Object.entries(parsed.spec.shoots)) {
    if (schedulesInForce(shoot).length === 0 || !asDue(shoot).spec.hibernated) continue;
    if (!(await mustBeAwake(parsed.spec.seed, shoot, namespaceOf(name, shoot, pulumi.getStack())))) continue;
    awake.push(name);
    await pulumi.log.info(`shoots.${name}: is due to sleep, but this run needs it awake; then ${ONCE_MORE}`);
  }
  return declare(parsed, awake);
}

function judge(config: StackConfig): Parsed<StackSpec> {
  const where = { project: pulumi.getRootDirectory(), stackFile: process.env.SEEDBED_STACK_FILE };
  return judgeStack(config, pulumi.getStack(), isOffline() ? {} : where);
}

function declare({ spec: written, warnings }: Parsed<StackSpec>, awake: readonly string[] = []): StackOutputs {
  const due = mapValues(written.shoots, (shoot, name) => asDue(shoot, awake.includes(name)));
  const spec = { ...written, shoots: mapValues(due, (shoot) => shoot.spec) };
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
  for (const [name, settings] of Object.entries(due)) {
    const shoot = new Shoot(name, new Judged({ ...settings, seed, credentials: spec.credentials[name] ?? {}, stack }));
    const { endpoint, namespace, certificateExpiry } = shoot;
    outputs.shoots[name] = { endpoint, namespace, version: settings.spec.version, certificateExpiry };
    outputs.kubeconfigs[name] = shoot.kubeconfig;
  }
  return outputs;
}
