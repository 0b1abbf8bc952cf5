import { minorOf, NEWEST_MINOR, OLDEST_MINOR, SUGGESTED_PATCHES } from "../kubernetes/versions";
import { ALL_IMAGE_NAMES, CONTAINER_NAMES } from "./override-names";
import { dotted, type Problem } from "./problems";
import { type ShootRule, verdictsOn } from "./rule";
import type { ShootSpec } from "./shoot";
import { didYouMean } from "./wording";

/** Not a `ShootRule`: the rules may rely on a version that has passed it. */
export function versionProblems(
  { version, allowUnsupportedMinor }: Pick<ShootSpec, "version" | "allowUnsupportedMinor">,
  path: string,
): Problem[] {
  const { error, warning } = verdictsOn(path);
  const minor = minorOf(version);
  const unsupported = `${version} is not supported: shoots run on 1.${OLDEST_MINOR} to 1.${NEWEST_MINOR}`;
  const use = (supported: number) => `${unsupported}; use one such as "${SUGGESTED_PATCHES[supported]}"`;
  if (!version.startsWith("1.")) return [error("version", use(NEWEST_MINOR))];
  // No opting in here: older API servers cannot read the authentication file that Seedbed writes.
  if (minor < OLDEST_MINOR) return [error("version", use(OLDEST_MINOR))];
  if (minor > NEWEST_MINOR) {
    const advice = `it gets the flags and addons of 1.${NEWEST_MINOR}, so try it on a shoot that you can lose`;
    if (allowUnsupportedMinor === `1.${minor}`) return [warning("version", `${unsupported}; ${advice}`)];
    const optIn = `or try it at your own risk with allowUnsupportedMinor: "1.${minor}"`;
    return [error("version", `${use(NEWEST_MINOR)}, ${optIn}`)];
  }
  if (allowUnsupportedMinor === undefined) return [];
  return [
    warning("allowUnsupportedMinor", `"${allowUnsupportedMinor}" has no effect on version ${version}; remove it`),
  ];
}

/** etcd keeps its majority through the loss of a zone only with a member in each of three. */
const FEWEST_ZONES = 3;

const zonesSuffice: ShootRule = function* ({ highAvailability }, { seed: { zones }, error }) {
  const message = `zone needs ${FEWEST_ZONES} different seed.zones, and there are ${zones.length}; list the seed's zones there, or use highAvailability: node`;
  if (highAvailability === "zone" && zones.length < FEWEST_ZONES)
    yield error("highAvailability", message, "seed.zones");
};

const overridesHaveTargets: ShootRule = (shoot, { path }) => {
  const unknown = (block: "images" | "resources", what: string, known: readonly string[]) =>
    Object.keys(shoot[block])
      .filter((name) => !known.includes(name))
      .map((name) => ({
        path: dotted(path, block, name),
        message: `Seedbed has no ${what} of this name; ${didYouMean(name, known)}`,
      }));
  return [...unknown("images", "image", ALL_IMAGE_NAMES), ...unknown("resources", "container", CONTAINER_NAMES)];
};

export const shootRules: readonly ShootRule[] = [zonesSuffice, overridesHaveTargets];
