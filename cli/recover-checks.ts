/** What stands between a copy of the keys and a shoot that may be running. */
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { projectFile } from "../components/config/project";
import type { Observed } from "../components/guards/observe";
import { STASH } from "../components/kubernetes/effects";
import type { KeyCopy } from "../components/lifecycle/backup/key-copy";
import { FORMAT, hasRun, LOST_NAMESPACE, type Recorded } from "../components/records/format";
import { RECOVERED } from "../components/records/state";
import { conceal } from "../components/runtime/stored";
import { show } from "../components/spec/wording";
import { pulumi } from "./pulumi";
import type { Resource, State } from "./state";

export const FOR_A_DRILL = "For a drill, run this with --dry-run in the shoot's own stack";

export interface Claim {
  readonly namespace: string;
  /** The seed has that namespace. */
  readonly isOnSeed: boolean;
  /** The UID of `kube-system` on the stack's seed, and on the one where the shoot last ran. */
  readonly seed: string;
  readonly lastSeed: string;
  readonly movedFrom?: string;
  /** The value of `--take-over`. */
  readonly takeOver?: string;
}

/** Nothing tells a lost state from one that is kept elsewhere, so only a person can say that no other stack runs the shoot. */
export function objectionToTakeOver({ namespace, isOnSeed, seed, lastSeed, movedFrom, takeOver }: Claim) {
  if (takeOver === namespace) return undefined;
  if (takeOver !== undefined)
    return `--take-over: ${show(takeOver)} is not this shoot's namespace on the seed; check that this is the shoot that you mean`;
  if (!isOnSeed && [seed, movedFrom].includes(lastSeed)) return undefined;
  const danger = isOnSeed
    ? `the shoot in ${namespace} is on the seed, and this stack would take it from the one that runs it`
    : `the shoot in ${namespace} last ran on another seed, and may still run there; two shoots with one backup folder restore each other's data`;
  return `${danger}. Nothing was changed.\n${FOR_A_DRILL}. Only if that stack's state is lost for good, read about --take-over under "The state is lost" in docs/backup.md`;
}

/** What a state gains, so that its next run takes the shoot over. `seed` is where the shoot counts as living. */
export function recoveryOf(copy: KeyCopy, seed: string, { uid, record }: Observed, isRunning: boolean): Recorded {
  const { intent, keys, restoreID } = copy;
  const data =
    uid && isRunning
      ? { namespaceUID: uid, restoreID: hasRun(record.restores, restoreID) ? restoreID : undefined }
      : { namespaceUID: LOST_NAMESPACE, restoreID };
  return { format: FORMAT, intent, seed, revision: record.revision, isRecovered: true, keys, data };
}

/** The resource has no parent, so it fits any program. */
export function withRecovered(
  resources: readonly Resource[],
  urnPrefix: string,
  shoot: string,
  recorded: Recorded,
): Resource[] {
  const urn = `${urnPrefix}::${RECOVERED}::${shoot}`;
  return [...resources, { urn, type: RECOVERED, outputs: { recorded: conceal(recorded) } }];
}

export async function storeRecovered(state: State, stack: string, shoot: string, recorded: Recorded): Promise<void> {
  const { resources = [], secrets_providers: secrets } = state.deployment ?? {};
  if (!secrets)
    throw new Error(
      "the stack's state names no secrets provider, so the keys could not be encrypted; make the stack with `pulumi stack init`",
    );
  const { name: project } = parse(readFileSync(projectFile() ?? "", "utf8")) as { name: string };
  const added = withRecovered(resources, `urn:pulumi:${stack.replace(/.*\//, "")}::${project}`, shoot, recorded);
  await pulumi(
    stack,
    ["stack", "import"],
    JSON.stringify({ ...state, deployment: { ...state.deployment, resources: added } }),
  );
}

export function holdsKeysOf(resources: readonly Resource[], shoot: string): boolean {
  return resources.some(
    ({ urn }) => urn.includes(`:Pki$${STASH}::${shoot}/`) || urn.endsWith(`${RECOVERED}::${shoot}`),
  );
}
