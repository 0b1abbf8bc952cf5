/** Renews certificates where the stack cannot be run: its config is wrong, its run fails, or an earlier wave has. */
import { secondsOf } from "../../components/kubernetes/units";
import type { Settings } from "../../components/records/settings";
import { stashIn } from "../../components/runtime/stored";
import { sealName } from "../../components/summary/seal";
import { EXIT } from "../command";
import { projectFolder } from "../pulumi";
import { type DeployedShoot, shootsIn, type State } from "../state";
import { closedUntil, forAPerson, isChange, namesOf } from "./holds";
import type { Outcome, PassSettings } from "./outcome";
import { stampOf } from "./record";
import type { Runner } from "./runner";

/** Any run renews by half of the validity. Until this share is left, a stack that is skipped is spared an update of Seedbed too. */
const LEAST_SHARE = 1 / 3;

/** For a shoot with no recorded settings. */
const USUAL_VALIDITY = "8760h";

/** Not charts, whose source may have gone, nor pools, nor anything of another shoot. */
const TYPES = [
  "pulumi:",
  ...["core/", "apps/", "batch/", "policy/", "networking.", "rbac."].map((group) => `kubernetes:${group}`),
];

/** It holds the seed's address and CA, which may have changed. */
const SEED_PROVIDER = "seedbed:index:Seed$pulumi:providers:";

function isDue({ name, settings, certificateExpiry }: DeployedShoot, state: State, now: Date): boolean {
  // After a failed run, the state may hold newer certificates than the pods do.
  const inUse = stashIn<{ expires?: string }>(state.deployment?.resources ?? [], sealName(name))?.expires;
  const leaves = Object.entries(certificateExpiry).flatMap(([key, time]) =>
    key.startsWith("authorities") ? [] : time,
  );
  const left = Math.min(...[...leaves, ...(inUse ? [inUse] : [])].map(Date.parse)) - now.getTime();
  const validity = settings ? (JSON.parse(settings) as Settings).spec.certificates.validity : USUAL_VALIDITY;
  return left < secondsOf(validity) * 1000 * LEAST_SHARE;
}

/** One run for each shoot, so that none can fail another's. */
export async function withRenewals(outcome: Outcome, state: State, settings: PassSettings): Promise<Outcome> {
  let all = outcome;
  for (const shoot of shootsIn(state, projectFolder()).filter((one) => isDue(one, state, new Date()))) {
    const { changed, note, exitStatus } = await renew(shoot, settings);
    all = {
      ...all,
      changed: [...all.changed, ...changed],
      notes: [...all.notes, note],
      exitStatus: Math.max(all.exitStatus, exitStatus),
    };
  }
  return all;
}

/**
 * Pulumi refuses a run that does not declare all that depends on a target. So the seed's provider is one only if it has
 * changed, and the other shoots, which could fail the run, are declared only then.
 */
async function previewRenewal(runner: Runner, state: State, name: string, time: { at: string; frozen: string[] }) {
  const others = shootsIn(state, projectFolder()).flatMap((shoot) => (shoot.name === name ? [] : shoot.name));
  const own = [`**seedbed:index:*::${name}`, ...TYPES.map((type) => `**$${type}**::${name}/**`)];
  const attempt = async (held: string[], target: string[]) => {
    const options = { ...time, held, target, ignoresConfig: true, refresh: false };
    return { options, preview: await runner.preview(options) };
  };
  const whole = await attempt([name, ...others], [`**${SEED_PROVIDER}**`, ...own]);
  const { errors, steps } = whole.preview;
  const hasMoved = errors.length === 0 && steps.some((step) => isChange(step) && step.urn.includes(SEED_PROVIDER));
  return others.length === 0 || hasMoved ? whole : attempt([name], own);
}

async function renew({ name, intent }: DeployedShoot, { runner, dryRun, report }: PassSettings) {
  const undone = (reason: string, exitStatus: number) => ({
    changed: [],
    note: `the certificates of ${name} are due, and are not renewed: ${reason}`,
    exitStatus,
  });
  report(`previewing the renewal of ${name}, on the settings of its last run`);
  const [now, state] = [new Date(), await runner.state()];
  const { options, preview } = await previewRenewal(runner, state, name, {
    at: now.toISOString(),
    frozen: closedUntil(intent, now) ? [name] : [],
  });
  if (preview.errors.length > 0) return undone(preview.errors.join("\n"), EXIT.unavailable);
  const [forbidden] = forAPerson(preview.steps);
  if (forbidden)
    return undone(`even on the settings of its last run, the run ${forbidden}; run \`pulumi up\``, EXIT.failed);

  const changed = namesOf(preview.steps.filter(isChange));
  const what = `the certificates of ${name}, on the settings of its last run`;
  if (dryRun) return { changed, note: `would renew ${what}`, exitStatus: EXIT.failed };
  if (stampOf(await runner.state()) !== stampOf(state))
    return undone("another run changed the stack during the preview", EXIT.unavailable);
  const { errors } = await runner.up(options, Boolean(state.deployment?.pending_operations?.length));
  return errors.length > 0
    ? undone(errors.join("\n"), EXIT.unavailable)
    : { changed, note: `renewed ${what}`, exitStatus: EXIT.ok };
}
