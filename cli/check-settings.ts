import { readFileSync } from "node:fs";
import { dotted, type Problem, SpecError } from "../components/spec/problems";
import { isMap } from "../components/spec/values";
import { didYouMean, show } from "../components/spec/wording";
import type { ConfiguredRule } from "../policy/evaluate";
import production from "../policy/production.json";
import { LEVELS } from "../policy/rule";
import { RULES } from "../policy/rules";
import { InputError } from "./command";

/** The content of a settings file; `production` is the one that comes with the pack. */
export function readSettings(file: string | undefined, field = "--policy-config"): unknown {
  if (file === undefined) return {};
  if (file === "production") return production;
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    throw new InputError(
      `${field}: cannot read ${file} (${(error as Error).message}); give a JSON file, or the word production`,
    );
  }
}

/** Reads settings as `pulumi --policy-pack-config` does: a rule's own level beats `all`, which beats its default. Throws a SpecError. */
export function configureRules(file: unknown): ConfiguredRule[] {
  if (!isMap(file)) {
    const message = `holds ${show(file)}; write a map from rule names to their settings`;
    throw new SpecError([{ path: "--policy-config", message }]);
  }
  const names = ["all", ...RULES.map(({ name }) => name)];
  const problems: Problem[] = Object.keys(file)
    .filter((name) => !names.includes(name))
    .map((name) => ({ path: name, message: `is not a rule; ${didYouMean(name, names, "docs/policy.md lists them")}` }));
  const entryOf = (name: string) => {
    const { enforcementLevel: given, ...settings } = isMap(file[name]) ? file[name] : { enforcementLevel: file[name] };
    const level = LEVELS.find((known) => known === given);
    if (given !== level)
      problems.push({ path: name, message: `${show(given)} is not a level; use one of ${LEVELS.join(", ")}` });
    return { level, settings };
  };
  const all = entryOf("all");
  const rules = RULES.map((rule) => {
    const { level = all.level ?? rule.level, settings } = entryOf(rule.name);
    for (const { path, message } of rule.schema.safeParse(settings).error?.issues ?? [])
      problems.push({ path: dotted(rule.name, ...path), message: `${message}; docs/policy.md describes the settings` });
    return { rule, level, settings };
  });
  if (problems.length > 0) throw new SpecError(problems);
  return rules;
}
