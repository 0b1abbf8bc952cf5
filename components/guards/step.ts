/** Which way a run takes a shoot's minor. */
import { isDeepStrictEqual } from "node:util";
import { API_SERVER, VERSION_LABEL } from "../kubernetes/names";
import { minorInTag, minorOf } from "../kubernetes/versions";
import { binariesOf, type Intent } from "../records/intent";
import { deploymentIn, type Observed } from "./observe";
import type { PastRuns } from "./past-runs";
import { goesBack, lastWriter } from "./versions";

export interface Step {
  /** Of the minor that the API servers act as, if they have yet to take it. */
  readonly minor?: "up" | "back";
  /** Likewise of their binaries. */
  readonly binaries?: "up" | "back";
  /** The shoot goes back, though its API servers may have done so already. */
  readonly isRollback?: boolean;
  /** Nothing that the other parts need of the API servers changes with it, so those can come last. */
  readonly canReverse?: boolean;
}

const direction = (from: number, to: number) => (to > from ? "up" : to < from ? "back" : undefined);

export function stepOf(now: Intent, past: PastRuns | undefined, observed: Observed): Step {
  const deployment = deploymentIn(observed, API_SERVER);
  if (!past || !deployment || now.mode !== "awake") return {};
  // Either no run has got as far as an API server, or the seed has lost its record.
  if (!past.finished && past.servingMinor === undefined) return {};
  const { metadata, spec } = deployment.spec?.template ?? {};
  // Pods that never started leave the shoot where it was, whatever their Deployment says.
  const written = lastWriter(past);
  const given = minorOf(metadata?.labels?.[VERSION_LABEL] ?? written.version);
  const isOfNoAccount = past.finished && !past.triedMayHaveServed && given !== minorOf(written.version);
  const [minor, binaries] = isOfNoAccount
    ? [minorOf(written.version), minorOf(binariesOf(written))]
    : [given, minorInTag(spec?.containers[0]?.image) ?? minorOf(binariesOf(written))];
  const isSame = (["rotation", "routing", "etcdMembers"] as const).every((key) =>
    isDeepStrictEqual(now[key], (past.finished ?? past.tried)[key]),
  );
  return {
    minor: direction(minor, minorOf(now.version)),
    binaries: direction(binaries, now.apiServerMinor ?? minorOf(binariesOf(now))),
    isRollback: goesBack(now.version, past),
    canReverse: isSame && Boolean(deployment.status?.readyReplicas),
  };
}
