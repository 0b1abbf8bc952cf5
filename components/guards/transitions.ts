import { isDeepStrictEqual } from "node:util";
import parseVersion from "semver/functions/parse";
import { amountOf } from "../kubernetes/units";
import { nextRotation, ROTATED, type Rotation } from "../pki/rotation";
import type { Intent } from "../records/intent";
import { ownIssuer } from "../spec/control-plane";
import type { Problem } from "../spec/problems";
import { objection } from "./facts";
import type { PastRuns } from "./past-runs";
import { imageObjections, versionObjections } from "./versions";

/** Why the shoot cannot go from its past to `now`, with paths below the shoot. */
export function objectionsTo(now: Intent, past: PastRuns): Problem[] {
  // What the seed holds under another name says nothing of this shoot.
  if (now.namespace !== past.tried.namespace)
    return fixed("namespace", now.namespace, past.tried.namespace, "as the volumes live there");
  const holdsData = past.finished !== undefined || past.triedMayHaveServed;
  return [
    ...storageObjections(now, past),
    ...(holdsData
      ? [
          ...networkObjections(now, past.tried),
          ...versionObjections(now, past),
          ...imageObjections(now, past),
          ...etcdObjections(now, past),
          ...encryptionObjections(now, past),
          ...issuerObjections(now, past),
        ]
      : []),
    ...routingObjections(now, past),
    ...rotationObjections(now, past),
    ...sleepObjections(now, past),
  ];
}

function fixed(path: string, now: unknown, before: unknown, reason: string): Problem[] {
  const show = (value: unknown) => [value].flat().join(", ") || "(not set)";
  const message = `cannot change from ${show(before)} to ${show(now)}, ${reason}; set it back, or create a new shoot`;
  return objection(path, !isDeepStrictEqual(now, before) && message);
}

function storageObjections(now: Intent, { tried: before, claim }: PastRuns): Problem[] {
  // A run that asked for another class may have ended before it replaced the PVC, which has got its volume since.
  const hadClass = before.storageClass && (claim?.storageClass ?? before.storageClass);
  return [
    ...(claim?.isBound
      ? fixed("etcd.storageClass", now.storageClass, hadClass, "as that would replace the volumes")
      : []),
    ...objection(
      "etcd.storage",
      claim &&
        amountOf(now.storage) < amountOf(claim.storage) &&
        `${now.storage} is less than the volumes' ${claim.storage}, and a volume cannot shrink; set ${claim.storage} or more`,
    ),
    ...objection(
      "highAvailability",
      now.etcdMembers < before.etcdMembers &&
        `none would take etcd from ${before.etcdMembers} members to one, which loses its quorum; keep node or zone`,
    ),
  ];
}

function networkObjections(now: Intent, before: Intent): Problem[] {
  return [
    ...fixed("networks.pods", now.pods, before.pods, "as nodes and pods hold addresses from it"),
    ...fixed("networks.services", now.services, before.services, "as Services hold addresses from it"),
    ...fixed(
      "kubeControllerManager.nodeCIDRMaskSize",
      now.nodeMasks,
      before.nodeMasks,
      "as nodes hold ranges of that size",
    ),
    ...(now.encapsulation && before.encapsulation
      ? fixed(
          "addons.calico.encapsulation",
          now.encapsulation,
          before.encapsulation,
          "as Calico makes its pool only once",
        )
      : []),
    ...fixed("clusterDomain", now.clusterDomain, before.clusterDomain, "as kubelets and tokens name it"),
  ];
}

/** Until that run has finished, the shoot may not have noted that a later rotation must rewrite these too. */
function encryptionObjections(now: Intent, { tried, finished }: PastRuns): Problem[] {
  const known = [now, finished].flatMap((intent) => intent?.encryption?.resources ?? []);
  const dropped = tried.encryption?.resources.filter((resource) => !known.includes(resource)) ?? [];
  const message = `cannot lose ${dropped.join(", ")} before a run with it has finished; put it back, and run \`pulumi up\` until it succeeds`;
  return dropped.length > 0 ? [{ path: "kubeAPIServer.encryptedResources", message }] : [];
}

