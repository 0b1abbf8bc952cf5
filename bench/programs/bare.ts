/**
 * What a plain Pulumi program pays for a shoot's objects. It has them ready-made, so it judges no config and makes no
 * key, and it records no dependency. It waits as the kubectl baseline does, and only on its first run.
 */
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { execFile } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { type Recorded, type Recording, rolloutOf } from "../recording";

const { namespace, ground, stages, inside, kubeconfig } = JSON.parse(readFileSync("input.json", "utf8")) as Recording;
const seedKubeconfig = process.env.SEEDBED_SEED_KUBECONFIG ?? "";
const SHOOT = "shoot.kubeconfig";
const isFirstRun = !existsSync(SHOOT);
let count = 0;

class KubeObject extends pulumi.CustomResource {}

async function apply(provider: k8s.Provider, list: readonly Recorded[]): Promise<void> {
  const made = list.map(({ type, object }) => new KubeObject(type, `object-${count++}`, object, { provider }));
  if (isFirstRun) await Promise.all(made.map(({ id }) => new Promise((resolve) => id.apply(resolve))));
}

async function kubectl(file: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)("kubectl", ["--kubeconfig", file, "--namespace", namespace, ...args])).stdout;
}

/** The load balancer has another address this time, which the certificate does not list. */
async function writeKubeconfig(): Promise<void> {
  const address = await kubectl(seedKubeconfig, "get", "service/kube-apiserver", "--output=jsonpath={.status.loadBalancer.ingress[0].ip}");
  writeFileSync(SHOOT, kubeconfig, { mode: 0o600 });
  await kubectl(SHOOT, "config", "set-cluster", "web", `--server=https://${address}`, "--tls-server-name=kubernetes");
}

async function runStage(provider: k8s.Provider, stage: readonly Recorded[] = []): Promise<void> {
  await apply(provider, stage);
  if (isFirstRun) await kubectl(seedKubeconfig, ...rolloutOf(stage));
}

export = async (): Promise<void> => {
  const seed = new k8s.Provider("seed", { kubeconfig: seedKubeconfig });
  await apply(seed, ground.slice(0, 1));
  await apply(seed, ground.slice(1));
  await Promise.all([runStage(seed, stages[0]), isFirstRun && writeKubeconfig()]);
  await runStage(seed, stages[1]);
  const shoot = new k8s.Provider("shoot", { kubeconfig: SHOOT, upsertExistingObjects: true });
  await runStage(seed, stages[2]);
  await apply(shoot, inside);
};
