/**
 * Renews certificates that the run of a stack's config has not: it failed, waits, or was skipped. The program then goes by
 * the settings of the shoot's last run, and the update leaves out every change that is not for a certificate.
 * `--target` would not do: it refuses a run that does not declare all that depends on a target.
 */
import { opening } from "../../components/kubernetes/schedules";
import { secondsOf } from "../../components/kubernetes/units";
import { settingsIn, settingsName } from "../../components/recorded";
import { partsOf, shootOf } from "../../components/runtime/state";
import { sealName } from "../../components/summary/seal";
import { EXIT } from "../command";
import { type DeployedShoot, nameOf, type Resource, reveal, type State } from "../state";
import { forAPerson, holdOnStack, isChange, type Step } from "./holds";
import type { Outcome, PassSettings } from "./outcome";
import { stampOf } from "./record";

type Stored = Resource & { readonly custom?: boolean; readonly dependencies?: readonly string[] };
type Renewal = Omit<Outcome, "result">;

/** For a shoot with no recorded settings. */
const USUAL_VALIDITY = "8760h";

/** `late` is the last tenth of the certificates' life. */
type Urgency = "none" | "due" | "late";

/** A whole run renews by half of the validity. That waits for a window only while it costs less than half of what is left. */
function urgencyOf(facts: DeployedShoot["facts"], expires: number, validity: string, now: Date): Urgency {
  const left = expires - now.getTime();
  const share = left / (secondsOf(validity) * 1000);
  const wait = facts.maintenance && !facts.hibernated ? opening(facts.maintenance, now).getTime() - now.getTime() : 0;
  if (share > 0.5 || (wait > 0 && wait < left / 2)) return "none";
  return share > 0.1 ? "due" : "late";
}

/** When the first certificate expires that the shoot's pods may still use. */
function expiryOf({ name, certificateExpiry }: DeployedShoot, resources: readonly Resource[]): number {
  const seal = resources.find((resource) => nameOf(resource) === sealName(name));
  const { expires } = (reveal(seal?.inputs?.input) ?? {}) as { expires?: string };
  const leaves = Object.entries(certificateExpiry).flatMap(([key, time]) =>
    key.startsWith("authorities") ? [] : time,
  );
  return Math.min(...[...leaves, ...(expires ? [expires] : [])].map(Date.parse));
}

const isCertificate = (step: Step) => /^[^/]+\/certificate\//.test(nameOf(step));
const runsPods = ({ type }: Step) => /^kubernetes:(apps|batch)\//.test(type);

/** The recorded settings lack the user's own objects, so what follows from the whole config is no part of a renewal. */
function isOwn(urn: string, shoot: string): boolean {
  const { types, name } = partsOf(urn);
  return (
    shootOf(urn) === shoot &&
    !(
      ["OptionalAddons", "Receipt", "DestroyLock"].some((type) => types.includes(`seedbed:index:${type}`)) ||
      [`${shoot}/revision`, settingsName(shoot)].includes(name)
    )
  );
}

/** The guards that tell another seed, and an older state, and the seed's provider. */
function isGuard(urn: string, shoot: string): boolean {
  const { types, name } = partsOf(urn);
  return types.includes("seedbed:index:Seed") || name === `${shoot}/revision`;
}

/**
 * What a renewal does not declare, or not as it is. What depends on that is left out too, unless it `isNeeded`, so that
 * it keeps those dependencies, on which deletion protection rests. Only stored resources are: Pulumi 3.248 writes a state
 * that it cannot read if a new one is left out. And no more than that, since it fails on a resource that is left out and
 * comes before one that it used to depend on.
 */
function leftOut(resources: readonly Stored[], shoot: string, isNeeded: (resource: Stored) => unknown): string[] {
  const isRun = (urn: string) => isOwn(urn, shoot) || isGuard(urn, shoot);
  const isKept = (resource: Stored) => !isNeeded(resource) && resource.dependencies?.some((urn) => !isRun(urn));
  return resources.filter((one) => one.parent && (!isRun(one.urn) || isKept(one))).map(({ urn }) => urn);
}

/** The changes that renew, and those that would come with them: what the last run did not finish, or a newer Seedbed asks. */
function renewalIn(changes: readonly Step[], shoot: string): { renewing: Step[]; others: Step[] } {
  const renewing = changes.filter(
    (step) =>
      isCertificate(step) ||
      runsPods(step) ||
      /:Secret$|^pulumi:providers:/.test(step.type) ||
      nameOf(step) === sealName(shoot),
  );
  const onlyRolls = ({ detailedDiff }: Step) =>
    Object.keys(detailedDiff ?? {}).every((path) => /\.metadata\.annotations\W+checksum\/secret-/.test(path));
  const others = changes.filter((step) => step.op === "create" || (runsPods(step) && !onlyRolls(step)));
  return { renewing, others };
}

