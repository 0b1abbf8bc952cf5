/** What a change to one resource does. The preview's summary, the policy pack and `seedbed reconcile` all go by this. */
import { isDeepStrictEqual } from "node:util";
import { CHART_FOLDERS, type ChartObject, outlivesChart } from "./charts";
import { OPERATIONS, type OperationName } from "./operations";

export const STASH = "pulumi:index:Stash";
const RELEASE = "Helm release";
const HOLD_DATA = ["Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition", RELEASE];

interface Named {
  readonly name?: unknown;
  readonly namespace?: unknown;
}

/** The inputs of a resource, as far as they tell what a change to it does. */
export interface Inputs extends Named {
  readonly metadata?: Named;
  readonly spec?: { readonly replicas?: number; readonly template?: unknown };
  readonly input?: { readonly does?: string; readonly kind?: string; readonly metadata?: Named };
}

/** A creation has no `before`, and a deletion no `after`. */
export interface Change {
  readonly type: string;
  /** Of the Pulumi resource. */
  readonly name: string;
  readonly before?: Inputs;
  readonly after?: Inputs;
  /** The object is deleted, and created again. */
  readonly replaces?: boolean;
  /** Its pods or machines get another template. */
  readonly rolls?: boolean;
  /** The object stays when the resource goes. */
  readonly isRetained?: boolean;
}

export type Effect =
  | { readonly kind: "starts" | "stops" | "restarts" | "upgrades-chart"; readonly name: string }
  | { readonly kind: "replaces-machines" | "deletes-machines"; readonly name: string }
  /** `name` is as `ConfigMap default/settings`. With `losesData`, what users or their workloads have stored goes too. */
  | { readonly kind: "deletes"; readonly name: string; readonly losesData: boolean }
  | { readonly kind: "deletes-shoot"; readonly name: string }
  /** `does` follows "this run". */
  | { readonly kind: "operation"; readonly name: OperationName; readonly does: string };

/** Undefined for a resource that is no operation. */
export function operationOf({ type, name }: Pick<Change, "type" | "name">): OperationName | undefined {
  const [, folder, operation] = name.split("/");
  return type === STASH && folder === "operation" ? OPERATIONS.find((known) => known === operation) : undefined;
}

/** Whether it is the copy of an object that a Job in the shoot applies. */
export function isDeferred({ type, name }: Pick<Change, "type" | "name">): boolean {
  return type === STASH && name.split("/")[1] === "deferred";
}

/** Whether it is the copy of an object that Helm applies, for a chart of one of these kinds. */
export function isChartObject(
  { type, name }: Pick<Change, "type" | "name">,
  folders: readonly string[] = Object.values(CHART_FOLDERS),
): boolean {
  const [, folder = "", , kind] = name.split("/");
  return type === STASH && folders.includes(folder) && kind !== undefined;
}

/** A new copy says nothing, since the object may be far older. One that is secret shows only in the engine's own list. */
function ofChartObject({ name, before, after }: Change): Effect[] {
  const [old, next] = [before, after].map((inputs) => inputs?.input as (Inputs & Partial<ChartObject>) | undefined);
  if (!old?.kind || !old.apiVersion) return [];
  const rolls = !isDeepStrictEqual(old.spec?.template, next?.spec?.template);
  const type = `kubernetes:${old.apiVersion}:${old.kind}`;
  return effectsOf({ type, name, before: old, after: next, rolls, isRetained: outlivesChart(old) });
}

export function effectsOf(change: Change): Effect[] {
  if (isChartObject(change)) return ofChartObject(change);
  const { before, after, replaces, isRetained } = change;
  return [
    ...(before && (!after || replaces) && !isRetained ? deleting(change, before) : []),
    ...(after ? applying(change, after) : []),
  ];
}

function deleting(change: Change, before: Inputs): Effect[] {
  const { type, name, after } = change;
  if (type === "seedbed:index:Shoot") return [{ kind: "deletes-shoot", name }];
  const [kind, named] = isDeferred(change)
    ? [before.input?.kind ?? "object", before.input?.metadata]
    : isChart(type)
      ? [RELEASE, before]
      : [/^kubernetes:.+:(\w+)$/.exec(type)?.[1], before.metadata];
  if (!kind || kind.endsWith("Patch")) return [];
  // A name that is secret or generated is no string here, and the resource's own stands for it.
  const path = typeof named?.name === "string" ? [named.namespace, named.name] : [name];
  const object = `${kind} ${path.filter((part) => typeof part === "string").join("/")}`;
  const deletes: Effect = { kind: "deletes", name: object, losesData: HOLD_DATA.includes(kind) };
  return isPool(type) && !after ? [deletes, { kind: "deletes-machines", name: nameIn(before) }] : [deletes];
}

function applying(change: Change, after: Inputs): Effect[] {
  const { type, before, replaces, rolls } = change;
  const operation = operationOf(change);
  if (operation) return after.input?.does ? [{ kind: "operation", name: operation, does: after.input.does }] : [];
  const name = nameIn(after);
  const ran = before && before.spec?.replicas !== 0;
  const isWorkload = /^kubernetes:apps\/v1:(Deployment|StatefulSet|DaemonSet)$/.test(type);
  if (after.spec?.replicas === 0) return ran && isWorkload ? [{ kind: "stops", name }] : [];
  if (isChart(type)) return ran ? [{ kind: "upgrades-chart", name }] : [];
  if (isPool(type)) return ran && (rolls || replaces) ? [{ kind: "replaces-machines", name }] : [];
  if (!isWorkload) return [];
  if (!ran) return [{ kind: "starts", name }];
  return rolls || replaces ? [{ kind: "restarts", name }] : [];
}

export const isChart = (type: string) => type === "kubernetes:helm.sh/v3:Release";
export const isPool = (type: string) => type.endsWith(":MachineDeployment");

function nameIn({ metadata, name }: Inputs): string {
  return [metadata?.name, name].find((one) => typeof one === "string") ?? "";
}
