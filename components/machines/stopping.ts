import { secondsOf } from "../kubernetes/units";
import type { KubeApi } from "../runtime/api";
import type { Operation } from "../runtime/cluster";
import { mayRun } from "../runtime/rollout";
import { waitUntil } from "../runtime/wait";
import { MACHINE_CONTROLLER, MACHINE_WEBHOOK, OSM } from "./names";

/** Those that log in wherever a machine tells them to. */
const HOLDERS = [MACHINE_CONTROLLER, MACHINE_WEBHOOK];

/**
 * For a shoot without a cloud, on the seed. The engine deletes what has left the config at the end of a run, long after the API
 * server has lost the file that protects the credential guard.
 */
export function stopMachineController(shoot: string, namespace: string, timeout: string): Operation {
  // Without it, a machine-controller there is the user's own, as the library can make one.
  const hadCloud = async (api: KubeApi) => (await api.get("Deployment", { namespace, name: OSM })) !== undefined;
  const isLeft = async (api: KubeApi) => {
    const pods = HOLDERS.map((app) => api.list("Pod", { namespace, labels: { app } }));
    const [deployments, running] = await Promise.all([
      Promise.all(HOLDERS.map((name) => api.get("Deployment", { namespace, name }))),
      Promise.all(pods),
    ]);
    return deployments.some(Boolean) || running.flat().some(mayRun);
  };
  return {
    shoot,
    name: "stop-machine-controller",
    pending: async (api) =>
      (await hadCloud(api)) && (await isLeft(api))
        ? "deletes machine-controller and its webhook, and then lifts the credential guard"
        : undefined,
    async run(api) {
      for (const name of HOLDERS) await api.delete("Deployment", { namespace, name });
      return waitUntil(secondsOf(timeout), async () =>
        (await isLeft(api))
          ? `shoots.${shoot}.cloud: the pods of machine-controller have not stopped; see kubectl --namespace ${namespace} get pods`
          : undefined,
      );
    },
  };
}
