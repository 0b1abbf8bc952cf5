/** Which of a preview's changes must not be made with nobody watching, or not now. */
import type { V1Deployment } from "@kubernetes/client-node";
import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import { ABANDON } from "../../components/control-plane/etcd/loss";
import type { Intent } from "../../components/guards/intent";
import { type Effect, effectsOf, type Inputs, operationOf } from "../../components/kubernetes/effects";
import { API_SERVER } from "../../components/kubernetes/names";
import type { OperationName } from "../../components/kubernetes/operations";
import { opening } from "../../components/kubernetes/schedules";
import { partsOf, shootOf, type StoredResource } from "../../components/runtime/state";
import { DELETES_SHOOT, describeDeletions } from "../../components/summary/deletions";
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

/** The steps with an effect for which `reasonOf` has words, each with those. */
function causes(steps: readonly Step[], reasonOf: (effect: Effect, step: Step) => string | false): [Step, string][] {
  return steps.flatMap((step) =>
    effectsIn([step]).flatMap((effect): [Step, string][] => {
      const reason = reasonOf(effect, step);
      return reason ? [[step, reason]] : [];
    }),
  );
}

/** The steps that delete what users or their workloads have stored, each with the words for them all. */
function dataLoss(steps: readonly Step[]): [Step, string][] {
  const losing = (effect: Effect) => effect.kind === "deletes" && effect.losesData;
  const words = describeDeletions(effectsIn(steps).filter(losing)).join();
  return causes(steps, (effect) => losing(effect) && words);
}

const inputsOf = (state: Step["new"]) => (state?.inputs ?? {}) as Inputs & { input?: Partial<Intent> };
const isNamed = (step: Step, name: string) => nameOf(step) === `${shootOf(step.urn)}/${name}`;

/** In the encryption key's phase `activate`, Secrets are rewritten by every run, which is no reason to make one. */
export const needsRun = (step: Step) => isChange(step) && operationOf(partsOf(step.urn)) !== "rewrite-secrets";

const NEED_A_PERSON: readonly OperationName[] = ["restore", "rotate-keys"];

export function forAPerson(changes: readonly Step[]): [Step, string][] {
  const giving = (reason: string, test: (step: Step) => unknown) =>
    changes.filter(test).map((step): [Step, string] => [step, reason]);
  const removal = causes(changes, ({ kind }) => kind === "deletes-shoot" && DELETES_SHOOT);
  return [
    ...(removal.length > 0 ? removal : dataLoss(changes)),
    ...causes(changes, (effect) => effect.kind === "operation" && NEED_A_PERSON.includes(effect.name) && effect.does),
    ...giving("starts etcd empty", (step) => isNamed(step, ABANDON) && step.op !== "delete"),
    ...giving("abandons its machines", (step) => isNamed(step, "record") && inputsOf(step.new).input?.abandoned),
  ];
}

/** As the refresh found it. */
function isAPIDown(steps: readonly Step[]): boolean {
  const isServer = (step: Step) => step.type.endsWith(":Deployment") && isNamed(step, API_SERVER);
  return steps.filter(isServer).some(({ old }) => !(old?.outputs as V1Deployment | undefined)?.status?.readyReplicas);
}

/** With the API down, a restart of etcd takes nothing away, and may be what fixes it. */
function forTheWindow(changes: readonly Step[], isDown: boolean): [Step, string][] {
  return causes(changes, ({ kind, name }, step) => {
    if (kind === "replaces-machines") return `replaces the machines of ${name}`;
    if (kind === "deletes-machines") return `deletes the machines of ${name}`;
    return kind === "restarts" && isNamed(step, "etcd") && !isDown && "restarts etcd";
  });
}

export function holdsOn(steps: readonly Step[], now: Date): Hold[] {
  return [...new Set(steps.flatMap(({ urn }) => shootOf(urn) ?? []))].flatMap((shoot) => {
    const own = steps.filter(({ urn }) => shootOf(urn) === shoot);
    const changes = own.filter(isChange);
    const hold = (found: [Step, string][], until?: string): Hold[] => {
      const reason = [...new Set(found.map(([, words]) => words))].join(", and ");
      return found.length > 0 ? [{ shoot, reason, until, urns: found.map(([{ urn }]) => urn) }] : [];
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
