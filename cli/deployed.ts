import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Connection } from "../components/runtime/api";
import { didYouMean } from "../components/spec/wording";
import { InputError, type Invocation, type Option } from "./command";

/** The options of every command that reads a deployed stack. */
export const STACK_OPTIONS = {
  stack: { value: "NAME", short: "s", description: "The Pulumi stack. Default: the selected one" },
} satisfies Record<string, Option>;

export interface DeployedShoot {
  readonly name: string;
  /** The control plane's namespace on the seed. */
  readonly namespace: string;
  /** The API's URL and the administrator's kubeconfig, which is secret. Undefined until a run has got that far. */
  readonly endpoint: string | undefined;
  readonly kubeconfig: string | undefined;
  /** The version that the last run asked for. */
  readonly version: string;
  /** In ISO 8601, by certificate. */
  readonly certificateExpiry: Readonly<Record<string, string>>;
}

export interface DeployedStack {
  /** The way to the seed, as the stack's own provider takes it. */
  readonly seed: Connection;
  readonly shoots: readonly DeployedShoot[];
}

interface Resource {
  readonly urn: string;
  readonly type: string;
  readonly inputs?: Record<string, unknown>;
  readonly outputs?: Record<string, unknown>;
}

export interface State {
  readonly deployment?: { readonly resources?: readonly Resource[] };
}

/** Reads a stack's state through the Pulumi CLI, from the current folder's project. */
export async function readDeployed({ values: { stack } }: Pick<Invocation, "values">): Promise<DeployedStack> {
  const args = ["stack", "export", "--show-secrets", "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
  const { stdout } = await promisify(execFile)("pulumi", args, { maxBuffer: 2 ** 29 }).catch((error: { code?: unknown; stderr?: string }) => {
    if (error.code === "ENOENT") throw new Error("pulumi: not found on PATH; install the Pulumi CLI, which holds the way to the stack's state");
    const reason = error.stderr?.trim().replace(/^error: /, "") || "Pulumi gave no reason";
    if (/no stack|no Pulumi\.yaml|no current project|fully qualified/i.test(reason)) {
      throw new InputError(`--stack: ${reason}\nRun this in the Pulumi project's folder, with a name from \`pulumi stack ls\`.`);
    }
    throw new Error(`the stack cannot be read: ${reason}`);
  });
  return deployedFrom(JSON.parse(stdout) as State);
}

export function deployedFrom(state: State): DeployedStack {
  const resources = state.deployment?.resources ?? [];
  const outputs = reveal(resources.find(({ type }) => type === "pulumi:pulumi:Stack")?.outputs ?? {}) as {
    shoots?: Record<string, Partial<DeployedShoot>>;
    kubeconfigs?: Record<string, string>;
  };
  const provider = resources.find(({ type, urn }) => type === "pulumi:providers:kubernetes" && urn.endsWith("/seed"));
  if (!provider) throw new InputError("--stack: this stack has deployed no Seedbed seed; run `pulumi up` first, or name another stack");
  const { kubeconfig, context } = reveal(provider.inputs) as Connection;
  const shoots = Object.entries(outputs.shoots ?? {}).map(([name, { namespace = "", endpoint, version = "", certificateExpiry = {} }]) => {
    return { name, namespace, endpoint, version, certificateExpiry, kubeconfig: outputs.kubeconfigs?.[name] };
  });
  return { seed: { kubeconfig, context }, shoots };
}

export function shootNamed({ shoots }: DeployedStack, name: string): DeployedShoot {
  const shoot = shoots.find((candidate) => candidate.name === name);
  if (shoot) return shoot;
  const names = shoots.map((candidate) => candidate.name);
  const remedy = names.length > 0 ? didYouMean(name, names, "see `seedbed status` for its shoots") : "add it to the config and run `pulumi up`";
  throw new InputError(`the stack has no shoot "${name}"; ${remedy}`);
}

/** The way into a shoot, as its administrator. */
export function adminOf({ name, kubeconfig }: DeployedShoot): { kubeconfig: string } {
  if (!kubeconfig) throw new Error(`shoot ${name} has no kubeconfig yet; run \`pulumi up\` until it succeeds`);
  return { kubeconfig };
}

/** Pulumi's mark of a secret in the state. */
const SECRET = ["4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"] as const;

function reveal(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(reveal);
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  if (fields[SECRET[0]] === SECRET[1]) return reveal(JSON.parse(fields.plaintext as string));
  return Object.fromEntries(Object.entries(fields).map(([key, inner]) => [key, reveal(inner)]));
}
