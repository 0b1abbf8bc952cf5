import { minorOf } from "../kubernetes/versions";
import facts from "./kubernetes-facts.json";
import { dotted, type Problem, warning } from "./problems";
import { didYouMean } from "./wording";

type Table = Exclude<keyof typeof facts, "versions">;
export type Program = Exclude<Table, "featureGates" | "admissionPlugins">;

const MINORS = facts.versions.map(minorOf);

/** What the real binaries said of a name. scripts/kubernetes-facts.ts asks them. */
function lookUp(table: Table, name: string, version: string) {
  const rows: Readonly<Record<string, string>> = facts[table];
  const reached = MINORS.filter((minor) => minor <= minorOf(version));
  const index = Math.max(reached.length - 1, 0);
  const marks = [...(Object.hasOwn(rows, name) ? (rows[name] ?? "") : "")];
  const mark = marks[index] ?? "-";
  const [first, last] = [marks.findIndex((other) => other !== "-"), marks.findLastIndex((other) => other !== "-")];
  const wasRemoved = last >= 0 && last < index;
  const hint = () => {
    if (wasRemoved) return `1.${MINORS[last]} was the last to have it, so remove it`;
    if (first > index) return `it came in 1.${MINORS[first]}, so upgrade or remove it`;
    const present = Object.keys(rows).filter((other) => rows[other]?.[index] !== "-");
    return didYouMean(name, present, "check its spelling, or remove it");
  };
  return {
    /** False for a minor newer than any that was asked; the rest is then of the newest that was. */
    isExact: MINORS[index] === minorOf(version),
    minor: `1.${MINORS[index]}`,
    isPresent: mark !== "-",
    wasRemoved,
    lockedTo: { T: true, F: false }[mark],
    /** Why an absent name is absent, or what may have been meant. */
    hint: mark === "-" ? hint() : "",
  };
}

/** An unknown or locked gate stops a program at its start. What was locked or removed in one minor is so in all later ones. */
export function featureGateProblems(
  path: string,
  gates: Readonly<Record<string, boolean>>,
  version: string,
): Problem[] {
  return Object.entries(gates).flatMap(([name, value]): Problem[] => {
    const { isExact, isPresent, wasRemoved, lockedTo, minor, hint } = lookUp("featureGates", name, version);
    const problem = (message: string) => [{ path: dotted(path, name), message }];
    if (lockedTo === !value)
      return problem(`${value} is refused, since Kubernetes ${minor} has this gate locked to ${lockedTo}; remove it`);
    if (!isPresent && (isExact || wasRemoved))
      return problem(`Kubernetes ${version} has no such feature gate; ${hint}`);
    if (isExact) return [];
    const newest = isPresent ? "has this one" : `lacks this one (${hint})`;
    const message = `the gates of ${version} are not known to Seedbed, and ${minor} ${newest}; check the release notes, as a wrong gate stops the program`;
    return [warning(dotted(path, name), message)];
  });
}

export function* admissionPluginProblems(path: string, names: readonly string[], version: string): Generator<Problem> {
  for (const name of names) {
    const { isExact, isPresent, wasRemoved, minor, hint } = lookUp("admissionPlugins", name, version);
    const isCertain = isExact || wasRemoved;
    const message = `${name} is not an admission plugin of Kubernetes ${isCertain ? version : minor}; ${hint}`;
    if (!isPresent) yield { path, message, warning: !isCertain };
  }
}

/** Only ever a warning: a program takes some flags that its help does not list. */
export function* unknownFlagProblems(path: string, names: readonly string[], program: Program, version: string) {
  for (const name of names) {
    const { isPresent, minor, hint } = lookUp(program, name, version);
    const message = `${program} ${minor} lists no such flag, and an unknown flag stops it; ${hint}`;
    if (!isPresent) yield warning(dotted(path, name), message);
  }
}
