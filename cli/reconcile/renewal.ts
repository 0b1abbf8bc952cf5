/**
 * Renews certificates that the run of a stack's config has not: it failed, waits, or was skipped. The program then goes by
 * the settings of the shoot's last run, and the update leaves out every stored resource that holds no certificate.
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
import type { Outcome, PassSettings } from "./pass";
import { stampOf } from "./record";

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

/** The recorded settings lack the user's own objects, so what follows from the whole config must stay as it is. */
function isSpared(urn: string, shoot: string): boolean {
  const { types, name } = partsOf(urn);
  return (
    ["OptionalAddons", "Receipt", "DestroyLock"].some((type) => types.includes(`seedbed:index:${type}`)) ||
    [`${shoot}/revision`, settingsName(shoot)].includes(name)
  );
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
  const isOwn = (urn: string) => shootOf(urn) === name && !isSpared(urn, name);
  // The preview runs the guards that tell another seed, and an older state.
  const isGuard = (urn: string) =>
    partsOf(urn).types.includes("seedbed:index:Seed") || nameOf({ urn }) === `${name}/revision`;
  // Only stored resources: Pulumi 3.248 writes a state that it cannot read if a new one is left out.
  const changing = (isWanted: (urn: string) => boolean) => ({
    at: now.toISOString(),
    held: [name],
    renews: name,
    refresh: false,
    exclude: [...new Set(resources.flatMap(({ urn, parent }) => (!parent || isWanted(urn) ? [] : urn)))],
  });
  const preview = await runner.preview(changing((urn) => isOwn(urn) || isGuard(urn)));
  if (preview.errors.length > 0) return undone(preview.errors.join("\n"), EXIT.unavailable);

  const changes = preview.steps.filter((step) => isChange(step) && step.op !== "delete" && isOwn(step.urn));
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
  const wanted = new Set([...steps, ...connections.filter(({ urn }) => isGuard(urn))].map(({ urn }) => urn));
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
  const { errors } = await runner.up(
    changing((urn) => wanted.has(urn)),
    pending.length > 0,
  );
  return errors.length > 0 ? undone(errors.join("\n"), EXIT.unavailable) : done("renewed", EXIT.ok);
}
