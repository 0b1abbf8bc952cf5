import { resolve } from "node:path";
import { hasErrors, type Problem, SpecError } from "../components/spec/problems";
import { type ConfiguredRule, evaluate, type Verdict, type Violation } from "../policy/evaluate";
import { resourceOf } from "../policy/resource";
import { configureRules, readSettings } from "./check-settings";
import { type Command, EXIT, InputError, printJSON, printProblems } from "./command";
import { fleetProblems } from "./fleet-rules";
import { renderStack } from "./render";
import { type ValidatedFile, validateStackFile } from "./stack-file";

const outcomeOf = ({ level, waived }: Violation): string => (waived ? "waived" : level);

/** One line for each finding. */
function* findings({ violations, unusedWaivers }: Verdict): Generator<string> {
  for (const violation of violations)
    yield `${outcomeOf(violation)}: ${violation.rule}: ${violation.resource}: ${violation.waived ?? violation.message}`;
  for (const { rule, resource } of unusedWaivers)
    yield `warning: ${rule}: the waiver for ${resource} excuses nothing in this stack; correct or remove it`;
}

const countOf = ({ violations }: Verdict, outcome: string) =>
  violations.filter((violation) => outcomeOf(violation) === outcome).length;

async function check(file: ValidatedFile, rules: readonly ConfiguredRule[]) {
  const rendered = await renderStack({ ...file, warnings: [] });
  printProblems(rendered.warnings);
  const resources = rendered.resources.map(resourceOf);
  const verdict = evaluate(rules, resources);
  const ran = `${rules.filter(({ level }) => level !== "disabled").length} rules, ${resources.filter(({ cluster }) => cluster).length} objects`;
  const found = ["mandatory", "advisory", "waived"].map((outcome) => `${countOf(verdict, outcome)} ${outcome}`);
  return { verdict, summary: `${file.path}: ${ran}: ${found.join(", ")}` };
}

export const command: Command = {
  arguments: ["FILE..."],
  description:
    "Validates stack files, then runs the policy pack's rules on what they render. Of several, it also finds what they must\n" +
    "not share or must agree on. Needs no cluster, network, Pulumi CLI or passphrase. Ends with status 1 if a mandatory\n" +
    "rule is broken, and 2 if a file is wrong or two conflict.",
  example: "seedbed check Pulumi.*.yaml --policy-config production",
  options: {
    "policy-config": {
      value: "FILE",
      description:
        "Levels, settings and waivers, as for `pulumi --policy-pack-config`; or the word production. Default: each stack's reconcile.policyConfig",
    },
    json: { description: 'Print {"violations": [...], "unusedWaivers": [...]} instead of text' },
  },
  async run({ args, values, switches }) {
    const given = values["policy-config"] ? configureRules(readSettings(values["policy-config"])) : undefined;
    const paths = [...new Map(args.map((path) => [resolve(path), path])).values()];
    const [isFleet, isText] = [paths.length > 1, !switches.has("json")];
    const validated: ValidatedFile[] = [];
    const problems: Problem[] = [];
    const all = { violations: [] as Violation[], unusedWaivers: [] as Verdict["unusedWaivers"][number][] };
    for (const path of paths) {
      const named = (found: readonly Problem[]) =>
        found.map((one) => (isFleet && !one.path.startsWith(path) ? { ...one, path: `${path}: ${one.path}` } : one));
      const marked = <Finding>(list: readonly Finding[]) => list.map((one) => (isFleet ? { file: path, ...one } : one));
      try {
        const file = validateStackFile(path);
        validated.push(file);
        printProblems(named(file.warnings));
        const { policyConfig } = file.spec.reconcile;
        const rules = given ?? configureRules(readSettings(policyConfig, "reconcile.policyConfig"));
        const { verdict, summary } = await check(file, rules);
        all.violations.push(...marked(verdict.violations));
        all.unusedWaivers.push(...marked(verdict.unusedWaivers));
        if (!isText) continue;
        for (const line of findings(verdict)) process.stderr.write(`${isFleet ? `${path}: ` : ""}${line}\n`);
        process.stdout.write(`${summary}\n`);
      } catch (error) {
        if (!isFleet || !(error instanceof SpecError || error instanceof InputError)) throw error;
        problems.push(...(error instanceof SpecError ? named(error.problems) : [{ path, message: error.message }]));
      }
    }
    if (isFleet) problems.push(...fleetProblems(validated, validated.length === paths.length));
    printProblems(problems);
    if (!isText) printJSON(isFleet ? { ...all, problems: problems.map(({ reads, ...problem }) => problem) } : all);
    return hasErrors(problems) ? EXIT.wrongInput : countOf(all, "mandatory") > 0 ? EXIT.failed : EXIT.ok;
  },
};
