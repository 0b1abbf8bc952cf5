/** Every refusal that depends on a cluster or on the past. All are pure, and all come before a run's first write. */
import { digestOf } from "../runtime/component";
import { formatProblem, type Problem } from "../spec/problems";
import { objectionsToCloud } from "./cloud";
import { aboutEditors } from "./editors";
import type { Facts, Question } from "./facts";
import { objectionsToVolumes } from "./lost-data";
import { aboutMachines } from "./machines";
import { aboutDNS } from "./node-local-dns";
import { objectionsToExported, objectionsToImport } from "./old-cluster";
import { aboutNodes } from "./old-nodes";
import { aboutTokens } from "./old-tokens";
import { pastRunsOf } from "./past-runs";
import { aboutReadiness } from "./readiness";
import { aboutNewerNodes, aboutSkew } from "./skew";
import { objectionsToOlderState, objectionsToOwner } from "./stale-state";
import { objectionsTo } from "./transitions";
import { objectionsToUncheckedStep } from "./unchecked-step";

/** Those of the first guard that has any, as later ones take the earlier for granted. */
export function refusalsOf(facts: Facts): string[] {
  const below = (problems: Problem[]) => problems.map((problem) => describeProblem(facts.name, problem));
  const guards = [
    () => objectionsToOwner(facts),
    () => below([...objectionsToImport(facts), ...objectionsToExported(facts)]),
    () => below(objectionsToChange(facts)),
    () => below(objectionsToVolumes(facts)),
    () => objectionsToCloud(facts),
    () => objectionsToOlderState(facts),
    () => below(objectionsToUncheckedStep(facts)),
  ];
  for (const guard of guards) {
    const refusals = guard();
    if (refusals.length > 0) return refusals;
  }
  return [];
}

/** For a run that `refusalsOf` lets pass. */
export function questionsOf(facts: Facts): Question[] {
  return [
    aboutNodes,
    aboutSkew,
    aboutNewerNodes,
    aboutReadiness,
    aboutTokens,
    aboutMachines,
    aboutDNS,
    aboutEditors,
  ].flatMap((about) => about(facts));
}

export function describeProblem(shoot: string, problem: Problem): string {
  return formatProblem({ ...problem, path: `shoots.${shoot}.${problem.path}` });
}

function objectionsToChange({ intent, recorded, observed, host }: Facts): Problem[] {
  if (!recorded) return objectionsTo(intent, { tried: intent, finished: undefined, triedMayHaveServed: false });
  if (recorded.seed === host.identity && digestOf(intent) === digestOf(recorded.intent)) return [];
  return objectionsTo(intent, pastRunsOf(recorded.intent, observed));
}
