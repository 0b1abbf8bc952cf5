import { PulumiCommand } from "@pulumi/pulumi/automation";
import { setMaxListeners } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { readConfigFile } from "../../components/config/file";
import { projectFile, stackFileOf } from "../../components/config/project";
import { SpecError, warning } from "../../components/spec/problems";
import { show } from "../../components/spec/wording";
import { configureRules, readSettings } from "../check-settings";
import { type Command, EXIT, InputError, type Invocation, printJSON, printProblems } from "../command";
import { CONFIG_FILE_OPTION, pulumi, refuseOneAmongAll, selectedStack, STACK_OPTIONS, stackNames } from "../pulumi";
import { validateStackFile } from "../stack-file";
import { table } from "../table";
import { markdownOf } from "./markdown";
import type { Outcome } from "./outcome";
import { passOver, renewOnly } from "./pass";
import { runnerFor, type RunnerSettings } from "./runner";
import { withEmptyConfig } from "./stand-in";
import { inWaves, type Member, memberOf } from "./waves";

const PRODUCTION = require.resolve("#policy/production.json");

async function membersOf({ values, switches }: Invocation): Promise<Member[]> {
  refuseOneAmongAll(switches, values.stack, values["config-file"]);
  const path = projectFile();
  if (!path) throw new InputError("seedbed reconcile: there is no Pulumi.yaml here; run it in the project's folder");
  const project = readConfigFile(path);
  if (switches.has("all")) {
    const members = (await stackNames()).map((stack) => memberOf(stack, stackFileOf(project, stack)));
    const folder = dirname(stackFileOf(project, "any"));
    const strays = (existsSync(folder) ? readdirSync(folder) : []).filter(
      (name) => /^Pulumi\..+\.(ya?ml|json)$/.test(name) && !members.some(({ file }) => basename(file) === name),
    );
    printProblems(strays.map((name) => warning(name, "has no stack in the backend; `pulumi stack init` makes one")));
    return members;
  }
  const stack = values.stack ?? (await selectedStack());
  // A wrong name then gets the message that the other commands give, not one about its file.
  await pulumi(stack, ["stack", "history", "--page-size=1"]);
  return [memberOf(stack, resolve(values["config-file"] ?? stackFileOf(project, stack)))];
}

/** SIGTERM is passed on once, since Pulumi takes a second signal as an order to stop before its checkpoint is written. */
function stopOnSignals() {
  const [starting, running] = [new AbortController(), new AbortController()];
  setMaxListeners(0, running.signal);
  const stop = (...controllers: AbortController[]) => {
    if (starting.signal.aborted) return;
    process.stderr.write("stopping: waiting for Pulumi to finish its steps and save the state\n");
    for (const controller of controllers) controller.abort();
  };
  process.on("SIGTERM", () => stop(starting, running));
  // A terminal has sent this to Pulumi already.
  process.on("SIGINT", () => stop(starting));
  return { starting: starting.signal, running: running.signal };
}

type Shared = Pick<RunnerSettings, "pulumiCommand" | "signal" | "stopping">;

function failure(error: unknown): Outcome {
  const isInput = error instanceof InputError || error instanceof SpecError;
  const exitStatus = isInput ? EXIT.wrongInput : EXIT.unavailable;
  return { result: "failed", changed: [], notes: [(error as Error).message], exitStatus };
}

const policyConfigOf = ({ policyConfig }: Member, { values }: Invocation) => values["policy-config"] ?? policyConfig;

/** What keeps a stack's config from being run at all. */
function obstacleTo(member: Member, invocation: Invocation): Outcome | undefined {
  const { file, problem } = member;
  if (!existsSync(file) && invocation.switches.has("all")) {
    const note = `it waits for a person: without ${file}, the run deletes all that it has; put that back, or destroy and remove the stack`;
    return { result: "waiting", changed: [], notes: [note], exitStatus: EXIT.failed };
  }
  if (problem) return failure(new InputError(problem));
  try {
    if (!invocation.values["policy-pack"])
      configureRules(readSettings(policyConfigOf(member, invocation), "reconcile.policyConfig"));
    return undefined;
  } catch (error) {
    return failure(error);
  }
}

