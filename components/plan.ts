/** Observes a shoot, and decides all that its run does. Nothing is declared before that. */

import * as pulumi from "@pulumi/pulumi";
import { keptDisks } from "./control-plane/etcd/disks";
import { describeProblem, questionsOf, refusalsOf } from "./guards";
import { cloudRecordOf } from "./guards/cloud";
import type { Facts } from "./guards/facts";
import { type HostPlan, planHosts } from "./guards/hosts";
import { hasOnlyName, nothingOn, observe } from "./guards/observe";
import { oldClusterProblems } from "./guards/old-cluster";
import { pastRunsOf } from "./guards/past-runs";
import { readPullSecrets } from "./guards/pull-secrets";
import { connectToRunningShoot } from "./guards/running-shoot";
import { nextRevision } from "./guards/stale-state";
import { stepOf } from "./guards/step";
import { sleepObjections } from "./guards/transitions";
import { wayBack } from "./guards/versions";
import { type HostRecord, hostsIn, probeHosts } from "./hosts/observe";
import type { MachineDeployment } from "./kubernetes/resources";
import { entryOf, FORMAT, type Recorded, type StateRecord } from "./records/format";
import { intentOf } from "./records/intent";
import { encodeSettings, type Settings, withFilesRead } from "./records/settings";
import { hostRecordsIn, recordedIn } from "./records/state";
import { valueOf } from "./runtime/barrier";
import { type Inside, needsAdministrator, readInside, type Topic } from "./runtime/inside";
import { failure, placeholder } from "./runtime/mode";
import { currentPass, timeOfRun } from "./runtime/pass";
import { messageOf } from "./runtime/rest";
import { storedOutputs } from "./runtime/state";
import type { StoredResource } from "./runtime/stored";
import type { Host } from "./seed/seed";
import { isRouted } from "./spec/endpoint";
import { type Mode, modeAt } from "./spec/schedules";
import { mayLackAddress, usesNodeProxy } from "./spec/shared-endpoint";
import type { ShootSpec } from "./spec/shoot";
import { asItRuns, effectiveVersion } from "./spec/upgrade";

export interface WantedShoot extends Omit<Settings, "seed"> {
  readonly name: string;
  readonly namespace: string;
  readonly seed: Host;
}

export interface Plan extends WantedShoot, Omit<Facts, "credentials"> {
  readonly mode: Mode;
  /** For the state, before the run's first write. */
  readonly record: Omit<StateRecord, "settings"> & { readonly settings: pulumi.Input<string> };
  /** Undefined if the shoot can have no machines, or does not answer. */
  readonly machineDeployments?: readonly MachineDeployment[];
  readonly hosts: HostPlan;
  /** By name. */
  readonly pullSecrets: Readonly<Record<string, pulumi.Input<string>>>;
}

interface Found extends Pick<Facts, "recorded" | "observed"> {
  readonly identity: string;
  readonly lacksAddress?: boolean;
}

/** A renewal leaves the pools out, so it can neither put a shoot to sleep nor wake it. */
function dueMode(spec: ShootSpec, recorded?: Recorded): Mode {
  return currentPass().ignoresConfig && recorded ? recorded.intent.mode : modeAt(spec, timeOfRun());
}

function decide(
  wanted: WantedShoot,
  { identity, recorded, observed, lacksAddress }: Found,
): Omit<Plan, "pullSecrets" | "hosts"> {
  const { namespace, seed, spec: written } = wanted;
  const spec = {
    ...written,
    ...(lacksAddress && { endpoint: { ...written.endpoint, nodeProxy: true } }),
    // The old cluster still has the data, and a cut-over that is given up must be destroyed without another run.
    ...(recorded?.imported && { deletionProtection: false }),
  };
  const { finished, restores } = observed.record;
  const past = recorded && pastRunsOf(recorded.intent, observed);
  const effective = effectiveVersion(spec, [finished?.version, recorded?.intent.version, finished?.upgradedFrom]);
  // A schedule gives way to work that needs a running shoot, where an explicit `hibernated: true` is refused.
  const due = intentOf(spec, namespace, dueMode(spec, recorded), effective);
  const awaited = sleepObjections(due, { tried: recorded?.intent ?? due, finished });
  const mode = due.schedules && awaited.length > 0 ? "awake" : due.mode;
  const { id } = spec.etcd.restore ?? {};
  const isDue =
    id !== recorded?.data?.restoreID && ["asked", "swapping"].includes(entryOf(restores, id ?? "")?.phase ?? "asked");
  const intent = { ...due, mode, ...wayBack(effective, past, id === undefined ? undefined : { id, isDue }) };
  const record = {
    format: FORMAT,
    intent,
    seed: identity,
    revision: nextRevision(observed.record.revision, [withFilesRead(spec), mode]),
    cloud: cloudRecordOf(wanted),
    isRecovered: recorded?.isRecovered,
    settings: seed.cluster.isLive ? encodeSettings({ ...wanted, seed: seed.spec }) : "",
  };
  const host = { identity, movedFrom: seed.spec.movedFrom };
  return {
    ...wanted,
    spec: asItRuns(spec, effective),
    mode,
    intent,
    step: stepOf(intent, past, observed),
    record,
    host,
    recorded,
    observed,
  };
}