function issuerObjections(now: Intent, { tried, finished }: PastRuns): Problem[] {
  const kept = [ownIssuer(now.clusterDomain), ...(now.issuers ?? [])];
  const signing = [finished, tried].flatMap((run) => run?.issuers?.[0] ?? []).find((issuer) => !kept.includes(issuer));
  if (!signing) return [];
  const message =
    `would lose ${signing}, which may have signed the tokens that pods hold; list it after the new issuer, or after ` +
    `${ownIssuer(now.clusterDomain)}, and take it off an hour later`;
  return [{ path: "kubeAPIServer.serviceAccountIssuers", message }];
}

function etcdObjections(now: Intent, { tried, finished, triedEtcdNeverRan }: PastRuns): Problem[] {
  const [wanted, written, settled] = [now, (triedEtcdNeverRan && finished) || tried, finished ?? tried].map(
    ({ etcdVersion }) => parseVersion(etcdVersion),
  );
  if (!wanted || !written || !settled) return [];
  const problem = (reason: string) => [{ path: "images.etcd", message: `etcd ${wanted.version} ${reason}` }];
  if (wanted.major !== settled.major || wanted.minor > settled.minor + 1) {
    return problem(`skips a minor after ${settled.version}; go to ${settled.major}.${settled.minor + 1} first`);
  }
  if (wanted.minor < written.minor)
    return problem(`cannot read what ${written.version} may have written; use ${written.major}.${written.minor}`);
  return settled.minor === 5 && settled.patch < 26 && wanted.minor === 6
    ? problem(`is unsafe after ${settled.version}; go to 3.5.26 or later first`)
    : [];
}

/** A run may close a way in only after another has led everybody to the other one. */
function routingObjections({ routing }: Intent, { finished }: PastRuns): Problem[] {
  const shared = routing?.shared ?? false;
  if (!finished || routing?.moving || shared === (finished.routing?.shared ?? false)) return [];
  const message =
    `${shared} would close the way that nodes and kubeconfigs use now; set endpoint.moving: true with it, and remove that ` +
    "once they all use the new one (docs/router.md has the steps)";
  return [{ path: "endpoint.shared", message }];
}

function rotationObjections(now: Intent, { tried, finished }: PastRuns): Problem[] {
  const show = ({ generation, phase }: Rotation) => `{generation: ${generation}, phase: ${phase}}`;
  return ROTATED.flatMap((key) => {
    const [wanted, current] = [now.rotation[key], tried.rotation[key]];
    const isSettled = isDeepStrictEqual(finished?.rotation[key], current);
    // The old key is deleted only after `complete` has finished, so until then there is a way back.
    const allowed = [
      current,
      isSettled ? nextRotation(current) : current.phase === "complete" && finished?.rotation[key],
    ];
    if (allowed.some((step) => isDeepStrictEqual(wanted, step))) return [];
    const remedy = isSettled
      ? `keep that, or go on with ${show(nextRotation(current))}`
      : "that phase has not finished, so set it back and run `pulumi up` until it succeeds";
    return [{ path: `rotation.${key}`, message: `${show(wanted)} cannot follow ${show(current)}; ${remedy}` }];
  });
}

export function sleepObjections(now: Intent, { tried, finished }: Pick<PastRuns, "tried" | "finished">): Problem[] {
  if (now.mode === "awake") return [];
  // An abandoning run proves nothing, so what it records must not pass for a step that was taken.
  const awake = now.mode === "abandoned" ? tried : finished;
  if (!awake)
    return objection("hibernated", "a shoot must come up before it can sleep; deploy it with hibernated: false first");
  const pending = (["version", "etcdVersion", "etcdMembers", "rotation"] as const).filter(
    (key) => !isDeepStrictEqual(now[key], awake[key]),
  ) as string[];
  if (now.binaries !== awake.binaries && !pending.includes("version")) pending.push("version");
  if (!isDeepStrictEqual(now.encryption?.resources, awake.encryption?.resources)) pending.push("encryptedResources");
  if (!isDeepStrictEqual(now.routing, awake.routing)) pending.push("endpoint.shared or moving");
  const message = `a change of ${pending.join(" and ")} needs a running shoot; finish it with hibernated: false, then put the shoot to sleep`;
  return objection("hibernated", pending.length > 0 && message);
}
