/** A stack of this project on the sandbox, and workers for its shoots. */
import { join } from "node:path";
import { hostAndPort } from "./arguments";
import { capture, exec } from "./exec";
import { checkout, kubernetesVersion } from "./layout";
import { SandboxError } from "./support/errors";
import { waitFor } from "./support/process";
import { step } from "./support/progress";
import { addWorker, hasJoined, removeWorker } from "./worker/worker";

export interface DeployedShoot {
  readonly stack: string;
  readonly name: string;
  readonly kubeconfig: string;
  readonly endpoint: string;
  readonly version: string;
}

interface Outputs {
  readonly kubeconfigs?: Readonly<Record<string, string>>;
  readonly shoots?: Readonly<Record<string, { readonly endpoint: string; readonly version?: string }>>;
}

/** Deploys a stack that exists, and returns its shoot `name`. */
export async function deployShoot(stack: string, name: string, ...flags: string[]): Promise<DeployedShoot> {
  const chosen = [`--stack=${stack}`];
  if ((await exec(["pulumi", "up", "--yes", "--skip-preview", ...chosen, ...flags], checkout)) !== 0) {
    throw new SandboxError(
      "pulumi up failed, for the reason above. The seed is still running, and the same command continues from here.",
    );
  }
  const json = await capture(["pulumi", "stack", "output", "--json", "--show-secrets", ...chosen], checkout);
  const { kubeconfigs, shoots } = JSON.parse(json) as Outputs;
  const [kubeconfig, shoot] = [kubeconfigs?.[name], shoots?.[name]];
  if (!kubeconfig || !shoot)
    throw new SandboxError(`stack ${stack} has no shoot named ${name}; restore it in Pulumi.${stack}.yaml`);
  return { stack, name, kubeconfig, endpoint: shoot.endpoint, version: shoot.version ?? kubernetesVersion };
}

/** Joins the workers that have not joined yet, and waits until the shoot is healthy. */
export async function joinWorkers(shoot: DeployedShoot, ...workers: string[]): Promise<void> {
  const server = hostAndPort(shoot.endpoint);
  const seedbed = (command: string, ...flags: string[]) =>
    capture(
      [process.execPath, join("bin", "seedbed.js"), command, shoot.name, `--stack=${shoot.stack}`, ...flags],
      checkout,
    );
  for (const worker of workers.filter((name) => !hasJoined(name, server))) {
    await removeWorker(worker);
    const { token, caCertHash } = JSON.parse(await seedbed("join", "--json")) as { token: string; caCertHash: string };
    await addWorker(worker, {
      server,
      token,
      caCertHash,
      version: shoot.version,
      timeoutSeconds: 120,
      families: ["IPv4"],
    });
  }
  await step("Waiting for the nodes and their addons", "30 s", () =>
    waitFor(`${shoot.name} to be healthy`, 180, async () => Boolean(await seedbed("status"))),
  );
}
