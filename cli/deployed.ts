import type { Settings } from "../components/records/settings";
import { didYouMean } from "../components/spec/wording";
import { InputError } from "./command";
import { projectFolder, pulumi } from "./pulumi";
import { type DeployedShoot, shootsIn, type State } from "./state";

export async function readState(stack: string | undefined): Promise<State> {
  return JSON.parse(await pulumi(stack, ["stack", "export", "--show-secrets"])) as State;
}

export async function readShoots(stack: string | undefined): Promise<DeployedShoot[]> {
  return shootsIn(await readState(stack), projectFolder());
}

export function shootNamed(shoots: readonly DeployedShoot[], name: string): DeployedShoot {
  const shoot = shoots.find((candidate) => candidate.name === name);
  if (shoot) return shoot;
  const names = shoots.map((candidate) => candidate.name);
  const remedy =
    names.length > 0
      ? didYouMean(name, names, "see `seedbed status` for its shoots")
      : "add it to the config and run `pulumi up`";
  throw new InputError(`the stack has no shoot "${name}"; ${remedy}`);
}

/** The way into a shoot, as its administrator. */
export function adminOf({ name, kubeconfig }: DeployedShoot): { kubeconfig: string } {
  if (!kubeconfig) throw new Error(`shoot ${name} has no kubeconfig yet; run \`pulumi up\` until it succeeds`);
  return { kubeconfig };
}

/** What its last run was made with. Undefined in a state of an older format. */
export function settingsOf({ settings }: DeployedShoot): Pick<Settings, "spec" | "seed" | "credentials"> | undefined {
  if (!settings) return undefined;
  const stored = JSON.parse(settings) as Settings;
  return { ...stored, spec: { ...stored.spec, upgrade: stored.spec.upgrade ?? { rehearse: true, accept: [] } } };
}
