/** A schedule gives way to work that needs a running shoot, where an explicit `hibernated: true` is refused. */
import type { KubeApi } from "../runtime/api";
import type { ShootSpec } from "../spec/shoot";
import { intentOf } from "./intent";
import { finishedIntent } from "./observe";
import { sleepObjections } from "./transitions";

export async function mustBeAwake(seed: KubeApi, spec: ShootSpec, namespace: string): Promise<boolean> {
  const intent = intentOf({ ...spec, hibernated: true }, namespace);
  return sleepObjections(intent, { tried: intent, finished: await finishedIntent(seed, namespace) }).length > 0;
}
