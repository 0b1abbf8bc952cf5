/** One unattended pass over one stack: preview, hold back what must wait, and apply the rest. */
import { isAsleepAt } from "../../components/kubernetes/schedules";
import { KubeApi } from "../../components/runtime/api";
import { describeDeletions } from "../../components/summary/deletions";
import { EXIT } from "../command";
import { projectFolder } from "../pulumi";
import { type DeployedShoot, shootsIn, type State } from "../state";
import { describeHold, effectsIn, type Hold, isAPIDown, namesOf, needsRun } from "./holds";
import type { Outcome, PassSettings } from "./outcome";
import { plan } from "./plan";
import { readPassRecord, stampOf, writePassRecord } from "./record";
import { withRenewals } from "./renewal";
import type { Run } from "./runner";

interface Round extends Outcome {
  readonly holds: readonly Hold[];
  /** As the round has left it. */
  readonly state: State;
  /** Those of its notes that name what it has deleted. */
  readonly deletes?: readonly string[];
  /** A second round can do what this one could not. */
  readonly asksAgain?: boolean;
  /** No run could be made, or none finished. */
  readonly isUnproven?: boolean;
}

export async function passOver(settings: PassSettings): Promise<Outcome> {
  const first = await round(settings);
  if (first.asksAgain) settings.report(["running once more", ...first.notes].join("\n"));
  const {
    holds,
    state,
    asksAgain,
    deletes,
    isUnproven = false,
    ...last
  } = first.asksAgain ? followedBy(first, await round(settings)) : first;
  const outcome = isUnproven ? await withRenewals(last, state, settings) : last;
  if (settings.dryRun) return outcome;
  return { ...outcome, notes: [...outcome.notes, ...(await record(state, outcome, isUnproven, holds, settings))] };
}

/** For a stack whose config must not be run at all. `outcome` says why. */
export async function renewOnly(outcome: Outcome, settings: PassSettings): Promise<Outcome> {
  return withRenewals(outcome, await settings.runner.state(), settings);
}

function followedBy(first: Round, second: Round): Round {
  const changed = [...new Set([...first.changed, ...second.changed])];
  const result = second.result === "unchanged" && changed.length > 0 ? "updated" : second.result;
  return { ...second, changed, result, notes: [...new Set([...second.notes, ...(first.deletes ?? [])])] };
}

async function round(settings: PassSettings): Promise<Round> {
  const { runner, dryRun, report } = settings;
  report("previewing");
  const state = await runner.state();
  const { preview, options, holds, obstacle, summary } = await plan(runner, state);
  const waits = holds.map(describeHold);
  const exitStatus = holds.every(({ until }) => until) ? EXIT.ok : EXIT.failed;
  const quiet: Round = {
    result: holds.length > 0 ? "waiting" : "unchanged",
    changed: [],
    notes: waits,
    ...(dryRun && { summary }),
    exitStatus,
    holds,
    state,
  };
  const failed = ({ errors, breaksPolicy }: Run): Round => {
    return {
      ...quiet,
      isUnproven: true,
      result: "failed",
      notes: [...waits, ...errors],
      exitStatus: breaksPolicy ? EXIT.failed : EXIT.unavailable,
    };
  };
  if (obstacle)
    return { ...quiet, isUnproven: true, result: "waiting", notes: [...waits, obstacle], exitStatus: EXIT.failed };
  if (preview.errors.length > 0) return failed(preview);

  const wanted = namesOf(preview.steps.filter(needsRun));
  if (wanted.length > 0) preview.notices.forEach((notice) => report(notice));
  if (dryRun && wanted.length > 0)
    return { ...withSteps(quiet, preview), result: "would change", exitStatus: EXIT.failed };
  // A failed run can leave nothing to change, and only another one finds out whether its pods have come up since.
  if (wanted.length === 0 && (dryRun || (await isProven(state, settings)))) return quiet;
  if (stampOf(await runner.state()) !== stampOf(state))
    return { ...failed({ ...preview, errors: ["another run changed the stack during the preview"] }), asksAgain: true };

  report(
    wanted.length > 0
      ? `applying ${wanted.length} ${wanted.length === 1 ? "change" : "changes"}`
      : "checking that it works",
  );
  const update = await runner.up(options, Boolean(state.deployment?.pending_operations?.length));
  const after = await runner.state();
  const done = { ...withSteps(update.errors.length > 0 ? failed(update) : quiet, update), state: after };
  // Without a refresh, or with a shoot's API down, the run has not seen all that there is to repair.
  const wasBlind = !options.refresh || (shootsOf(state).length > 0 && isAPIDown(preview.steps));
  if (update.errors.length > 0) return { ...done, asksAgain: wasBlind && done.changed.length > 0 };
  const isKeptAwake = ({ intent }: DeployedShoot) =>
    intent.mode === "awake" && isAsleepAt(intent.schedules ?? [], new Date(options.at));
  return {
    ...done,
    result: done.changed.length > 0 ? "updated" : quiet.result,
    asksAgain: shootsOf(after).some(isKeptAwake),
  };
}

function withSteps(done: Round, { steps }: Run): Round {
  const deletes = describeDeletions(effectsIn(steps), "the run deletes");
  return { ...done, deletes, changed: namesOf(steps.filter(needsRun)), notes: [...done.notes, ...deletes] };
}

const shootsOf = (state: State) => shootsIn(state, projectFolder());

async function isProven(state: State, { connect = KubeApi.connect }: PassSettings): Promise<boolean> {
  const records = shootsOf(state).map(
    async ({ seed, namespace }) => seed && readPassRecord(await connect(seed), namespace),
  );
  const found = await Promise.all(records).catch(() => [undefined]);
  return !state.deployment?.pending_operations?.length && found.every((one) => one?.provenState === stampOf(state));
}

/** Returns what could not be recorded. */
async function record(
  state: State,
  outcome: Outcome,
  hasFailed: boolean,
  holds: readonly Hold[],
  settings: PassSettings,
) {
  const { connect = KubeApi.connect } = settings;

  const problems = shootsOf(state).map(async ({ name, seed, namespace }) => {
    const hold = holds.find(({ shoot }) => shoot === name);
    try {
      if (seed)
        await writePassRecord(await connect(seed), namespace, {
          lastSuccess: hasFailed || (hold && !hold.until) ? null : new Date().toISOString(),
          note: hasFailed
            ? `the last pass did not finish: ${outcome.notes.join("; ")}`
            : hold
              ? describeHold(hold)
              : "",
          provenState: hasFailed ? "" : stampOf(state),
        });
      return [];
    } catch (error) {
      return hasFailed ? [] : [`${name}: this pass could not be recorded on the seed: ${(error as Error).message}`];
    }
  });
  return (await Promise.all(problems)).flat();
}
