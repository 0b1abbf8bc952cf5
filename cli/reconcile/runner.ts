/** Pulumi's Automation API, for one stack. */
import { ConcurrentUpdateError, type EngineEvent, LocalWorkspace, Stack } from "@pulumi/pulumi/automation";
import type { PulumiCommand, UpOptions } from "@pulumi/pulumi/automation";
import { type Pass, PASS_VARIABLE } from "../../components/runtime/pass";
import { readState } from "../deployed";
import { projectFolder } from "../pulumi";
import type { State } from "../state";
import type { Step } from "./holds";
import { holdersIn, isGone, LockNote } from "./lock";

export interface Run {
  readonly steps: readonly Step[];
  /** What the program said to its reader. */
  readonly notices: readonly string[];
  /** Empty if it succeeded. */
  readonly errors: readonly string[];
  readonly breaksPolicy: boolean;
}

export interface RunOptions extends Pass {
  readonly refresh: boolean;
  /** Patterns of the URNs that may change. Default: all. */
  readonly target?: string[];
}

export interface Runner {
  state(): Promise<State>;
  preview(options: RunOptions): Promise<Run>;
  /** `wasKilled` first makes the state forget what a killed run had only begun. */
  up(options: RunOptions, wasKilled: boolean): Promise<Run>;
}

export interface RunnerSettings {
  readonly stack: string;
  readonly configFile?: string;
  readonly policyPack: string;
  readonly policyConfig?: string;
  readonly pulumiCommand: PulumiCommand;
  /** Has a running Pulumi finish its steps, write its checkpoint and stop. */
  readonly signal: AbortSignal;
  /** Keeps another from starting. */
  readonly stopping: AbortSignal;
  report(line: string): void;
}

type Options = Pick<UpOptions, "onEvent" | "signal">;
type Change = (options: Options) => Promise<unknown>;

/** Pulumi's own closing words, which say nothing. */
const VERDICT = /^(error: )?(preview|update) failed$|one or more errors occurred|BAIL: /;

export function runnerFor(settings: RunnerSettings): Runner {
  const { stack: name, configFile, policyPack, policyConfig, pulumiCommand, signal, stopping, report } = settings;
  const common = { configFile, signal, color: "never", showSecrets: false } as const;
  const note = new LockNote(name);

  async function run(wanted: RunOptions, start: (stack: Stack, options: Options) => unknown) {
    const { refresh, target, ...pass } = wanted;
    const envVars = {
      [PASS_VARIABLE]: JSON.stringify({ ...pass, stack: name } satisfies Pass),
      ...(configFile && { SEEDBED_STACK_FILE: configFile }),
    };
    const workspace = await LocalWorkspace.create({ workDir: projectFolder(), envVars, pulumiCommand });
    // Selecting would change the stack that the user's next `pulumi up` goes to, and each command names its own anyway.
    const unselecting = Object.create(workspace, { selectStack: { value: async () => undefined } }) as LocalWorkspace;
    const events: EngineEvent[] = [];
    const options = {
      ...common,
      refresh,
      target,
      onEvent: (event: EngineEvent) => events.push(event),
      // A renewal asks for nothing new, and a policy that the deployed shoot breaks must not let it expire.
      ...(!pass.ignoresConfig && { policyPacks: [policyPack], policyPackConfigs: policyConfig ? [policyConfig] : [] }),
    };
    try {
      stopping.throwIfAborted();
      await start(await Stack.select(name, unselecting), options);
      return runOf(events);
    } catch (error) {
      return runOf(events, stopping.aborted ? "it was told to stop" : reasonOf(error as Error));
    }
  }

  /** The engine's first event comes after Pulumi has taken the lock, and its summary just before it gives that back. */
  function noting(change: Change, options: Options): Promise<unknown> {
    stopping.throwIfAborted();
    const started = Date.now();
    let isNoted = false;
    const onEvent = (event: EngineEvent) => {
      if (!isNoted) note.write(started);
      isNoted = true;
      if (event.summaryEvent) note.remove();
      options.onEvent?.(event);
    };
    return change({ ...options, onEvent });
  }

  async function locking(stack: Stack, change: Change, options: Options): Promise<unknown> {
    return noting(change, options).catch(async (error: unknown) => {
      const holders = error instanceof ConcurrentUpdateError ? holdersIn(error.message) : [];
      const areGone = await Promise.all(holders.map((holder) => isGone(holder, note)));
      if (holders.length === 0 || areGone.includes(false)) throw error;
      report(
        `clearing the lock of ${holders.map(({ host, pid }) => `process ${pid} on ${host}`).join(", ")}, which is gone`,
      );
      await stack.cancel();
      return noting(change, options);
    });
  }

  return {
    state: () => readState(name),
    preview: (options) => run(options, (stack, all) => stack.preview(all)),
    up: (options, wasKilled) =>
      run(options, async (stack, all) => {
        if (wasKilled) await locking(stack, (own) => stack.refresh({ ...own, clearPendingCreates: true }), common);
        await locking(stack, (own) => stack.up({ ...own, message: "seedbed reconcile" }), all);
      }),
  };
}

/** The library's message is the command line and all of its output. */
function reasonOf({ message }: Error): string {
  return /^error: ([^]*?)(?=^\S|^ err\?|$(?![^]))/m.exec(message)?.[1]?.trim() ?? message.trim().slice(-2000);
}

function runOf(events: readonly EngineEvent[], failure?: string): Run {
  const said = (severity: string) =>
    events.flatMap(({ diagnosticEvent: one }) => (one?.severity === severity ? one.message.trim() : []));
  const violations = events.flatMap(({ policyEvent: one }) =>
    one?.enforcementLevel === "mandatory" ? `policy ${one.policyName}: ${one.message.trim().split("\n").at(-1)}` : [],
  );
  const reasons = [...new Set([...violations, ...said("error").filter((message) => !VERDICT.test(message))])];
  return {
    // A refresh's steps tell what the state held, not what the cluster holds or the config asks.
    steps: events
      .flatMap(({ resourcePreEvent }) => resourcePreEvent?.metadata ?? [])
      .filter(({ op }) => op !== "refresh"),
    notices: [...said("info"), ...said("warning")]
      .map((message) => message.replace(/^warning: /, ""))
      .filter((message) => /^(shoots\.|seed: this run)/.test(message)),
    errors: !failure ? [] : reasons.length > 0 ? reasons : [failure],
    breaksPolicy: violations.length > 0,
  };
}
