import { TIME_NAME } from "../../../agent/layout";
import { LATEST } from "../../../agent/settings";
import type { Ledger } from "./ledger";

/** Undefined for success; otherwise what went wrong. */
type Outcome = Promise<string | undefined>;

/** What a restore does on the seed. Each action can be repeated. */
export interface RestoreActions {
  read(): Promise<Ledger>;
  write(entries: Ledger): Promise<void>;
  /** Downloads and unpacks the snapshot somewhere harmless. */
  rehearse(): Outcome;
  stop(): Outcome;
  /** Unpacks the snapshot on the first member's volume, beside its data. */
  unpack(): Outcome;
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
  /** The id was first asked for in a namespace that has since been lost. */
  readonly isFromLostNamespace: boolean;
}

/** What `restore` would set out to do, or undefined if nothing. */
export function describeRestore(ledger: Ledger, request: Restore | undefined): string | undefined {
  const replaces = (snapshot: string) =>
    `replaces all of the shoot's data with ${describe(snapshot)}; what was written since is lost`;
  const entries = Object.entries(ledger);
  if (request && !entries.some(([id, { snapshot }]) => id === request.id && snapshot === request.snapshot)) {
    return `takes the API down and ${replaces(request.snapshot)}`;
  }
  const swapping = entries.find(([, { phase }]) => phase === "swapping");
  return swapping && `finishes restore ${swapping[0]}, which ${replaces(swapping[1].snapshot)}`;
}

/**
 * Brings the volumes to where etcd may start, or returns why it may not. Up to the ledger's entry nothing is changed
 * and the restore can be abandoned. From there on every run finishes it, whatever the config says by then.
 */
export async function restore(actions: RestoreActions, request: RestoreRequest | undefined): Outcome {
  const ledger = await actions.read();
  let swapping = Object.entries(ledger).find(([, { phase }]) => phase === "swapping");
  const earlier = Object.entries(ledger).find(([id]) => id === request?.id)?.[1];
  if (request && earlier && earlier.snapshot !== request.snapshot) {
    return `id ${request.id} has been used for ${describe(earlier.snapshot)}; choose a new id to restore ${describe(request.snapshot)}`;
  }
  if (request && !earlier) {
    const problem = await prepare(actions, request);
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

async function prepare(actions: RestoreActions, { id, snapshot, isFromLostNamespace }: RestoreRequest): Outcome {
  if (isFromLostNamespace) {
    return `id ${id} dates from before the shoot's volumes were lost, and ${snapshot} may be stale; name the snapshot that you want now, with a new id`;
  }
  const refusal = await actions.rehearse();
  if (refusal) return `${describe(snapshot)} is refused, and nothing was changed: ${refusal}`;
  const problem = (await actions.stop()) ?? (await actions.unpack());
  return problem && `${describe(snapshot)} was not restored, and the data is as it was: ${problem}`;
}
