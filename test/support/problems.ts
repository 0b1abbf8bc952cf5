import assert from "node:assert/strict";
import { parseStack } from "../../components/spec/parse";
import { formatProblem, SpecError } from "../../components/spec/problems";

/** The lines that a user would see, whether or not the config is refused. */
export function linesOf(validate: () => { warnings }) {
  try {
    return validate().warnings.map(formatProblem);
  } catch (error) {
    assert.ok(error instanceof SpecError, error.stack);
    return error.problems.map(formatProblem);
  }
}

export const stackLines = (config, stack = "prod") => linesOf(() => parseStack(config, stack));

/** Those of a shoot `web`, without the `shoots.web.` that begins their paths. */
export function shootLines(shoot, seed = {}) {
  return stackLines({ seed, shoots: { web: { version: "1.34.3", ...shoot } } }).map((line) =>
    line.replace(/^(warning: )?shoots\.web\./, "$1"),
  );
}

/** Exactly one line for each pattern, in order. */
export function assertLines(lines, ...patterns) {
  assert.equal(lines.length, patterns.length, `the lines are:\n${lines.join("\n")}`);
  patterns.forEach((pattern, index) => assert.match(lines[index], pattern));
}
