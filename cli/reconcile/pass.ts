/** One unattended pass over one stack: look, leave out what must wait, and apply the rest. */
import { KubeApi } from "../../components/runtime/api";
import { ONCE_MORE } from "../../components/runtime/pass";
import { EXIT } from "../command";
import type { Connect } from "../health/shoot";
import { projectFolder } from "../pulumi";
import { type DeployedShoot, shootsIn, type State } from "../state";
import { describeHold, type Hold, isChange, movesSeed, needsPerson, needsRun } from "./holds";
import { plan } from "./plan";
import { readRecord, writeRecord } from "./record";
import type { Run, Runner } from "./runner";

export interface Outcome {
  readonly result: "unchanged" | "updated" | "would change" | "waiting" | "failed" | "skipped";
  /** How many resources were changed, or would be. */
  readonly changes: number;
  /** What waits and for whom, or what went wrong. */
  readonly notes: readonly string[];
  readonly exitStatus: number;
}

export interface PassSettings {
  readonly runner: Runner;
  readonly dryRun: boolean;
  report(line: string): void;
  readonly connect?: Connect;
}

interface Round extends Outcome {
  readonly holds?: readonly Hold[];
  readonly asksAgain?: boolean;
  /** The state as it left it, if it is known. */
  readonly state?: State;
}

const stampOf = (state: State) => state.deployment?.manifest?.time ?? "";
const ASKS_FOR_REFRESH = /run `pulumi up --refresh`/i;

export async function passOver(settings: PassSettings): Promise<Outcome> {
  const first = await round(settings);
  if (first.asksAgain) settings.report(`running once more${first.notes.map((note) => `\n${note}`).join("")}`);
  const { holds = [], asksAgain, state, ...last } = first.asksAgain ? await round(settings) : first;
  const changes = last.changes + (first.asksAgain ? first.changes : 0);
  const outcome: Outcome = {
    ...last,
    changes,
    result: last.result === "unchanged" && changes ? "updated" : last.result,
  };
  if (settings.dryRun) return outcome;
  const unrecorded = await record(state ?? (await settings.runner.state()), outcome, holds, settings);
  return { ...outcome, notes: [...outcome.notes, ...unrecorded] };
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
  if (movesSeed(preview.steps)) {
    const notes = ["the stack waits for a person: the run moves it to another seed"];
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
  if (dryRun && changes > 0) return { ...done, result: "would change", exitStatus: EXIT.failed };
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
    return { ...failed(update, made), asksAgain: update.errors.some((error) => ASKS_FOR_REFRESH.test(error)) };
  }
  const asksAgain = update.notices.some((notice) => notice.includes(ONCE_MORE) && !isHeld(notice));
  return { ...done, asksAgain, result: changes > 0 ? "updated" : quiet };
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
