import type { V1Namespace } from "@kubernetes/client-node";
import { listed, POOL_LABEL } from "../kubernetes/names";
import { obstaclesToWaking, type WebhookConfiguration } from "../kubernetes/waking";
import { MACHINE_CONTROLLER, machinePath } from "../machines/names";
import { foreignDeployments } from "../machines/pools/emptying";
import type { Machine } from "../machines/pools/objects";
import type { KubeApi } from "../runtime/api";
import { runsDeployment } from "../runtime/rollout";
import { partsOf } from "../spec/pools";
import type { Problem } from "../spec/problems";
import { machineDeploymentName } from "../spec/workers-fields";
import type { GuardedShoot } from ".";
import { connectToRunningShoot } from "./running-shoot";

/** Refuses to stop or remove machine-controller while machines of no pool would keep running, or none could come back. */
export async function objectionsToMachines(seed: KubeApi, guarded: GuardedShoot): Promise<Problem[]> {
  const { name, spec, intent } = guarded;
  const stopsController = spec.hibernated || spec.cloud.provider === "none";
  if (!stopsController || spec.teardown.abandon) return [];
  if (!(await runsDeployment(seed, intent.namespace, MACHINE_CONTROLLER))) return [];
  const shoot = connectToRunningShoot(seed, guarded);
  if (spec.cloud.provider !== "none") {
    const pools = Object.keys(partsOf(spec)).map((pool) => machineDeploymentName(name, pool));
    const message = await shoot
      .then(
        async (api) => (await foreignDeployments(api, pools)) ?? (pools.length > 0 ? blockingWebhook(api) : undefined),
      )
      .catch(
        ({ message: reason }: Error) =>
          `the API does not answer (${reason}); mend it, or leave the machines running with teardown.abandon: true`,
      );
    return message ? [{ path: "hibernated", message }] : [];
  }
  const left = await shoot.then(ownMachines).catch((error: Error) => `unknown (${error.message})`);
  const message =
    `cannot be removed while machines that belong to no pool would keep running: ${left}. ` +
    "Delete their MachineDeployments first, or set teardown.abandon: true for this run";
  return left ? [{ path: "cloud", message }] : [];
}

async function blockingWebhook(shoot: KubeApi): Promise<string | undefined> {
  const list = (kind: string) =>
    shoot.list<WebhookConfiguration>(`/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`);
  const namespaces = await shoot.list<V1Namespace>("/api/v1/namespaces");
  const labelsOf = (name: string) => namespaces.find(({ metadata }) => metadata?.name === name)?.metadata?.labels ?? {};
  return obstaclesToWaking([...(await list("mutating")), ...(await list("validating"))], labelsOf)[0];
}

async function ownMachines(shoot: KubeApi): Promise<string> {
  const machines = await shoot.list<Machine>(machinePath("machines"));
  return listed(machines.flatMap(({ metadata }) => (metadata.labels?.[POOL_LABEL] ? [] : (metadata.name ?? []))));
}
