import type { Connection } from "../../components/runtime/kubeconfig";
import { isPinOutdated } from "../../components/runtime/pinned-kubeconfig";
import { shootOf } from "../../components/runtime/state";
import { DELETES_SHOOT } from "../../components/summary/deletions";
import { projectFolder } from "../pulumi";
import { type DeployedShoot, nameOf, reveal, type State } from "../state";
import { type Hold, holdsOn, isChange, type Step } from "./holds";
import type { Run, Runner, RunOptions } from "./runner";

export interface Plan {
  readonly preview: Run;
  readonly holds: readonly Hold[];
  /** What is held cannot be left out of a run, so there can be none. */
  readonly isAllOrNothing: boolean;
  readonly options: RunOptions;
}

/** Previews with a refresh, and finds the options of a run that does only what may be done now. */
export async function plan(runner: Runner, state: State, shoots: readonly DeployedShoot[]): Promise<Plan> {
  const now = new Date();
  const whole: RunOptions = { at: now.toISOString(), held: [], refresh: await canRefresh(state), exclude: [] };
  const stored = new Set((state.deployment?.resources ?? []).map(({ urn }) => urn));
  const within = (holds: readonly Hold[], urns: Iterable<string>) =>
    [...urns].filter((urn) => holds.some(({ shoot }) => shoot === shootOf(urn)));

  let preview = await runner.preview(whole);
  // Deletion protection fails a preview before it shows a deletion.
  const removed = shoots
    .filter(({ name }) => preview.errors.some((error) => error.includes(`::${name}/removing this `)))
    .map(({ name }): Hold => ({ shoot: name, reason: DELETES_SHOOT, urns: [] }));
  const rest = { ...whole, exclude: within(removed, stored) };
  if (removed.length > 0) preview = await runner.preview(rest);

  const found = [...removed, ...holdsOn(preview.steps, now)];
  const byClock = found.filter(({ until }) => until);
  // What changes only with a refresh is drift, whose repair need not wait for a window.
  const asksConfig = byClock.length > 0 && preview.errors.length === 0;
  const ofConfig = asksConfig ? await runner.preview({ ...rest, refresh: false }) : preview;
  // That preview fails if the config changes an object that is gone. Then nothing is known to be mere drift.
  const pending = new Set([
    ...changed(ofConfig.errors.length > 0 ? preview : ofConfig),
    ...found.flatMap(({ urns }) => urns),
  ]);
  const repairs = new Set(within(byClock, changed(preview)).filter((urn) => !pending.has(urn)));
  const all = [...stored, ...preview.steps.map(({ urn }) => urn)];
  // A shoot's first run records its namespace after making it, and later runs before. Pulumi fails if that record is left out then.
  const idleProbes = preview.steps.filter(
    (step) => step.op === "same" && nameOf(step) === `${shootOf(step.urn)}/namespace`,
  );
  const running = new Set([...repairs, ...idleProbes.map(({ urn }) => urn)]);
  const excluded = new Set(within(found, all).filter((urn) => !running.has(urn)));

  const isLost = ({ op, urn }: Step) => op === "create" && stored.has(urn) && excluded.has(urn);
  const holds = found.map((hold) => {
    const lost = preview.steps.filter((step) => hold.until && isLost(step) && shootOf(step.urn) === hold.shoot);
    return lost.length > 0 ? { ...hold, fault: `it lacks ${lost.map(nameOf).join(", ")}` } : hold;
  });
  // Pulumi can write a state that refers to a new resource which it has left out, and then refuses to read that state.
  const isAllOrNothing = [...excluded].some((urn) => !stored.has(urn));
  const options = { ...whole, held: holds.map(({ shoot }) => shoot), exclude: [...excluded] };
  return { preview, holds, isAllOrNothing, options };
}

function changed({ steps }: Run): string[] {
  return steps.filter(isChange).map(({ urn }) => urn);
}

/** A refresh goes to the seed's address and CA as the state has them. If those have changed, this pass only stores the new ones. */
async function canRefresh({ deployment }: State): Promise<boolean> {
  const providers = (deployment?.resources ?? []).filter(({ type }) => type === "pulumi:providers:kubernetes");
  const outdated = providers.map(({ inputs = {} }) => isPinOutdated(reveal(inputs) as Connection, projectFolder()));
  return !(await Promise.all(outdated)).includes(true);
}
