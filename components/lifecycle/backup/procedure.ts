import { TIME_NAME } from "../../../agent/layout";
import type { Restored } from "../../../agent/restore";
import { LATEST } from "../../../agent/settings";
import type { Outcome as JobOutcome } from "./jobs";
import { type Entry, entryOf, type Ledger } from "./ledger";

/** Undefined for success; otherwise what went wrong. */
type Outcome = Promise<string | undefined>;

/** What a restore does on the seed. Each action can be repeated. */
export interface RestoreActions {
  read(): Promise<Ledger>;
  write(entries: Ledger): Promise<void>;
  /** Downloads and unpacks the snapshot somewhere harmless. */
  rehearse(target: string, askedAt?: string): Promise<JobOutcome<Pick<Restored, "snapshot" | "withLog">>>;
  /** Stops etcd's clients, and takes a snapshot of what they leave. It fails only if they do not stop. */
  keepReplaced(id: string): Outcome;
  stop(): Outcome;
  /** Unpacks the snapshot on the first member's volume, beside its data. */
  unpack(id: string, target: string): Outcome;
  /** Sets every member's data aside, and puts the unpacked snapshot in place. */
  swap(id: string): Outcome;
  /** Starts whatever was stopped, on the data that it had. */
  resume(): Promise<void>;
}

export interface Restore {
  readonly id: string;
  /** A snapshot's name, `latest`, or a moment. */
  readonly snapshot: string;
}

function describe(snapshot: string): string {
  if (snapshot === LATEST) return "the newest backup";
  return TIME_NAME.test(snapshot) ? `snapshot ${snapshot}` : `the backup of ${snapshot}`;
}

export interface RestoreRequest extends Restore {
  /** What the state knows of the id. */
  readonly firstAsked: "now" | "earlier" | "in a lost namespace";
}

const swappingIn = (ledger: Ledger) => Object.entries(ledger).find(([, { phase }]) => phase === "swapping");

/** Why this id may not be used, if so. That the seed has no entry never proves that it has not run. */
export function objectionTo(ledger: Ledger, { id, snapshot, firstAsked }: RestoreRequest): string | undefined {
  const entry = entryOf(ledger, id);
  if (entry) {
    if (entry.phase === "asked" || entry.snapshot === snapshot) return undefined;
    return `id ${id} has been used for ${describe(entry.snapshot)}; choose a new id to restore ${describe(snapshot)}`;
  }
  if (firstAsked === "now") return undefined;
  return firstAsked === "earlier"
    ? `id ${id} dates from an earlier run, and the seed has no record of whether it has run; remove etcd.restore to keep the data, or choose a new id to restore ${describe(snapshot)}`
    : `id ${id} dates from before the shoot's volumes were lost, and ${snapshot} may be stale; name the snapshot that you want now, with a new id`;
}

/** What `restore` would set out to do, or undefined if nothing. */
export function describeRestore(ledger: Ledger, request: RestoreRequest | undefined): string | undefined {
  const replaces = (snapshot: string) =>
    `replaces all of the shoot's data with ${describe(snapshot)}; what was written since is lost`;
  const objection = request && objectionTo(ledger, request);
  if (objection) return `refuses to restore: ${objection}`;
  if (request && (entryOf(ledger, request.id)?.phase ?? "asked") === "asked")
    return `takes the API down and ${replaces(request.snapshot)}`;
  const swapping = swappingIn(ledger);
  return swapping && `finishes restore ${swapping[0]}, which ${replaces(swapping[1].snapshot)}`;
}

/**
 * Brings the volumes to where etcd may start, or returns why it may not. Up to the phase `swapping` nothing is changed
 * and the restore can be abandoned. From there on every run finishes it, whatever the config says by then.
 */
export async function restore(actions: RestoreActions, request: RestoreRequest | undefined): Outcome {
  const ledger = await actions.read();
  const objection = request && objectionTo(ledger, request);
  if (objection) return objection;
  let swapping = swappingIn(ledger);
  const entry = request && (entryOf(ledger, request.id) ?? { snapshot: request.snapshot, phase: "asked" as const });
  if (request && entry?.phase === "asked") {
    const problem = await prepare(actions, request, entry);
    if (problem && !swapping) await actions.resume();
    if (problem) return problem;
    const superseded = swapping && { [swapping[0]]: { ...swapping[1], phase: "superseded" as const } };
    swapping = [request.id, { snapshot: request.snapshot, phase: "swapping" }];
    await actions.write({ ...superseded, [request.id]: swapping[1] });
  }
  if (!swapping) return undefined;
  const [id, { snapshot }] = swapping;
  const problem = (await actions.stop()) ?? (await actions.swap(id));
  if (problem)
    return `restore ${id} is unfinished, and the control plane stays stopped until a \`pulumi up\` finishes it: ${problem}`;
  await actions.write({ [id]: { snapshot, phase: "done" } });
  return undefined;
}

async function prepare(actions: RestoreActions, { id, snapshot }: Restore, entry: Entry): Outcome {
  const isOpen = snapshot === LATEST && !entry.latest;
  let target = snapshot === LATEST ? (entry.latest ?? LATEST) : snapshot;
  const trial = await actions.rehearse(target, isOpen ? entry.askedAt : undefined);
  if (trial.problem !== undefined) return `${describe(snapshot)} is refused, and nothing was changed: ${trial.problem}`;
  if (isOpen) {
    if (!trial.result.withLog) target = trial.result.snapshot;
    await actions.write({ [id]: { ...entry, latest: target } });
  }
  const problem = (await actions.keepReplaced(id)) ?? (await actions.stop()) ?? (await actions.unpack(id, target));
  return problem && `${describe(snapshot)} was not restored, and the data is as it was: ${problem}`;
}
