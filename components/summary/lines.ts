/** What a run does to a shoot, in the words that a reviewer reads. */
import { isDeepStrictEqual } from "node:util";
import lessThan from "semver/functions/lt";
import type { Effect } from "../kubernetes/effects";
import { listed } from "../kubernetes/names";
import { amountOf } from "../kubernetes/units";
import { minorOf } from "../kubernetes/versions";
import { ROTATED, type Rotations } from "../pki/rotation";
import { binariesOf, type Intent } from "../records/intent";

/** Each line follows "this run". `finished` is what the last run that finished asked for. */
export function describeEffects(effects: readonly Effect[], now: Intent, finished: Intent | undefined): string[] {
  const named = (kind: Effect["kind"]) => effects.flatMap((one) => (one.kind === kind ? one.name : [])).sort();
  const some = (does: string, names: string[]) => (names.length > 0 ? [`${does} ${names.join(", ")}`] : []);
  const restarted = now.mode !== "awake" ? [] : named("restarts");
  const isDown = restarted.includes("etcd") && (finished ?? now).etcdMembers === 1;
  return [
    ...(finished ? versionChange(now, finished) : []),
    ...some("starts", named("starts")),
    ...some("stops every pod of", now.mode === "awake" ? named("stops") : []),
    ...some("restarts", restarted),
    ...some("may restart the pods of chart", named("upgrades-chart")),
    ...some("replaces every machine of", named("replaces-machines")),
    ...(isDown ? ["takes the API down while etcd's only member restarts"] : []),
    ...effects.flatMap((one) => (one.kind === "operation" ? one.does : [])),
    ...(finished ? waysBack(now, finished).map((how) => `can be undone: ${how}`) : []),
    ...(finished ? irreversible(now, finished).map((reason) => `cannot be undone: ${reason}`) : []),
  ];
}

const versionOf = ({ version, binaries }: Intent) => (binaries ? `${binaries} as 1.${minorOf(version)}` : version);

function versionChange(now: Intent, finished: Intent): string[] {
  if (versionOf(now) === versionOf(finished)) return [];
  const isBack = lessThan(now.version, finished.version) || lessThan(binariesOf(now), binariesOf(finished));
  return [`${isBack ? "downgrades" : "upgrades"} Kubernetes from ${versionOf(finished)} to ${versionOf(now)}`];
}

function waysBack(now: Intent, finished: Intent): string[] {
  if (minorOf(now.version) > minorOf(finished.version))
    return [
      `set version: "${finished.version}" again before the next upgrade. Nodes in no pool must go back first, and what only 1.${minorOf(now.version)} knows is then hidden`,
    ];
  const begins = now.binaries && now.binaries !== finished.binaries;
  return begins ? [`remove emulatedVersion and set version: "${now.version}", at any time`] : [];
}

function irreversible(now: Intent, finished: Intent): string[] {
  const rotated = rotatedKeys(now.rotation, finished.rotation);
  return [
    minorOf(now.version) > minorOf(finished.version) &&
      finished.upgradedFrom !== undefined &&
      `the way back to ${finished.upgradedFrom} closes`,
    now.etcdMembers > finished.etcdMembers && "etcd cannot go back to one member",
    amountOf(now.storage) > amountOf(finished.storage) && "etcd's volumes cannot shrink",
    rotated.length > 0 && `the rotation of ${listed(rotated)} only goes forward`,
  ].filter((reason) => reason !== false);
}

export function rotatedKeys(now: Rotations, before: Rotations): (keyof Rotations)[] {
  return ROTATED.filter((key) => !isDeepStrictEqual(now[key], before[key]));
}

const CHORES: Record<keyof Rotations, { readonly prepare?: string; readonly activate?: string }> = {
  authorities: { prepare: "hand out new kubeconfigs and restart the pods that call the API" },
  serviceAccountKey: { activate: "wait an hour for pods' tokens to renew and recreate long-lived token Secrets" },
  encryptionKey: {},
};

/** What a person must do before the next run. */
export function nextSteps(rotation: Rotations): string[] {
  return ROTATED.flatMap((key) => {
    const { phase } = rotation[key];
    if (phase === "complete") return [];
    const step = `set rotation.${key}.phase: ${phase === "prepare" ? "activate" : "complete"}`;
    return [CHORES[key][phase] ? `${CHORES[key][phase]}; then ${step}` : step];
  });
}