/** One run for each shoot, so that none can fail another's. */
export async function renewDue(shoots: readonly DeployedShoot[], state: State, settings: PassSettings) {
  const renewals: Renewal[] = [];
  for (const shoot of shoots) {
    const current = renewals.length > 0 ? await settings.runner.state() : state;
    renewals.push(...(await renew(shoot, current, settings)));
  }
  return {
    changes: renewals.reduce((sum, { changes }) => sum + changes, 0),
    notes: renewals.flatMap(({ notes }) => notes),
    exitStatus: Math.max(EXIT.ok, ...renewals.map(({ exitStatus }) => exitStatus)),
  } satisfies Renewal;
}

async function renew(shoot: DeployedShoot, state: State, { runner, dryRun, report }: PassSettings): Promise<Renewal[]> {
  const { name } = shoot;
  const { resources = [], pending_operations: pending = [] } = state.deployment ?? {};
  const recorded = settingsIn(resources, name);
  const now = new Date();
  const validity = recorded?.spec.certificates.validity ?? USUAL_VALIDITY;
  const urgency = urgencyOf(shoot.facts, expiryOf(shoot, resources), validity, now);
  if (urgency === "none") return [];
  const undone = (reason: string, exitStatus: number = EXIT.failed) => [
    { changes: 0, notes: [`the certificates of ${name} are due, and are not renewed: ${reason}`], exitStatus },
  ];
  if (!recorded) return undone("no run has recorded its settings yet; run `pulumi up`");

  report(`previewing the renewal of ${name}, on the settings of its last run`);
  const options = { at: now.toISOString(), held: [name], renews: name, refresh: false };
  const preview = await runner.preview({ ...options, exclude: leftOut(resources, name, ({ custom }) => custom) });
  if (preview.errors.length > 0) return undone(preview.errors.join("\n"), EXIT.unavailable);

  const changes = preview.steps.filter((step) => isChange(step) && step.op !== "delete" && isOwn(step.urn, name));
  const { renewing, others } = renewalIn(changes, name);
  if (renewing.length === 0) return [];
  // In a program of the user's own.
  const foreign = preview.steps.filter(({ op, urn }) => op === "create" && shootOf(urn) !== name).map(nameOf);
  const forbidden =
    holdOnStack(preview.steps) ?? forAPerson(changes)[0]?.[1] ?? (foreign[0] && `creates ${foreign.join(", ")}`);
  if (forbidden) return undone(`even on the settings of its last run, the run ${forbidden}; run \`pulumi up\``);
  if (others.length > 0 && urgency !== "late") {
    const names = [...new Set(others.map(nameOf))].join(", ");
    return undone(
      `that would also change ${names}, after an unfinished run or an update of Seedbed; it waits until a tenth of their life is left`,
    );
  }
  // Expiry would be worse than changes that come from no config.
  const steps = others.length > 0 ? changes.filter(({ type }) => !type.endsWith(":MachineDeployment")) : renewing;
  // The seed's provider holds its address, which may have changed.
  const connections = preview.steps.filter(({ op, type }) => op === "update" && type.startsWith("pulumi:providers:"));
  const wanted = new Set([...steps, ...connections.filter(({ urn }) => isGuard(urn, name))].map(({ urn }) => urn));
  const done = (verb: string, exitStatus: number) => [
    {
      changes: wanted.size,
      notes: [`${verb} the certificates of ${name}, on the settings of its last run`],
      exitStatus,
    },
  ];
  if (dryRun) return done("would renew", EXIT.failed);
  if (stampOf(await runner.state()) !== stampOf(state))
    return undone("another run changed the stack during the preview", EXIT.unavailable);
  report(`renewing the certificates of ${name}`);
  const unwanted = preview.steps.filter((step) => isChange(step) && !wanted.has(step.urn)).map(({ urn }) => urn);
  const stored = new Set(resources.map(({ urn }) => urn));
  const exclude = [
    ...leftOut(resources, name, ({ urn }) => wanted.has(urn)),
    ...unwanted.filter((urn) => stored.has(urn)),
  ];
  const { errors } = await runner.up({ ...options, exclude: [...new Set(exclude)] }, pending.length > 0);
  return errors.length > 0 ? undone(errors.join("\n"), EXIT.unavailable) : done("renewed", EXIT.ok);
}