async function reconcile(member: Member, invocation: Invocation, shared: Shared, skipped?: Outcome): Promise<Outcome> {
  const { stack, file } = member;
  const { values, switches } = invocation;
  const policyConfig = policyConfigOf(member, invocation);
  const report = (line: string) => progress(stack, line);
  const settingsWith = (configFile?: string) => {
    const runner = runnerFor({
      ...shared,
      stack,
      report,
      configFile,
      policyPack: resolve(values["policy-pack"] ?? dirname(PRODUCTION)),
      policyConfig: policyConfig === "production" ? PRODUCTION : policyConfig && resolve(policyConfig),
    });
    return { runner, report, dryRun: switches.has("dry-run") };
  };
  const settings = settingsWith(values["config-file"] && file);
  const obstacle = skipped ?? obstacleTo(member, invocation);
  try {
    if (obstacle && existsSync(file) && !member.problem) return await renewOnly(obstacle, settings);
    if (obstacle)
      return await withEmptyConfig(await settings.runner.state(), (empty) => renewOnly(obstacle, settingsWith(empty)));
    const outcome = await passOver(settings);
    return outcome.result === "failed" && isWrong(file) ? { ...outcome, exitStatus: EXIT.wrongInput } : outcome;
  } catch (error) {
    const failed = failure(error);
    return { ...failed, notes: [...(obstacle?.notes ?? []), ...failed.notes] };
  }
}

function isWrong(file: string): boolean {
  try {
    return !validateStackFile(file);
  } catch {
    return true;
  }
}

function progress(stack: string, text: string): void {
  for (const line of text.split("\n")) process.stderr.write(`${stack}: ${line.replace(/\p{Cc}/gu, " ")}\n`);
}

export const command: Command = {
  arguments: [],
  description:
    "Makes one unattended pass: previews with a refresh and the policies, then applies what needs no person. It renews\n" +
    "certificates, repairs drift and follows schedules. It never deletes data, restores or starts a rotation's phase.\n" +
    "Exit status: 0 if all is done or waits for a maintenance window, 1 if a policy is broken or something waits for a\n" +
    "person, 2 if a stack's config is wrong, 3 if a run failed.",
  example: "seedbed reconcile --all --dry-run",
  options: {
    all: { description: "Every stack of the project: seeds first, then the rest by reconcile.wave" },
    "dry-run": {
      description:
        "Change nothing, print each stack's summary as Markdown for a pull request, and end with status 1 if anything would change",
    },
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    parallel: { value: "NUMBER", description: "Stacks at a time. Default: 3" },
    "policy-pack": { value: "FOLDER", description: "A policy pack in place of Seedbed's own" },
    "policy-config": { value: "FILE", description: "Its settings, in place of each stack's reconcile.policyConfig" },
    json: {
      description: 'Print {"stacks": {"<name>": {"result", "changes", "changed", "notes"}}} instead of the table',
    },
  },
  async run(invocation) {
    const { parallel = "3", "policy-pack": pack, "policy-config": settings } = invocation.values;
    if (!/^[1-9]\d?$/.test(parallel))
      throw new InputError(`--parallel: ${show(parallel)} is not a number from 1 to 99`);
    if (!pack) configureRules(readSettings(settings));
    const members = await membersOf(invocation);
    if (members.length === 0)
      throw new InputError("--all: the backend has no stack of this project; check its login or PULUMI_BACKEND_URL");
    const { starting, running } = stopOnSignals();
    const shared = { pulumiCommand: await PulumiCommand.get(), signal: running, stopping: starting };
    const outcomes = await inWaves(members, { parallel: Number(parallel), signal: starting }, async (member, skip) => {
      const outcome = await reconcile(member, invocation, shared, skip);
      progress(
        member.stack,
        [outcome.result, ...outcome.changed.map((name) => `~ ${name}`), ...outcome.notes].join("\n"),
      );
      return outcome;
    });
    const rows = [...outcomes].map(([{ stack, isSeed, wave }, { result, changed, notes }]) => {
      return [
        stack,
        isSeed ? "seeds" : String(wave ?? "-"),
        result,
        String(changed.length),
        notes[0]?.split("\n")[0] ?? "",
      ];
    });
    const stacks = [...outcomes].map(
      ([{ stack }, { exitStatus, ...outcome }]) => [stack, { ...outcome, changes: outcome.changed.length }] as const,
    );
    if (invocation.switches.has("json")) printJSON({ stacks: Object.fromEntries(stacks) });
    else if (invocation.switches.has("dry-run"))
      process.stdout.write(`${[...outcomes].map(([{ stack }, outcome]) => markdownOf(stack, outcome)).join("\n\n")}\n`);
    else process.stdout.write(`${table([["STACK", "WAVE", "RESULT", "CHANGES", "NOTE"], ...rows])}\n`);
    return Math.max(...[...outcomes.values()].map(({ exitStatus }) => exitStatus));
  },
};
