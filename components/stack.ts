import * as pulumi from "@pulumi/pulumi";
import { validateRun, validateStack } from "./config";
import { hasOnlyName } from "./guards/name-only";
import { preflight } from "./guards/preflight";
import { demandOf } from "./guards/preflight/check";
import { mustBeAwake } from "./guards/sleep";
import { recordedSettings } from "./recorded";
import { KubeApi } from "./runtime/api";
import { allOf, type Barrier, withoutDependency } from "./runtime/barrier";
import { Validated } from "./runtime/validated";
import { isOffline } from "./runtime/mode";
import { currentPass, ONCE_MORE } from "./runtime/pass";
import { revealedOutputs } from "./runtime/state";
import { holderName } from "./seed/priority-classes";
import type { DNSRecord } from "./seed/router";
import { Seed } from "./seed/seed";
import { SeedSystem } from "./seed/system";
import { Shoot } from "./shoot";
import { asDue, warnOf } from "./shoot-args";
import type { Parsed, StackConfig, StackSpec } from "./spec/parse";
import { schedulesInForce } from "./spec/schedules";
import type { SeedSpec } from "./spec/seed";
import { mayLackAddress, usesNodeProxy } from "./spec/shared-endpoint";
import { namespaceOf } from "./spec/stack-rules";
import { mapValues } from "./spec/values";
import { StackSummary } from "./summary";

/** A stack's outputs. The maps are by shoot name. */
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
  /** In the stack that deploys the router. */
  readonly router?: { readonly dnsRecords: pulumi.Output<DNSRecord[]> };
}

/** Validates a stack's whole config, then makes its seed system and its shoots. No part is written if a guard refuses another. */
export function buildStack(config: StackConfig): StackOutputs {
  return renewal() ?? declare(validate(config));
}

/**
 * Like `buildStack`, but asks the seed first what decides which resources there are: whether a load balancer has only a
 * name, and whether a shoot that is due to sleep is new, or has a change that needs it awake.
 */
export async function runStack(config: StackConfig): Promise<StackOutputs> {
  const renewed = renewal();
  if (renewed) return renewed;
  const { spec, warnings } = validate(config);
  const [shoots, awake] = [{ ...spec.shoots }, [] as string[]];
  for (const [name, shoot] of Object.entries(spec.shoots)) {
    const namespace = namespaceOf(name, shoot, pulumi.getStack());
    const isOpen = mayLackAddress(shoot) && !usesNodeProxy(shoot) && shoot.endpoint.nodeProxy === undefined;
    if (isOpen && (await ask(spec.seed, (api) => hasOnlyName(api, namespace))))
      shoots[name] = { ...shoot, endpoint: { ...shoot.endpoint, nodeProxy: true } };
    if (schedulesInForce(shoot).length === 0 || !asDue(shoot).spec.hibernated) continue;
    if (!(await ask(spec.seed, (api) => mustBeAwake(api, shoot, namespace)))) continue;
    awake.push(name);
    await pulumi.log.info(`shoots.${name}: is due to sleep, but this run needs it awake; then ${ONCE_MORE}`);
  }
  return declare({ spec: { ...spec, shoots }, warnings }, awake);
}

/**
 * Declares one shoot as its last run did, if `seedbed reconcile` asks for its renewal. The config is not even read, and
 * other shoots are left out, so that neither can fail the run. The pass lets it change only what holds a certificate.
 */
function renewal(): StackOutputs | undefined {
  const { renews: name } = currentPass();
  if (!name) return undefined;
  const { seed: seedSpec, ...settings } = recordedSettings(name);
  const seed = new Seed("seed", new Validated(seedSpec));
  // It has passed the preflight when it was deployed.
  const stack = { checked: allOf(), cleared: () => allOf() };
  const shoot = new Shoot(name, new Validated({ ...settings, seed, stack }));
  const before = revealedOutputs() as Partial<StackOutputs>;
  return {
    ...before,
    shoots: { ...before.shoots, [name]: outputsOf(shoot, settings.spec) },
    kubeconfigs: { ...mapValues(before.kubeconfigs ?? {}, (text) => pulumi.secret(text)), [name]: shoot.kubeconfig },
  };
}

function outputsOf({ endpoint, namespace, certificateExpiry }: Shoot, { version }: { version: string }) {
  return { endpoint, namespace, version, certificateExpiry };
}

/** No, if the seed does not answer: its own guard says what is wrong with the way to it. */
async function ask({ kubeconfig, context }: SeedSpec, question: (api: KubeApi) => Promise<boolean>): Promise<boolean> {
  if (isOffline() || (!kubeconfig && !context)) return false;
  return KubeApi.connect({ kubeconfig, context })
    .then(question)
    .catch(() => false);
}

function validate(config: StackConfig): Parsed<StackSpec> {
  if (isOffline()) return validateStack(config, pulumi.getStack());
  return validateRun(config, pulumi.getStack(), { all: pulumi.runtime.allConfig(), root: pulumi.getRootDirectory() });
}

function declare({ spec: written, warnings }: Parsed<StackSpec>, awake: readonly string[] = []): StackOutputs {
  const due = mapValues(written.shoots, (shoot, name) => asDue(shoot, awake.includes(name)));
  const spec = { ...written, shoots: mapValues(due, (shoot) => shoot.spec) };
  const seed = new Seed("seed", new Validated(spec.seed));
  warnOf(warnings, seed);

  const checked = preflight(seed, { ...demandOf(spec, pulumi.getStack()), holder: holderName() });
  const guards = [checked];
  // Evaluated once the shoots below have added theirs.
  const passed = pulumi.output(Promise.resolve().then(() => withoutDependency(allOf(...guards))));
  const summary = new StackSummary(seed.cluster);
  const { transformations } = summary;
  const system = spec.seed.system.enabled
    ? new SeedSystem("seed", new Validated({ spec: spec.seed, cleared: passed }), {
        providers: [seed.provider],
        transformations,
      })
    : undefined;
  const stack = { checked, cleared: (own: Barrier) => (guards.push(own), allOf(passed, system, system?.ready)) };
  const { dnsRecords } = system ?? {};
  const outputs: StackOutputs = { shoots: {}, kubeconfigs: {}, ...(dnsRecords && { router: { dnsRecords } }) };
  for (const [name, settings] of Object.entries(due)) {
    const shoot = new Shoot(
      name,
      new Validated({ ...settings, seed, credentials: spec.credentials[name] ?? {}, stack }),
    );
    outputs.shoots[name] = outputsOf(shoot, settings.spec);
    outputs.kubeconfigs[name] = shoot.kubeconfig;
  }
  void summary.print();
  return outputs;
}
