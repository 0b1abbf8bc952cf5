import type { KubeApi } from "../../runtime/api";
import { waitUntil } from "../../runtime/wait";

const NAME = "kube-controller-manager";
const WAIT_SECONDS = 90;
const FRESH_MS = 4000;

interface LeaderRecord {
  readonly holderIdentity?: string;
  readonly renewTime?: Date | string;
}

async function leaderRecord(shoot: KubeApi, usesLease: boolean): Promise<LeaderRecord | undefined> {
  if (usesLease) return (await shoot.get("Lease", { namespace: "kube-system", name: NAME }))?.spec;
  const endpoints = await shoot.get("Endpoints", { namespace: "kube-system", name: NAME });
  return JSON.parse(
    endpoints?.metadata?.annotations?.["control-plane.alpha.kubernetes.io/leader"] ?? "{}",
  ) as LeaderRecord;
}

/** Undefined once one of the current pods leads and keeps renewing its claim; otherwise what is missing. */
export function waitForLeader(
  shoot: KubeApi,
  currentPods: (() => Promise<string[]>) | undefined,
  usesLease: boolean,
  seconds = WAIT_SECONDS,
): Promise<string | undefined> {
  let firstSeen: number | undefined;
  return waitUntil(seconds, async () => {
    const { holderIdentity, renewTime } = (await leaderRecord(shoot, usesLease)) ?? {};
    if (!holderIdentity || !renewTime) return "nobody holds the lease";
    if (currentPods && !(await currentPods()).some((pod) => holderIdentity.startsWith(`${pod}_`)))
      return `the lease is still held by ${holderIdentity}`;
    const renewed = new Date(renewTime).getTime();
    firstSeen ??= renewed;
    // A record that moves is fresh even if this machine's clock differs from the seed's.
    return Math.abs(Date.now() - renewed) < FRESH_MS || renewed > firstSeen
      ? undefined
      : "its lease is not being renewed";
  });
}
