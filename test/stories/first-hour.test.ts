import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { copyExample, installPacked } from "../support/package";
import { ROOT, run, sandbox, succeeds } from "../support/stack";

const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");
const blocksOf = (text) =>
  [...text.matchAll(/^```(\w+)\n([^]*?)^```/gm)].map(([, language, body]) => ({ language, body }));

/** The page's blocks as one script, but for the first, which opens the shell. */
const TOUR = blocksOf(page("first-hour.md"))
  .slice(1)
  .map(({ language, body }) => (language === "yaml" ? `cat >> Pulumi.staging.yaml <<'END'\n${body}END\n` : body))
  .join("");

async function walk(script, cwd) {
  const env = { ...process.env, CHECKOUT: ROOT };
  const { output } = await run(
    "bash",
    ["-c", `trap 'echo "FAILED $BASH_COMMAND"' ERR\ntrap 'jobs -p | xargs -r kill' EXIT\n${script}`],
    { cwd, env },
  );
  rmSync(join(ROOT, ".sandbox/s3"), { recursive: true, force: true });
  const failed = [...output.matchAll(/^FAILED (\S+ \S+)/gm)].map(([, command]) => command);
  assert.deepEqual(failed, ["npx seedbed", "pulumi up", "pulumi preview", "pulumi destroy"], output);
  const seen = [
    /^hello-\w+-\w+$/m,
    /Server Version: v1\.33\.4/,
    /profiling/,
    /Server Version: v1\.34\.3/,
    /^precious +0/m,
    /^web: healthy/m,
    /protect/,
  ];
  assert.match(output, new RegExp(seen.map(({ source }) => source).join("[^]*?"), "m"));
  await succeeds(run("kubectl", ["--kubeconfig", ".sandbox/demo.kubeconfig", "delete", "deployment,service", "hello"]));
}

describe("the first hour, as its page has it", () => {
  before(() => sandbox("start"));

  after(async () => {
    await sandbox("worker", "remove", "demo-worker");
    await succeeds(run("pulumi", ["destroy", "--yes", "--skip-preview", "--stack", "dev"]));
  });

  it("works in a checkout", () => walk(TOUR, ROOT));

  it("works with the installed package and the library page's program for stack files", async () => {
    const folder = copyExample();
    await installPacked(folder);
    const [project, program] = blocksOf(page("library.md"));
    writeFileSync(join(folder, "Pulumi.yaml"), project.body);
    writeFileSync(join(folder, "index.ts"), program.body);
    symlinkSync(join(ROOT, ".sandbox"), join(folder, ".sandbox"));
    await walk(
      TOUR.replaceAll("npm run", 'npm --prefix "$CHECKOUT" run').replace(
        "--policy-pack policy",
        "--policy-pack node_modules/seedbed/policy",
      ),
      folder,
    );
    rmSync(folder, { recursive: true });
  });
});
