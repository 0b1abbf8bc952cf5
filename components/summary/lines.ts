/** What a run does to a shoot, in the words that a reviewer reads. */
import { isDeepStrictEqual } from "node:util";
import lessThan from "semver/functions/lt";
import type { Intent } from "../guards/intent";
import { listed } from "../kubernetes/names";
import { amountOf } from "../kubernetes/units";
import { minorOf } from "../kubernetes/versions";
import { ROTATED, type Rotations } from "../pki/rotation";

/** The inputs of a resource, as far as they tell what a change to it does. */
export interface Inputs {
  readonly name?: string;
  readonly metadata?: { readonly name?: string };
  readonly spec?: { readonly replicas?: number; readonly template?: unknown };
  readonly input?: { readonly does?: string };
}

/** A resource that a preview found to be new or changed. */
export interface Change {
  readonly kind: "workload" | "pool" | "chart" | "operation";
  readonly now: Inputs;
  readonly before?: Inputs;
}

/** Each line follows "this run". `finished` is what the last run that finished asked for. */
export function describeChanges(changes: readonly Change[], now: Intent, finished: Intent | undefined): string[] {
  const named = (kind: Change["kind"], test: (change: Change) => unknown) =>
    changes
      .filter((change) => change.kind === kind && change.now.spec?.replicas !== 0 && test(change))
      .map(({ now: { metadata, name } }) => metadata?.name ?? name ?? "")
      .sort();
  const ran = ({ before }: Change) => before && before.spec?.replicas !== 0;
  const rolls = (change: Change) =>
    ran(change) && !isDeepStrictEqual(change.now.spec?.template, change.before?.spec?.template);
  const some = (does: string, names: string[]) => (names.length > 0 ? [`${does} ${names.join(", ")}`] : []);
  const restarted = now.hibernated ? [] : named("workload", rolls);
  const isDown = restarted.includes("etcd") && (finished ?? now).etcdMembers === 1;
  return [
    ...(finished && finished.version !== now.version
      ? [
          `${lessThan(now.version, finished.version) ? "downgrades" : "upgrades"} Kubernetes from ${finished.version} to ${now.version}`,
        ]
      : []),
    ...some(
      "starts",
      named("workload", (change) => !ran(change)),
    ),
    ...some("restarts", restarted),
    ...some("may restart the pods of chart", named("chart", ran)),
    ...some("replaces every machine of", named("pool", rolls)),
    ...(isDown ? ["takes the API down while etcd's only member restarts"] : []),
    ...changes.flatMap(({ kind, now: { input } }) => (kind === "operation" ? (input?.does ?? []) : [])),
    ...(finished ? irreversible(now, finished).map((reason) => `cannot be undone: ${reason}`) : []),
  ];
}

function irreversible(now: Intent, finished: Intent): string[] {
  const rotated = rotatedKeys(now.rotation, finished.rotation);
  return [
    minorOf(now.version) > minorOf(finished.version) && "Kubernetes has no way back to an older minor",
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
