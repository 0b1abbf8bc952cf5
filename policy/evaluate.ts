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
  readonly violations: readonly Violation[];
  /** Waivers that excuse nothing. */
  readonly unusedWaivers: readonly { readonly rule: string; readonly resource: string }[];
}

/** Runs the rules without the engine. Unlike the engine, it also reports what the waivers hide. */
export function evaluate(rules: readonly ConfiguredRule[], resources: readonly Resource[]): Verdict {
  const ordered = resources.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const verdicts = rules
    .filter(({ level }) => level !== "disabled")
    .map(({ rule, level, settings }) => {
      const { waivers } = rule.schema.parse(settings);
      const check = rule.configure({ ...settings, waivers: [] });
      const violations = ordered.flatMap((resource) =>
        [...check(resource)].map((message) => {
          return {
            rule: rule.name,
            level,
            resource: resource.id,
            message,
            waived: waivers.find((waiver) => waiver.resource === resource.id)?.reason,
          };
        }),
      );
      const unused = waivers.filter(({ resource }) => !violations.some((violation) => violation.resource === resource));
      return { violations, unusedWaivers: unused.map(({ resource }) => ({ rule: rule.name, resource })) };
    });
  return {
    violations: verdicts.flatMap(({ violations }) => violations),
    unusedWaivers: verdicts.flatMap(({ unusedWaivers }) => unusedWaivers),
  };
}
