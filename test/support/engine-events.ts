import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const CHANGES = ["create", "update", "delete", "replace", "create-replacement", "delete-replaced"];

/** Calls `command` with a path for `--event-log`. It is a pipe, since the update would empty a file of the preview's events. */
export async function withEventLog(command) {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-events-"));
  const pipe = join(folder, "events");
  execFileSync("mkfifo", [pipe]);
  const log = readFile(pipe, "utf8");
  // Keeps the pipe from ending when Pulumi closes it between the two.
  const writer = await open(pipe, "w");
  try {
    return { result: await command(pipe).finally(() => writer.close()), log: await log };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function readPhase(events) {
  const steps = events.flatMap(({ resourcePreEvent }) => resourcePreEvent?.metadata ?? []);
  return {
    changes: new Map(steps.filter(({ op }) => CHANGES.includes(op)).map(({ urn, op }) => [urn, op])),
    diagnostics: events.flatMap(({ diagnosticEvent }) => diagnosticEvent?.message.trim() ?? []),
  };
}

/** Reads the log of an `up` with its preview, and fails if the update changed a resource that the preview did not. */
export function comparePhases(log) {
  const events = log
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  // Each phase counts its events from 0.
  const start = events.findLastIndex(({ sequence }) => sequence === 0);
  assert.ok(start > 0, "the event log does not hold both a preview and an update");
  const [preview, update] = [events.slice(0, start), events.slice(start)].map(readPhase);
  const surprises = [...update.changes].filter(([urn]) => !preview.changes.has(urn)).map(([urn, op]) => `${op} ${urn}`);
  assert.ok(surprises.length === 0, `applied, but not previewed:\n${surprises.join("\n")}`);
  return { preview, update };
}
