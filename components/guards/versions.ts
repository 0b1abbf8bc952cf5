/** The steps that a shoot's minor may take: up by one, and back to where that came from. */
import { MAX_KUBELET_SKEW, minorOf, SUGGESTED_PATCHES } from "../kubernetes/versions";
import { binariesOf, type Intent } from "../records/intent";
import type { Problem } from "../spec/problems";
import type { PastRuns } from "./past-runs";

type Past = Pick<PastRuns, "tried" | "finished" | "triedMayHaveServed">;

/** The run whose API servers may have been the last to write. */
export const lastWriter = ({ tried, finished, triedMayHaveServed }: Past): Intent =>
  triedMayHaveServed || !finished ? tried : finished;

/** The newest minor that may have written, which a rollback that has not finished does not lower. */
const newestWriter = (past: Past): Intent =>
  past.finished && minorOf(past.finished.version) > minorOf(lastWriter(past).version)
    ? past.finished
    : lastWriter(past);

export const goesBack = (version: string, past: Past | undefined): boolean =>
  past !== undefined && minorOf(version) < minorOf(newestWriter(past).version);

/** What the intent of a run remembers of the way back. `restore` is the config's, and `isDue` says that it has yet to run. */
export function wayBack(
  version: string,
  past: Past | undefined,
  restore?: { readonly id: string; readonly isDue: boolean },
): Pick<Intent, "upgradedFrom" | "goesBackWith"> {
  if (!past?.finished && !past?.triedMayHaveServed) return {};
  const [written, { tried, finished }] = [newestWriter(past), past];
  if (goesBack(version, past)) {
    const isUnderWay = tried.goesBackWith === restore?.id && minorOf(tried.version) === minorOf(version);
    return restore && (restore.isDue || isUnderWay) ? { goesBackWith: restore.id } : {};
  }
  const upgradedFrom =
    minorOf(version) === minorOf(written.version) ? written.upgradedFrom : (finished ?? tried).version;
  // The restore's id stays until the next change of the config, or the run after it would differ.
  const goesBackWith =
    minorOf(version) === minorOf(written.version) && restore?.id === written.goesBackWith ? restore?.id : undefined;
  return { ...(upgradedFrom && { upgradedFrom }), ...(goesBackWith && { goesBackWith }) };
}

const suggest = (minor: number) => `1.${minor} (such as "${SUGGESTED_PATCHES[minor] ?? `1.${minor}.0`}")`;

export function versionObjections(now: Intent, past: Past): Problem[] {
  const problem = (message: string) => [{ path: now.binaries ? "emulatedVersion" : "version", message }];
  const [wanted, settled] = [minorOf(now.version), past.finished ?? past.tried];
  const asked = now.binaries ? `1.${wanted}` : now.version;
  if (goesBack(now.version, past)) {
    const { version, upgradedFrom } = newestWriter(past);
    // An earlier release did not note where an upgrade came from.
    const from = upgradedFrom ?? (minorOf(settled.version) < minorOf(version) ? settled.version : undefined);
    if (now.goesBackWith || (from && minorOf(from) === wanted)) return [];
    const limit = from
      ? `it can go back only to ${from}`
      : "it can go back only to the minor that its last upgrade came from, and only once";
    return problem(
      `${asked} is a downgrade from ${version}, which may have written data that this minor cannot read; ${limit}. ` +
        `Use ${suggest(minorOf(from ?? version))}, or set etcd.restore to a backup that 1.${wanted} made`,
    );
  }
  if (wanted > minorOf(settled.version) + 1) {
    return problem(
      `${asked} skips a minor, as ${settled.version} is the last version that was rolled out in full; go to ${suggest(minorOf(settled.version) + 1)} first`,
    );
  }
  if (settled.oldestKubelet > 0 && wanted - settled.oldestKubelet > MAX_KUBELET_SKEW) {
    return problem(
      `${asked} would leave a pool on 1.${settled.oldestKubelet} more than three minors behind; first move the pools to ${suggest(wanted - MAX_KUBELET_SKEW)} or later in a run of its own`,
    );
  }
  return [];
}

/** An override of the image, or its removal, must not take a step that `version` does not. */
export function imageObjections(now: Intent, { servingMinor, tried, finished }: PastRuns): Problem[] {
  const [own, settled] = [minorOf(binariesOf(now)), minorOf(binariesOf(finished ?? tried))];
  const wanted = now.apiServerMinor ?? own;
  const running = servingMinor ?? finished?.apiServerMinor ?? settled;
  const isPinned = now.apiServerMinor !== undefined || finished?.apiServerMinor !== undefined;
  const followsVersion = wanted === own && running === settled;
  if (!isPinned || wanted === running || followsVersion || (wanted === running + 1 && now.mode === "awake")) return [];
  const message = `would take the API server from 1.${running} to 1.${wanted}, and it can only go up, one minor at a time and awake; use an image of 1.${running} or 1.${running + 1}`;
  return [{ path: "images.kubeAPIServer", message }];
}
