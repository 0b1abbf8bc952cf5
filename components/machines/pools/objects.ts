/** machine-controller's objects, as far as Seedbed reads them. */
import type { V1ObjectMeta } from "@kubernetes/client-node";
import { listed } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import { machinePath } from "../names";

interface MachineSpec {
  /** Of the node. */
  readonly metadata?: V1ObjectMeta;
  readonly providerSpec?: { readonly value?: { readonly cloudProviderSpec?: Readonly<Record<string, unknown>> } };
}

export interface MachineDeployment {
  readonly metadata: V1ObjectMeta;
  readonly spec: {
    readonly replicas?: number;
    readonly selector: { readonly matchLabels?: Record<string, string> };
    readonly template?: { readonly spec?: MachineSpec };
  };
  readonly status?: Partial<
    Record<"observedGeneration" | "replicas" | "updatedReplicas" | "availableReplicas", number>
  >;
}

export interface Machine {
  readonly metadata: V1ObjectMeta;
  readonly status?: { readonly errorMessage?: string; readonly nodeRef?: { readonly name: string } };
}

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
  await api.send("PATCH", `${machinePath("machinedeployments")}/${metadata.name}/scale`, scale);
}
