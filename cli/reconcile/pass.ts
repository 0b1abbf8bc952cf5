/** One unattended pass over one stack: look, leave out what must wait, and apply the rest. */
import { KubeApi } from "../../components/runtime/api";
import { ONCE_MORE } from "../../components/runtime/pass";
import { describeDeletions } from "../../components/summary/deletions";
import { EXIT } from "../command";
import { projectFolder } from "../pulumi";
import { type DeployedShoot, shootsIn, type State } from "../state";
import { describeHold, effectsIn, type Hold, holdOnStack, isChange, needsPerson, needsRun } from "./holds";
import type { Outcome, PassSettings } from "./outcome";
import { plan } from "./plan";
import { readRecord, stampOf, writeRecord } from "./record";
import { renewDue } from "./renewal";
import type { Run } from "./runner";

interface Round extends Outcome {
  readonly holds?: readonly Hold[];
  readonly asksAgain?: boolean;
  /** Notes of what it has deleted, or would. */
  readonly deletes?: readonly string[];
  /** The state as it left it, if it is known. */
  readonly state?: State;
}

const deletesOf = (steps: Run["steps"]) => describeDeletions(effectsIn(steps), "the run deletes");
const ASKS_FOR_REFRESH = /run `pulumi up --refresh`/i;

export async function passOver(settings: PassSettings): Promise<Outcome> {
  let last = await round(settings);
  if (last.asksAgain) {
    settings.report(`running once more${last.notes.map((note) => `\n${note}`).join("")}`);
    last = followedBy(last, await round(settings));
  }
  last = await withRenewals(last, settings);
  const { holds = [], asksAgain, deletes = [], state, ...rest } = last;
  const outcome = { ...rest, notes: [...rest.notes, ...deletes] };
  if (settings.dryRun) return outcome;
  const unrecorded = await record(state ?? (await settings.runner.state()), outcome, holds, settings);
  return { ...outcome, notes: [...outcome.notes, ...unrecorded] };
}

/** For a stack whose config must not be run at all. `outcome` says why. */
export async function renewOnly(outcome: Outcome, settings: PassSettings): Promise<Outcome> {
  const { state, ...renewed } = await withRenewals(outcome, settings);
  return renewed;
}

function followedBy(first: Round, second: Round): Round {
  const changes = first.changes + second.changes;
  const deletes = [...(first.deletes ?? []), ...(second.deletes ?? [])];
  return { ...second, changes, deletes, result: second.result === "unchanged" && changes ? "updated" : second.result };
}

/** Renews the certificates that a round has left due. */
async function withRenewals(done: Round, settings: PassSettings): Promise<Round> {
  const { runner, dryRun } = settings;
  const state = done.state ?? (await runner.state());
  const isLeft = (shoot: string) => done.result !== "would change" || done.holds?.some((hold) => hold.shoot === shoot);
  const shoots = shootsIn(state, projectFolder()).filter(({ name }) => isLeft(name));
  const { changes, notes, exitStatus } = await renewDue(shoots, state, settings);
  const isChanged = changes > 0 && !dryRun;
  // The renewal may be all that waited for the window.
  const last = isChanged && done.holds?.some(({ until }) => until) ? followedBy(done, await round(settings)) : done;
  return {
    ...last,
    result: isChanged && last.result === "unchanged" ? "updated" : last.result,
    changes: last.changes + changes,
    notes: [...last.notes, ...notes],
    exitStatus: Math.max(last.exitStatus, exitStatus),
    state: isChanged ? undefined : state,
  };
}

function failed({ errors, breaksPolicy }: Run, changes = 0): Round {
  return { result: "failed", changes, notes: errors, exitStatus: breaksPolicy ? EXIT.failed : EXIT.unavailable };
}

