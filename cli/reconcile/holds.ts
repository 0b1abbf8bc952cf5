/** Which of a preview's changes must not be made with nobody watching, or not now. */
import type { V1Deployment } from "@kubernetes/client-node";
import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import { ABANDON } from "../../components/control-plane/etcd/loss";
import type { Intent } from "../../components/guards/intent";
import { API_SERVER } from "../../components/kubernetes/names";
import { opening } from "../../components/kubernetes/schedules";
import { shootOf } from "../../components/runtime/state";
import { DELETES_SHOOT, type Deletion, deletionOf, describeDeletions } from "../../components/summary/deletions";
import type { Inputs } from "../../components/summary/lines";
import { nameOf } from "../state";

export type Step = StepEventMetadata;

export interface Hold {
  readonly shoot: string;
  /** What the run would do, in words that follow "it". */
  readonly reason: string;
  /** When its maintenance window opens. Without it, the shoot waits for a person. */
  readonly until?: string;
  /** The changes that are the reason. */
  readonly urns: readonly string[];
  /** What stays broken meanwhile. */
  readonly fault?: string;
}

export const isChange = ({ op }: Step) => /^(create|update|delete|replace)/.test(op);

/** A replacement deletes too. */
export function deletionsIn(steps: readonly Step[]): Deletion[] {
  return steps.flatMap(({ op, old }) => (old && /^(delete|replace)/.test(op) ? (deletionOf(old) ?? []) : []));
}

/** The steps that delete what users or their workloads have stored, each with the words for them all. */
function dataLoss(steps: readonly Step[]): [Step, string][] {
  const losing = steps.filter((step) => deletionsIn([step]).some(({ losesData }) => losesData));
  const words = describeDeletions(deletionsIn(losing)).join();
  return losing.map((step) => [step, words]);
}

const inputsOf = (state: Step["new"]) => (state?.inputs ?? {}) as Inputs & { input?: Partial<Intent> };
const isNamed = (step: Step, name: string) => nameOf(step) === `${shootOf(step.urn)}/${name}`;
const operationOf = (step: Step) => /^[^/]+\/operation\/([^/]+)/.exec(nameOf(step))?.[1];

/** In the encryption key's phase `activate`, Secrets are rewritten by every run, which is no reason to make one. */
export const needsRun = (step: Step) => isChange(step) && operationOf(step) !== "rewrite-secrets";

function operations(changes: readonly Step[], ...names: string[]): [Step, string][] {
  return changes.flatMap((step) => {
    const does = inputsOf(step.new).input?.does;
    return does && step.op !== "delete" && names.includes(operationOf(step) ?? "") ? [[step, does]] : [];
  });
}

export function forAPerson(changes: readonly Step[]): [Step, string][] {
  const giving = (reason: string, test: (step: Step) => unknown) =>
    changes.filter(test).map((step): [Step, string] => [step, reason]);
  const removal = giving(DELETES_SHOOT, ({ op, type }) => op === "delete" && type === "seedbed:index:Shoot");
  return [
    ...(removal.length > 0 ? removal : dataLoss(changes)),
    ...operations(changes, "restore", "rotate-keys"),
    ...giving("starts etcd empty", (step) => isNamed(step, ABANDON) && step.op !== "delete"),
    ...giving("abandons its machines", (step) => isNamed(step, "record") && inputsOf(step.new).input?.abandoned),
  ];
}

/** As the refresh found it. */
function isAPIDown(steps: readonly Step[]): boolean {
  const isServer = (step: Step) => step.type.endsWith(":Deployment") && isNamed(step, API_SERVER);
  return steps.filter(isServer).some(({ old }) => !(old?.outputs as V1Deployment | undefined)?.status?.readyReplicas);
}

/** With the API down, a restart of etcd takes nothing away, and may be what mends it. */
function forTheWindow(changes: readonly Step[], isDown: boolean): [Step, string][] {
  const rolls = ({ op, old, new: now, detailedDiff }: Step) =>
    [old, now].every((state) => state && inputsOf(state).spec?.replicas !== 0) &&
    (op === "replace" || Object.keys(detailedDiff ?? {}).some((path) => /^spec(\.template\b|$)/.test(path)));
  const reasonOf = (step: Step) =>
    step.type.endsWith(":MachineDeployment")
      ? `replaces the machines of ${inputsOf(step.new).metadata?.name}`
      : step.type.endsWith(":StatefulSet") && isNamed(step, "etcd") && !isDown && "restarts etcd";
  const restarts = changes.filter(rolls).flatMap((step): [Step, string][] => {
    const reason = reasonOf(step);
    return reason ? [[step, reason]] : [];
  });
  const removals = changes.filter(({ op, type }) => op === "delete" && type.endsWith(":MachineDeployment"));
  const removal = (step: Step): [Step, string] => [
    step,
    `deletes the machines of ${inputsOf(step.old).metadata?.name}`,
  ];
  return [...restarts, ...removals.map(removal)];
}

export function holdsOn(steps: readonly Step[], now: Date): Hold[] {
  return [...new Set(steps.flatMap(({ urn }) => shootOf(urn) ?? []))].flatMap((shoot) => {
    const own = steps.filter(({ urn }) => shootOf(urn) === shoot);
    const changes = own.filter(isChange);
    const hold = (causes: [Step, string][], until?: string): Hold[] => {
      const reason = [...new Set(causes.map(([, words]) => words))].join(", and ");
      return causes.length > 0 ? [{ shoot, reason, until, urns: causes.map(([{ urn }]) => urn) }] : [];
    };
    const decisions = forAPerson(changes);
    if (decisions.length > 0) return hold(decisions);
    const { maintenance, hibernated } = inputsOf(own.find((step) => isNamed(step, "record"))?.new).input ?? {};
    if (!maintenance || hibernated) return [];
    const opens = opening(maintenance, now).getTime();
    if (opens <= now.getTime()) return [];
    const isDown = isAPIDown(own);
    const waiting = hold(forTheWindow(changes, isDown), new Date(opens).toISOString());
    return waiting.map((one) => (isDown ? { ...one, fault: "its API is down" } : one));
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
  return movesSeed(steps) ? "moves it to another seed" : dataLoss(steps.filter(({ urn }) => !shootOf(urn)))[0]?.[1];
}

export const needsPerson = ({ until, fault }: Hold) => !until || fault !== undefined;

export function describeHold({ shoot, reason, until, fault }: Hold): string {
  const meanwhile = fault ? `. Until then ${fault}; \`pulumi up --refresh\` waits for no window` : "";
  return `${shoot} waits for ${until ? `its window at ${until.replace(/\.\d+Z$/, "Z")}` : "a person"}: the run ${reason}${meanwhile}`;
}
