/** A schedule gives way to work that needs a running shoot, where an explicit `hibernated: true` is refused. */
import { KubeApi } from "../runtime/api";
import type { SeedSpec } from "../spec/seed";
import type { ShootSpec } from "../spec/shoot";
import { intentOf } from "./intent";
import { finishedIntent } from "./past-runs";
import { sleepObjections } from "./transitions";

export async function mustBeAwake({ kubeconfig, context }: SeedSpec, spec: ShootSpec, namespace: string) {
  if (!kubeconfig && !context) return false;
  const intent = intentOf({ ...spec, hibernated: true }, namespace);
  try {
    const finished = await finishedIntent(await KubeApi.connect({ kubeconfig, context }), namespace);
    return sleepObjections(intent, { tried: intent, finished }).length > 0;
  } catch {
    // The seed's own guard says what is wrong with the way to it.
    return false;
  }
}
