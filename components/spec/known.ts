import { minorOf } from "../kubernetes/versions";
import facts from "./kubernetes-facts.json";
import { dotted, type Problem } from "./problems";
import { didYouMean } from "./wording";

type Table = Exclude<keyof typeof facts, "versions">;
export type Program = Exclude<Table, "featureGates" | "admissionPlugins">;

const MINORS = facts.versions.map(minorOf);

/** What the real binaries said of a name. scripts/kubernetes-facts.ts asks them. */
interface Knowledge {
  /** False for a minor newer than any that was asked; the rest is then of the newest that was. */
  readonly isExact: boolean;
  readonly minor: string;
  readonly isPresent: boolean;
  readonly lockedTo: boolean | undefined;
  /** Why an absent name is absent, or what may have been meant. */
  readonly hint: string;
  readonly wasRemoved: boolean;
}

function lookUp(table: Table, name: string, version: string): Knowledge {
  const rows: Readonly<Record<string, string>> = facts[table];
  const index = Math.max(
    MINORS.findLastIndex((minor) => minor <= minorOf(version)),
    0,
  );
  const marks = [...(Object.hasOwn(rows, name) ? (rows[name] ?? "") : "")];
  const mark = marks[index] ?? "-";
  const [first, last] = [marks.findIndex((other) => other !== "-"), marks.findLastIndex((other) => other !== "-")];
  const wasRemoved = last >= 0 && last < index;
  const hint = () => {
    if (wasRemoved) return `1.${MINORS[last]} was the last to have it, so remove it`;
    if (first > index) return `it came in 1.${MINORS[first]}, so upgrade or remove it`;
    return didYouMean(
      name,
      Object.keys(rows).filter((other) => rows[other]?.[index] !== "-"),
      "check its spelling, or remove it",
    );
  };
  const [isExact, isPresent] = [MINORS[index] === minorOf(version), mark !== "-"];
  return {
    isExact,
    isPresent,
    wasRemoved,
    minor: `1.${MINORS[index]}`,
    lockedTo: { T: true, F: false }[mark],
    hint: isPresent ? "" : hint(),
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
    const problem = (message: string, warning = false) => [{ path: dotted(path, name), message, warning }];
    if (lockedTo === !value)
      return problem(`${value} is refused, since Kubernetes ${minor} has this gate locked to ${lockedTo}; remove it`);
    if (!isPresent && (isExact || wasRemoved))
      return problem(`Kubernetes ${version} has no such feature gate; ${hint}`);
    if (isExact) return [];
    const newest = isPresent ? "has this one" : `lacks this one (${hint})`;
    return problem(
      `the gates of ${version} are not known to Seedbed, and ${minor} ${newest}; check the release notes, as a wrong gate stops the program`,
      true,
    );
  });
}

export function admissionPluginProblems(path: string, names: readonly string[], version: string): Problem[] {
  return names.flatMap((name) => {
    const { isExact, isPresent, wasRemoved, minor, hint } = lookUp("admissionPlugins", name, version);
    const isCertain = isExact || wasRemoved;
    return isPresent
      ? []
      : [
          {
            path,
            warning: !isCertain,
            message: `${name} is not an admission plugin of Kubernetes ${isCertain ? version : minor}; ${hint}`,
          },
        ];
  });
}

/** Only ever a warning: a program takes some flags that its help does not list. */
export function unknownFlagProblems(
  path: string,
  names: readonly string[],
  program: Program,
  version: string,
): Problem[] {
  return names.flatMap((name) => {
    const { isPresent, minor, hint } = lookUp(program, name, version);
    return isPresent
      ? []
      : [
          {
            path: dotted(path, name),
            warning: true,
            message: `${program} ${minor} lists no such flag, and an unknown flag stops it; ${hint}`,
          },
        ];
  });
}
