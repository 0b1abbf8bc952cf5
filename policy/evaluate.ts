import type { Resource } from "./resource";
import type { Level, Rule } from "./rule";

/** A rule as a settings file leaves it. */
export interface ConfiguredRule {
  readonly rule: Rule;
  readonly level: Level;
  readonly settings: Readonly<Record<string, unknown>>;
}

export interface Violation {
  readonly rule: string;
  readonly level: Level;
  readonly resource: string;
  readonly message: string;
  /** The reason of the waiver that excuses it. */
  readonly waived?: string;
}

export interface Verdict {
  readonly violations: Violation[];
  /** Waivers that excuse nothing. */
  readonly unusedWaivers: { readonly rule: string; readonly resource: string }[];
}

/** Runs the rules without the engine. Unlike the engine, it also reports what the waivers hide. */
export function evaluate(rules: readonly ConfiguredRule[], resources: readonly Resource[]): Verdict {
  const ordered = resources.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const verdict: Verdict = { violations: [], unusedWaivers: [] };
  for (const { rule, level, settings } of rules.filter((configured) => configured.level !== "disabled")) {
    const { waivers } = rule.schema.parse(settings);
    const check = rule.configure({ ...settings, waivers: [] });
    const used = new Set<string>();
    for (const resource of ordered) {
      const waived = waivers.find((waiver) => waiver.resource === resource.id)?.reason;
      for (const message of check(resource)) {
        verdict.violations.push({ rule: rule.name, level, resource: resource.id, message, waived });
        used.add(resource.id);
      }
    }
    for (const { resource } of waivers)
      if (!used.has(resource)) verdict.unusedWaivers.push({ rule: rule.name, resource });
  }
  return verdict;
}
