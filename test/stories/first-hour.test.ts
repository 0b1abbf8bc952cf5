import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run, sandbox, succeeds } from "../support/stack";

const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");
const blocksOf = (text) =>
  [...text.matchAll(/^```(\w+)\n([^]*?)^```/gm)].map(([, language, body]) => ({ language, body }));

/** The page's blocks as one script, but for the first, which opens the shell. */
const TOUR = blocksOf(page("first-hour.md"))
  .slice(1)
  .map(({ language, body }) => (language === "yaml" ? `cat >> Pulumi.staging.yaml <<'END'\n${body}END\n` : body))
  .join("");

async function walk(script) {
  const { output } = await run("bash", [
    "-c",
    `exec 2>&1\ntrap 'echo "FAILED $BASH_COMMAND"' ERR\ntrap 'jobs -p | xargs -r kill' EXIT\n${script}`,
  ]);
  rmSync(join(ROOT, ".sandbox/s3"), { recursive: true, force: true });
  const failed = [...output.matchAll(/^FAILED (\S+ \S+)/gm)].map(([, command]) => command);
  assert.deepEqual(
    failed,
    ["kubectl --kubeconfig", "npx seedbed", "pulumi up", "pulumi preview", "pulumi destroy"],
    output,
  );
  const seen = [
    /^hello-\w+-\w+$/m,
    /must join again.*demo-worker/,
    /^node\/demo-worker condition met/m,
    /Server Version: v1\.33\.4/,
    /profiling/,
    /Server Version: v1\.34\.3/,
    /deleted +ConfigMap +shop +prices/,
    /^Brought back/m,
    /^prices +1/m,
    /^precious +0/m,
    /^web: healthy/m,
    /protect/,
  ];
  let rest = output;
  for (const pattern of seen) {
    assert.ok(pattern.test(rest), `${pattern} does not follow in:\n${rest}`);
    rest = rest.slice(rest.search(pattern));
  }
}

describe("the first hour, as its page has it", () => {
  before(() => sandbox("start"));

  after(async () => {
    await sandbox("worker", "remove", "demo-worker");
    await succeeds(run("pulumi", ["destroy", "--yes", "--skip-preview", "--stack", "dev"]));
  });

  it("does what the page says, and is refused only where it says so", () => walk(TOUR)).timeout(30 * 60_000);
});
