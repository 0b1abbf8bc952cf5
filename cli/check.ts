import { evaluate, type Verdict, type Violation } from "../policy/evaluate";
import { resourceOf } from "../policy/resource";
import { configureRules, readSettings } from "./check-settings";
import { type Command, EXIT, printJSON, printProblems } from "./command";
import { renderFile } from "./render";

const outcomeOf = ({ level, waived }: Violation): string => (waived ? "waived" : level);

/** One line for each finding. */
function* findings({ violations, unusedWaivers }: Verdict): Generator<string> {
  for (const violation of violations)
    yield `${outcomeOf(violation)}: ${violation.rule}: ${violation.resource}: ${violation.waived ?? violation.message}`;
  for (const { rule, resource } of unusedWaivers)
    yield `warning: ${rule}: the waiver for ${resource} excuses nothing in this stack; correct or remove it`;
}

export const command: Command = {
  arguments: ["FILE"],
  description:
    "Judges a stack file, then runs the policy pack's rules on what it renders. Needs no cluster, network, Pulumi CLI\n" +
    "or passphrase. Ends with status 1 if a mandatory rule is broken.",
  example: "seedbed check Pulumi.prod.yaml --policy-config production",
  options: {
    "policy-config": {
      value: "FILE",
      description: "Levels, settings and waivers, as for `pulumi --policy-pack-config`; or the word production",
    },
    json: { description: 'Print {"violations": [...], "unusedWaivers": [...]} instead of text' },
  },
  async run({ args: [file = ""], values, switches }) {
    const rules = configureRules(readSettings(values["policy-config"]));
    const rendering = await renderFile(file);
    printProblems(rendering.warnings);
    const resources = rendering.resources.map(resourceOf);
    const verdict = evaluate(rules, resources);
    const count = (outcome: string) =>
      verdict.violations.filter((violation) => outcomeOf(violation) === outcome).length;
    if (switches.has("json")) {
      printJSON(verdict);
    } else {
      for (const line of findings(verdict)) process.stderr.write(`${line}\n`);
      const ran = `${rules.filter(({ level }) => level !== "disabled").length} rules, ${resources.filter(({ cluster }) => cluster).length} objects`;
      const found = ["mandatory", "advisory", "waived"].map((outcome) => `${count(outcome)} ${outcome}`);
      process.stdout.write(`${file}: ${ran}: ${found.join(", ")}\n`);
    }
    return count("mandatory") > 0 ? EXIT.failed : EXIT.ok;
  },
};