async function round(settings: PassSettings): Promise<Round> {
  const { runner, dryRun, report } = settings;
  report("previewing");
  const state = await runner.state();
  const shoots = shootsIn(state, projectFolder());
  const { preview, holds, isAllOrNothing, options } = await plan(runner, state, shoots);
  if (preview.errors.length > 0) return { ...failed(preview), state };
  const reason = holdOnStack(preview.steps);
  if (reason) {
    const notes = [`the stack waits for a person: the run ${reason}`];
    return { result: "waiting", changes: 0, notes, exitStatus: EXIT.failed, state };
  }

  const excluded = new Set(options.exclude);
  const changes = new Set(preview.steps.filter(needsRun).flatMap(({ urn }) => (excluded.has(urn) ? [] : urn))).size;
  const exitStatus = holds.some(needsPerson) ? EXIT.failed : EXIT.ok;
  const done = { changes, holds, exitStatus, notes: holds.map(describeHold) };
  if (isAllOrNothing && changes > 0) {
    const note = `other changes wait with that (${changes}), since Pulumi cannot leave new resources out of a run`;
    return { result: "waiting", changes: 0, notes: [...done.notes, note], exitStatus: EXIT.failed, state };
  }
  const isHeld = (notice: string) => options.held.some((shoot) => notice.startsWith(`shoots.${shoot}:`));
  if (changes > 0) preview.notices.filter((notice) => !isHeld(notice)).forEach((notice) => report(notice));
  const deletes = deletesOf(preview.steps.filter(({ urn }) => !excluded.has(urn)));
  if (dryRun && changes > 0) return { ...done, deletes, result: "would change", exitStatus: EXIT.failed };
  // A failed run can leave nothing to change, and only another one finds out whether its pods have come up since.
  const isNeeded = changes > 0 || (!dryRun && holds.length === 0 && !(await isProven(state, shoots, settings)));
  const quiet = holds.length > 0 ? "waiting" : "unchanged";
  if (!isNeeded) return { ...done, state, result: quiet };

  if (stampOf(await runner.state()) !== stampOf(state)) {
    const errors = ["another run changed the stack during the preview"];
    return { ...failed({ ...preview, errors }), asksAgain: true };
  }
  report(changes > 0 ? `applying ${changes} ${changes === 1 ? "change" : "changes"}` : "checking that it works");
  const update = await runner.up(options, Boolean(state.deployment?.pending_operations?.length));
  if (update.errors.length > 0) {
    const made = new Set(update.steps.filter(isChange).map(({ urn }) => urn)).size;
    const asksAgain = update.errors.some((error) => ASKS_FOR_REFRESH.test(error));
    return { ...failed(update, made), asksAgain, deletes: deletesOf(update.steps) };
  }
  const asksAgain = update.notices.some((notice) => notice.includes(ONCE_MORE) && !isHeld(notice));
  return { ...done, asksAgain, deletes, result: changes > 0 ? "updated" : quiet };
}

async function isProven(state: State, shoots: readonly DeployedShoot[], { connect = KubeApi.connect }: PassSettings) {
  const records = shoots.map(async ({ seed, namespace }) => seed && readRecord(await connect(seed), namespace));
  const found = await Promise.all(records).catch(() => [undefined]);
  return !state.deployment?.pending_operations?.length && found.every((one) => one?.provenState === stampOf(state));
}

/** Returns what could not be recorded. */
async function record(state: State, outcome: Outcome, holds: readonly Hold[], settings: PassSettings) {
  const { connect = KubeApi.connect } = settings;
  const hasFailed = outcome.result === "failed" || (outcome.exitStatus !== EXIT.ok && holds.length === 0);
  const problems = shootsIn(state, projectFolder()).map(async ({ name, seed, namespace }) => {
    const hold = holds.find(({ shoot }) => shoot === name);
    try {
      if (seed)
        await writeRecord(await connect(seed), namespace, {
          lastSuccess: hasFailed || (hold && needsPerson(hold)) ? null : new Date().toISOString(),
          note: hasFailed
            ? `the last pass did not finish: ${outcome.notes.join("; ")}`
            : hold
              ? describeHold(hold)
              : "",
          provenState: hasFailed || holds.length > 0 ? "" : stampOf(state),
        });
      return [];
    } catch (error) {
      return hasFailed ? [] : [`${name}: this pass could not be recorded on the seed: ${(error as Error).message}`];
    }
  });
  return (await Promise.all(problems)).flat();
}
