/** Kills `pulumi up` at a write that it has just made, before it can have noted that anywhere. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../../../sandbox/layout";
import { isWriteOfSeedbed } from "../../support/audit";
import { eventually, ROOT, run, succeeds } from "../../support/stack";
import type { Subject } from "./subject";

/** A copy's Secret has a new name in every run, and must count as the same write. */
const RANDOM_END = /^(copy-.*)-[0-9a-f]{6}$/;
/** Far more than any change has writes. */
const MOST_KILLS = 250;

/** Each call gives the JSON lines that the file has gained. */
function follow(path) {
  let [position, rest] = [statSync(path).size, ""];
  return () => {
    const [buffer, file] = [Buffer.alloc(Math.max(statSync(path).size - position, 0)), openSync(path, "r")];
    position += readSync(file, buffer, 0, buffer.length, position);
    closeSync(file);
    const lines = (rest + buffer.toString()).split("\n");
    rest = lines.pop();
    return lines.map((line) => JSON.parse(line));
  };
}

/** The seed's audit log has the writes to it, those inside operations too. The engine tells of those to the state and the shoot. */
function followWrites(eventLog) {
  const [audit, engine] = [follow(paths.seedAuditLog), follow(eventLog)];
  const counts = new Map();
  return () =>
    [
      ...audit()
        .filter(isWriteOfSeedbed)
        .map(({ verb, objectRef: { resource, name } }) => `${verb} ${resource}/${name?.replace(RANDOM_END, "$1")}`),
      ...engine()
        .flatMap(({ resOutputsEvent }) => resOutputsEvent?.metadata ?? [])
        .filter(
          ({ op, type, provider }) => op !== "same" && (type.endsWith(":Stash") || provider?.includes("::web/shoot::")),
        )
        .map(({ op, type, urn }) => `${op} ${type.split(":").at(-1)} ${urn.split("::")[3]}`),
    ].map((write) => `${write} #${counts.set(write, (counts.get(write) ?? 0) + 1).get(write)}`);
}

/** One `up`, one step at a time. Returns the write at which it was killed, or undefined if it came to its end. */
async function upUntil({ stack }: Subject, isNew: (write: string) => boolean): Promise<string | undefined> {
  const eventLog = join(stack.folder, "events");
  writeFileSync(eventLog, "");
  const writes = followWrites(eventLog);
  const env = { ...process.env, PULUMI_DEBUG_COMMANDS: "true" };
  const running = spawn("pulumi", stack.arguments("up", ["--parallel=1", "--event-log", eventLog]), {
    cwd: ROOT,
    detached: true,
    env,
  });
  let [output, fatal] = ["", undefined];
  for (const stream of [running.stdout, running.stderr]) stream.on("data", (chunk) => (output += chunk));
  const watch = setInterval(() => {
    if (!fatal && (fatal = writes().find(isNew))) process.kill(-running.pid, "SIGKILL");
  }, 3);
  const [code] = await once(running, "exit");
  clearInterval(watch);
  assert.ok(fatal || code === 0, output.slice(-4000));
  return fatal;
}

/**
 * Deploys the subject's config with runs that are each killed at the first write at which none has been yet, and
 * recovers as docs/operations.md says. Returns those writes. With `at`, only the writes that match it count.
 */
export async function upThroughKills(subject: Subject, at = /./): Promise<string[]> {
  const { stack } = subject;
  const killed: string[] = [];
  try {
    for (;;) {
      const write = await upUntil(subject, (one) => at.test(one) && !killed.includes(one));
      if (!write) break;
      killed.push(write);
      assert.ok(killed.length < MOST_KILLS, "every run makes a write that none has made before");
      // Pulumi's file backend writes these in place.
      await succeeds(run("find", [paths.pulumiBackend, "-name", "*.attrs", "-empty", "-delete"]));
      await succeeds(stack.attempt("cancel", "--yes"));
      // People forget this step, and a run must get by without it too.
      if (killed.length % 3 !== 1) continue;
      // An API server that the killed run has stopped may go away in the middle of the refresh.
      await eventually(() => succeeds(stack.attempt("refresh", "--clear-pending-creates")), 30, 2000);
    }
  } catch (error) {
    throw new Error(`after ${killed.length} kills, the last at ${killed.at(-1)}: ${error.message}`);
  }
  return killed;
}
