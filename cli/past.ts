import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { join } from "node:path";
import { inScratch } from "../agent/files";
import { type Command, InputError } from "./command";
import { backedUp, withCopy } from "./copy";
import { MOMENT, parseMoment, printNotes } from "./naming";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "./pulumi";
import { passingSignals } from "./signals";

/** Resolves with its exit status. */
function runWith(kubeconfig: string, [program = "", ...args]: readonly string[]): Promise<number> {
  return inScratch(async (folder) => {
    // kubectl would keep a cache for each copy's port for ever.
    const env = { ...process.env, KUBECONFIG: join(folder, "kubeconfig"), KUBECACHEDIR: join(folder, "cache") };
    await writeFile(env.KUBECONFIG, kubeconfig, { mode: 0o600 });
    const child = spawn(program, args, { env, stdio: "inherit" });
    const ended = once(child, "exit").catch(({ code }: NodeJS.ErrnoException) => {
      throw new InputError(`COMMAND: ${program} cannot be run (${code}); name a program on your PATH`);
    });
    const [code, signal] = (await passingSignals((one) => child.kill(one), ended)) as [number | null, NodeJS.Signals];
    return code ?? 128 + constants.signals[signal];
  });
}

export const command: Command = {
  arguments: ["SHOOT", "COMMAND..."],
  description:
    "Runs a command whose KUBECONFIG leads to a read-only copy of the shoot as it was, and ends with that command's status.\n" +
    "The copy is made on the seed from the backups, also while the shoot is down or asleep. Put -- before the command.",
  example: "seedbed past web --at 20m -- kubectl get deployments -A",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    at: { value: "MOMENT", description: `Required: ${MOMENT}` },
    json: { description: "Say on the error stream in JSON, not in text, which moment the copy has" },
  },
  async run({ args: [name = "", ...words], values, switches }) {
    if (!values.at) throw new InputError(`--at: is missing; give ${MOMENT}`);
    const moment = parseMoment("at", values.at);
    const shoot = await backedUp(values.stack, name);
    return withCopy(shoot, "past", { at: moment(await shoot.now()) }, ({ answer, kubeconfig }) => {
      if (switches.has("json")) process.stderr.write(`${JSON.stringify(answer)}\n`);
      else printNotes([`the last write in this copy of ${name} is of ${answer.time}`, ...answer.notes]);
      return runWith(kubeconfig, words);
    });
  },
};
