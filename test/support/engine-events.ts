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

/** The changes and diagnostics of each phase in a log: a preview, and then the update if there was one. */
export function readPhases(log) {
  const phases = [];
  for (const line of log.split("\n").filter(Boolean)) {
    const event = JSON.parse(line);
    // Each phase counts its events from 0.
    if (event.sequence === 0) phases.push([]);
    phases.at(-1).push(event);
  }
  return phases.map(readPhase);
}

/** Fails if the update changed a resource that the preview did not list as changing. */
export function assertPreviewed(preview, update) {
  const surprises = [...update.changes].filter(([urn]) => !preview.changes.has(urn)).map(([urn, op]) => `${op} ${urn}`);
  assert.ok(surprises.length === 0, `applied, but not previewed:\n${surprises.join("\n")}`);
}

/** The one diagnostic that says what a run will do to the shoot `web`. */
export function summaryIn(diagnostics) {
  const summaries = diagnostics.filter((message) => message.startsWith("shoots.web: this run"));
  assert.equal(summaries.length, 1, `expected one summary among:\n${diagnostics.join("\n")}`);
  return summaries[0];
}
