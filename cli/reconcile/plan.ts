import type { Connection } from "../../components/runtime/kubeconfig";
import { isPinOutdated } from "../../components/runtime/pinned-kubeconfig";
import { reveal } from "../../components/runtime/stored";
import { projectFolder } from "../pulumi";
import { shootsIn, type State } from "../state";
import { deletesSeal, type Hold, holdOnStack, holdsOn } from "./holds";
import type { Run, Runner, RunOptions } from "./runner";

export interface Plan {
  /** Of the run that `options` make. */
  readonly preview: Run;
  readonly options: RunOptions;
  readonly holds: readonly Hold[];
  /** Why there can be no run at all, if so. */
  readonly obstacle?: string;
}

/** Previews with a refresh. If a shoot must wait, the run has it on its recorded settings, and that run is previewed. */
export async function plan(runner: Runner, state: State): Promise<Plan & { readonly summary: readonly string[] }> {
  const previews: Run[] = [];
  const planned = await planWith(
    state,
    async (options) => previews[previews.push(await runner.preview(options)) - 1] as Run,
  );
  // The first is of the config as it is written, which is what a reviewer must judge.
  return { ...planned, summary: previews[0]?.notices ?? [] };
}

async function planWith(state: State, previewOf: Runner["preview"]): Promise<Plan> {
  const [now, refresh] = [new Date(), await canRefresh(state)];
  const holds: Hold[] = [];
  for (;;) {
    const held = holds.map(({ shoot }) => shoot);
    const frozen = holds.flatMap(({ shoot, isFrozen }) => (isFrozen ? shoot : []));
    const options = { at: now.toISOString(), refresh, held, frozen };
    const preview = await previewOf(options);
    if (preview.errors.length > 0 && !preview.steps.some(deletesSeal)) return { preview, options, holds };

    const found = holdsOn(preview.steps, now);
    const stuck = found.find(({ shoot }) => held.includes(shoot));
    const reason =
      holdOnStack(preview.steps) ??
      (stuck && `${stuck.reason}, even with ${stuck.shoot} on the settings of its last run`);
    if (reason) return { preview, options, holds, obstacle: `the stack waits for a person: the run ${reason}` };
    if (found.length === 0) return { preview, options, holds };
    holds.push(...found);
    const older = shootsIn(state, projectFolder()).find(
      ({ name, settings }) => !settings && found.some(({ shoot }) => shoot === name),
    );
    if (older)
      return {
        preview,
        options,
        holds,
        obstacle: `the stack waits with ${older.name}, as no run has recorded its settings yet`,
      };
  }
}

/** A refresh goes to the seed's address and CA as the state has them. If those have changed, this pass only stores the new ones. */
async function canRefresh({ deployment }: State): Promise<boolean> {
  const providers = (deployment?.resources ?? []).filter(({ type }) => type === "pulumi:providers:kubernetes");
  const outdated = providers.map(({ inputs = {} }) => isPinOutdated(reveal(inputs) as Connection, projectFolder()));
  return !(await Promise.all(outdated)).includes(true);
}
