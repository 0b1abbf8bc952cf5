/** Which of a preview's changes must not be made with nobody watching, or not now. */
import type { V1Deployment } from "@kubernetes/client-node";
import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import { ABANDON } from "../../components/control-plane/etcd/loss";
import { type Effect, effectsOf, type Inputs, operationOf } from "../../components/kubernetes/effects";
import { API_SERVER } from "../../components/kubernetes/names";
import type { OperationName } from "../../components/kubernetes/operations";
import { opening } from "../../components/kubernetes/schedules";
import type { StateRecord } from "../../components/records/format";
import type { Intent } from "../../components/records/intent";
import { nameOf, partsOf, shootOf, type StoredResource } from "../../components/runtime/stored";
import { DELETES_SHOOT, describeDeletions } from "../../components/summary/deletions";
import { sealName } from "../../components/summary/seal";

export type Step = StepEventMetadata;

export interface Hold {
  readonly shoot: string;
  /** What the run would do, in words that follow "it". */
  readonly reason: string;
  /** When its maintenance window opens. Without it, the shoot waits for a person. */
  readonly until?: string;
  /** Its window is closed, and its API works. */
  readonly isFrozen: boolean;
}

export const isChange = ({ op }: Step) => /^(create|update|delete|replace)/.test(op);

export function effectsIn(steps: readonly Step[]): Effect[] {
  return steps.filter(isChange).flatMap(({ op, urn, old, new: now, detailedDiff }) =>
    effectsOf({
      ...partsOf(urn),
      before: op.startsWith("create") || !old ? undefined : inputsOf(old),
      after: op.startsWith("delete") ? undefined : inputsOf(now),
      replaces: op === "replace",
      // Inputs would not tell: events mask secrets, and a refresh finds drift that the inputs do not hold.
      rolls: Object.keys(detailedDiff ?? {}).some((path) => /^spec(\.template\b|$)/.test(path)),
      isRetained: (old as StoredResource | undefined)?.retainOnDelete,
    }),
  );
}

const inputsOf = (state: Step["new"]) => (state?.inputs ?? {}) as Inputs & { input?: Partial<StateRecord> };
const isNamed = (step: Step, name: string) => nameOf(step) === `${shootOf(step.urn)}/${name}`;

/** In the encryption key's phase `activate`, Secrets are rewritten by every run, which is no reason to make one. */
export const needsRun = (step: Step) => isChange(step) && operationOf(partsOf(step.urn)) !== "rewrite-secrets";

const NEED_A_PERSON: readonly OperationName[] = ["restore", "import", "rotate-keys"];
const DRAIN_HOSTS: readonly OperationName[] = ["upgrade-host", "remove-hosts"];

const dataLoss = (effects: readonly Effect[]) =>
  describeDeletions(effects.filter((one) => one.kind === "deletes" && one.losesData));

/** Deletion protection ends a preview at the shoot's last resource, before it shows any other deletion. */
export const deletesSeal = (step: Step) => step.op === "delete" && nameOf(step) === sealName(shootOf(step.urn) ?? "");

export function forAPerson(steps: readonly Step[]): string[] {
  const [changes, effects] = [steps.filter(isChange), effectsIn(steps)];
  const isRemoved = changes.some(deletesSeal) || effects.some(({ kind }) => kind === "deletes-shoot");
  const abandons = (step: Step) => isNamed(step, "record") && inputsOf(step.new).input?.intent?.mode === "abandoned";
  return [
    ...(isRemoved ? [DELETES_SHOOT] : dataLoss(effects)),
    ...effects.flatMap((one) => (one.kind === "operation" && NEED_A_PERSON.includes(one.name) ? one.does : [])),
    ...(changes.some((step) => isNamed(step, ABANDON) && step.op !== "delete") ? ["starts etcd empty"] : []),
    ...(changes.some(abandons) ? ["abandons its machines"] : []),
  ];
}

/** As the refresh found it. */
export function isAPIDown(steps: readonly Step[]): boolean {
  const isServer = (step: Step) => step.type.endsWith(":Deployment") && isNamed(step, API_SERVER);
  return steps.filter(isServer).some(({ old }) => !(old?.outputs as V1Deployment | undefined)?.status?.readyReplicas);
}

/** With the API down, a restart of etcd takes nothing away, and may be what fixes it. */
function forTheWindow(steps: readonly Step[]): string[] {
  const machines = effectsIn(steps).flatMap(({ kind, name }) =>
    kind === "replaces-machines" || kind === "deletes-machines" ? `${kind.split("-")[0]} the machines of ${name}` : [],
  );
  const restarts = effectsIn(steps.filter((step) => isNamed(step, "etcd"))).some(({ kind }) => kind === "restarts");
  const drains = effectsIn(steps).flatMap((one) =>
    one.kind === "operation" && DRAIN_HOSTS.includes(one.name) ? one.does : [],
  );
  return [...(restarts && !isAPIDown(steps) ? ["restarts etcd"] : []), ...machines, ...drains];
}

/** When the shoot's window opens, if it is closed. One that sleeps has nothing to disturb. */
export function closedUntil({ maintenance, mode }: Partial<Intent>, now: Date): string | undefined {
  const opens = maintenance && mode === "awake" ? opening(maintenance, now) : now;
  return opens > now ? opens.toISOString() : undefined;
}

export function holdsOn(steps: readonly Step[], now: Date): Hold[] {
  return [...new Set(steps.flatMap(({ urn }) => shootOf(urn) ?? []))].flatMap((shoot) => {
    const own = steps.filter(({ urn }) => shootOf(urn) === shoot);
    const until = closedUntil(inputsOf(own.find((step) => isNamed(step, "record"))?.new).input?.intent ?? {}, now);
    const decisions = forAPerson(own);
    const reasons = decisions.length > 0 ? decisions : until ? forTheWindow(own) : [];
    if (reasons.length === 0) return [];
    const [reason, isFrozen] = [[...new Set(reasons)].join(", and "), until !== undefined && !isAPIDown(own)];
    return { shoot, reason, isFrozen, until: decisions.length > 0 ? undefined : until };
  });
}

/** Only a person can know that the previous seed's control planes have stopped. */
function movesSeed(steps: readonly Step[]): boolean {
  const identityIn = (state: Step["new"]) => (state?.inputs as { input?: { identity?: string } })?.input?.identity;
  return steps.some(
    (step) => step.op === "update" && /\/identity$/.test(step.urn) && identityIn(step.old) !== identityIn(step.new),
  );
}

/** Why the whole stack waits for a person, if it does, in words that follow "the run". */
export function holdOnStack(steps: readonly Step[]): string | undefined {
  return movesSeed(steps)
    ? "moves it to another seed"
    : dataLoss(effectsIn(steps.filter(({ urn }) => !shootOf(urn))))[0];
}

export function describeHold({ shoot, reason, until }: Hold): string {
  return `${shoot} waits for ${until ? `its window at ${until.replace(/\.\d+Z$/, "Z")}` : "a person"}: the run ${reason}`;
}

export function namesOf(steps: readonly Step[]): string[] {
  return [...new Set(steps.map((step) => `${step.type.split(":").at(-1)} ${nameOf(step)}`))];
}
