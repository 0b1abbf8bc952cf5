import { readFileSync } from "node:fs";
import { z } from "zod";
import { type Problem, SpecError } from "../components/spec/problems";
import { isMap } from "../components/spec/values";
import { didYouMean, show } from "../components/spec/wording";
import type { ConfiguredRule } from "../policy/evaluate";
import production from "../policy/production.json";
import { type Level, LEVELS, type Rule } from "../policy/rule";
import { RULES } from "../policy/rules";
import { InputError } from "./command";

/** The content of a settings file; `production` is the one that comes with the pack. */
export function readSettings(file: string | undefined): unknown {
  if (file === undefined) return {};
  if (file === "production") return production;
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    throw new InputError(
      `--policy-config: cannot read ${file} (${(error as Error).message}); give a JSON file, or the word production`,
    );
  }
}

/** Reads settings as `pulumi --policy-pack-config` does: a rule's own level beats `all`, which beats its default. Throws a SpecError. */
export function configureRules(file: unknown): ConfiguredRule[] {
  if (!isMap(file))
    throw new SpecError([
      { path: "--policy-config", message: `holds ${show(file)}; write a map from rule names to their settings` },
    ]);
  const names = ["all", ...RULES.map(({ name }) => name)];
  const problems: Problem[] = Object.keys(file)
    .filter((name) => !names.includes(name))
    .map((name) => {
      return { path: name, message: `is not a rule; ${didYouMean(name, names, "docs/policy.md lists them")}` };
    });
  const all = entryOf("all", file.all, problems);
  const rules = RULES.map((rule) => {
    const { level = all.level ?? rule.level, settings } = entryOf(rule.name, file[rule.name], problems);
    problems.push(...settingProblems(rule, settings));
    return { rule, level, settings };
  });
  if (problems.length > 0) throw new SpecError(problems);
  return rules;
}

function entryOf(
  name: string,
  entry: unknown,
  problems: Problem[],
): { level?: Level; settings: Record<string, unknown> } {
  const { enforcementLevel, ...settings } = isMap(entry) ? entry : { enforcementLevel: entry };
  const level = z.enum(LEVELS).optional().safeParse(enforcementLevel);
  if (!level.success)
    problems.push({ path: name, message: `${show(enforcementLevel)} is not a level; use one of ${LEVELS.join(", ")}` });
  return { level: level.data, settings };
}

function settingProblems(rule: Rule, settings: unknown): Problem[] {
  return (rule.schema.safeParse(settings).error?.issues ?? []).map(({ path, message }) => {
    return {
      path: [rule.name, ...path.map(String)].join("."),
      message: `${message}; docs/policy.md describes the settings`,
    };
  });
}
