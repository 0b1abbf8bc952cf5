import { listed } from "../../kubernetes/names";
import type { Machine, MachineDeployment } from "../../kubernetes/resources";
import type { KubeApi } from "../../runtime/api";

/** Their names, each with its error if it has one. */
export function describeMachines(machines: readonly Machine[]): string {
  return listed(
    machines.map(({ metadata: { name = "" }, status }) =>
      status?.errorMessage ? `${name} (${status.errorMessage})` : name,
    ),
  );
}

/** Moves the replicas to the nearest bound if they are outside. It loses to a concurrent write, and is then tried again. */
export async function keepWithin(
  api: KubeApi,
  { metadata, spec: { replicas = 1 } }: MachineDeployment,
  minimum: number,
  maximum: number,
): Promise<void> {
  const wanted = Math.min(Math.max(replicas, minimum), maximum);
  if (wanted === replicas) return;
  const scale = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { replicas: wanted } };
  await api.patch("MachineDeployment", metadata, scale, "scale");
}
