import { API_SERVER } from "../kubernetes/names";
import { minorOf } from "../kubernetes/versions";
import type { Problem } from "../spec/problems";
import { type Facts, objection } from "./facts";
import { deploymentIn } from "./observe";

/** The checks of a change of minor need the API servers that the shoot has now. */
export function objectionsToUncheckedStep({ spec, intent, recorded, observed }: Facts): Problem[] {
  const { finished } = observed.record;
  const hasServed = finished ?? (!observed.uid && recorded?.data);
  if (!recorded || !hasServed || intent.goesBackWith || deploymentIn(observed, API_SERVER)) return [];
  const last = (finished ?? recorded.intent).version;
  const isKnown = [last, recorded.intent.version].map(minorOf).includes(minorOf(intent.version));
  const isWaived = !spec.upgrade.rehearse && minorOf(intent.version) > minorOf(last);
  return objection(
    "version",
    !isKnown &&
      !isWaived &&
      `cannot be rehearsed, since the seed has no API server of this shoot; first bring the shoot back with "${last}" in a run of its own`,
  );
}