/** Offline, and in a preview that does not know the way to the seed yet. No guard is asked. */
export function planUnseen(wanted: WantedShoot, recorded?: Recorded, untouched: readonly HostRecord[] = []): Plan {
  const { namespace, seed } = wanted;
  const record = { restores: {}, revision: recorded?.revision, finished: recorded?.intent };
  const observed = { ...nothingOn(namespace), record };
  const contentOf = (name: string) => seed.cluster.read(async () => "", placeholder(`pull secret ${name}`));
  const pullSecrets = Object.fromEntries(seed.spec.imagePullSecrets.map((name) => [name, contentOf(name)]));
  const hosts = { joins: [], batches: [], removals: [], untouched, waiting: {}, problems: [] };
  return { ...decide(wanted, { identity: recorded?.seed ?? "", recorded, observed }), pullSecrets, hosts };
}

async function planOne(wanted: WantedShoot, stored: readonly StoredResource[]): Promise<Plan & { refusals: string[] }> {
  const { name, namespace, spec, seed } = wanted;
  const [api, identity] = await Promise.all([seed.cluster.api(), valueOf(seed.identity)]);
  const records = hostRecordsIn(stored, name);
  if (!api || !identity) return { ...planUnseen(wanted, recordedIn(stored, name), records), refusals: [] };

  const [observed, pullSecrets] = await Promise.all([
    observe(api, namespace, isRouted(spec.endpoint) ? seed.spec.namespace : undefined),
    readPullSecrets(api, seed.spec),
  ]);
  const { host, address } = wanted.addresses ?? {};
  const isOpen =
    mayLackAddress(spec) && !usesNodeProxy(spec) && spec.endpoint.nodeProxy === undefined && !host && !address;
  const recorded = recordedIn(stored, name, observed.record.restores);
  const found = { identity, recorded, observed, lacksAddress: isOpen && (await hasOnlyName(api, observed)) };
  const plan = { ...decide(wanted, found), pullSecrets };
  // First, as the remedy for a server that still answers includes a new snapshot.
  const beside = (await oldClusterProblems(plan)).map((problem) => describeProblem(name, problem));
  const refusals = beside.length > 0 ? beside : refusalsOf(plan);
  if (refusals.length > 0) return { ...plan, hosts: planHosts(plan, [], undefined, currentPass()), refusals };

  const [questions, known] = [questionsOf(plan), hostsIn(plan.spec, records)];
  const dials = known.length > 0 && plan.mode === "awake";
  const topics = [...questions.flatMap((one) => one.topics), ...(dials ? (["nodes"] as const) : [])];
  const shoot =
    topics.length === 0
      ? "it was not asked"
      : await connectToRunningShoot(api, plan, needsAdministrator(topics)).catch(messageOf);
  const [inside, probed] = await Promise.all([
    typeof shoot === "string" ? shoot : readInside(shoot, topics).catch(messageOf),
    dials
      ? probeHosts(plan.spec, known, wanted.credentials, typeof shoot === "string" ? undefined : shoot.server)
      : known,
  ]);
  const answers = questions.flatMap((one) =>
    typeof inside === "string" ? (one.silence?.(inside) ?? []) : one.answer(inside),
  );
  const { machineDeployments, nodes } = typeof inside === "string" ? ({} as Partial<Inside<Topic>>) : inside;
  const hosts = planHosts(plan, probed, nodes, currentPass());
  const problems = [...answers, ...hosts.problems];
  for (const { path, message } of problems.filter(({ warning }) => warning))
    await pulumi.log.warn(`shoots.${name}.${path}: ${message}`);
  const objections = problems.filter(({ warning }) => !warning).map((problem) => describeProblem(name, problem));
  return { ...plan, machineDeployments, hosts, refusals: objections };
}

/** Fails with the refusals of all shoots, so that none is written if a guard refuses another. `checked` is the preflight. */
export async function planAll(shoots: readonly WantedShoot[], checked: Promise<void>): Promise<Plan[]> {
  const [stored] = await Promise.all([storedOutputs(), checked]);
  const plans = await Promise.all(shoots.map((shoot) => planOne(shoot, stored)));
  const refusals = plans.flatMap((plan) => plan.refusals);
  if (refusals.length > 0) throw failure(refusals.join("\n"));
  for (const { name, spec, mode, recorded, observed } of plans) {
    for (const text of keptDisks(observed.volumes)) await pulumi.log.warn(`shoots.${name}.etcd: ${text}`);
    if (mode !== dueMode(spec, recorded))
      await pulumi.log.info(
        `shoots.${name}: is due to sleep, but this run needs it awake; then run \`pulumi up\` once more`,
      );
  }
  return plans;
}
