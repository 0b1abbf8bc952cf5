/** What stands between a shoot and its next minor. */
import { findingsFor, topicsFor } from "../../components/guards/readiness";
import { tooOldFor } from "../../components/guards/skew";
import { blocking, describeFinding } from "../../components/kubernetes/findings";
import { minorOf, SUGGESTED_PATCHES } from "../../components/kubernetes/versions";
import type { KubeApi } from "../../components/runtime/api";
import { readInside } from "../../components/runtime/inside";
import { formatProblem } from "../../components/spec/problems";
import { verdictsOn } from "../../components/spec/rule";
import { RULES } from "../../components/spec/rules";
import type { DeployedShoot } from "../state";
import { settingsOf } from "../deployed";

export interface NextMinor {
  /** As `1.35`. */
  readonly minor: string;
  /** Each with its remedy. */
  readonly obstacles: readonly string[];
}

/** Undefined on the newest supported minor. */
export async function nextMinorOf(shoot: DeployedShoot, api: KubeApi): Promise<NextMinor | undefined> {
  const minor = minorOf(shoot.intent.version) + 1;
  const version = SUGGESTED_PATCHES[minor];
  if (!version) return undefined;
  const inside = await readInside(api, topicsFor(version));
  const settings = settingsOf(shoot);
  const refused = (on: string) => {
    if (!settings) return [];
    const context = { ...verdictsOn(`shoots.${shoot.name}`), ...settings, name: shoot.name, binaries: on };
    const spec = { ...settings.spec, version: on, emulatedVersion: undefined };
    return RULES.flatMap((rule) => [...rule(spec, context)]).filter(({ warning }) => !warning);
  };
  // Only what the version changes: these settings are without the files that they were read from.
  const today = new Set(refused(shoot.intent.version).map(({ path }) => path));
  const old = tooOldFor(inside.nodes, version);
  const obstacles = [
    ...refused(version)
      .filter(({ path }) => !today.has(path))
      .map(formatProblem),
    ...(old ? [`${old} would be more than three minors behind; upgrade those nodes first`] : []),
    ...blocking(findingsFor(inside, version), settings?.spec.upgrade.accept ?? []).map(describeFinding),
  ];
  return { minor: `1.${minor}`, obstacles };
}
