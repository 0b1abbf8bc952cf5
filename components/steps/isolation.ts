import { NetworkPolicies } from "../control-plane/network-policies";
import { serversOf } from "../spec/control-plane";
import { isRouted } from "../spec/endpoint";
import type { Needs } from "./foundation";

export function addIsolation({
  name,
  spec,
  seed: { spec: seed },
  hosting,
  sequence,
  onSeed,
}: Needs<"seed" | "hosting" | "onSeed">): void {
  if (!seed.networkPolicies) return;
  const called = serversOf(spec.kubeAPIServer);
  sequence.step((after) => [
    new NetworkPolicies(
      name,
      {
        namespace: hosting.namespace,
        seedNetworks: seed.networks,
        proxy: seed.proxy?.url,
        servers: [...called, spec.etcd.backup?.s3.endpoint].filter((url) => url !== undefined),
        apiServerUsesProxy: called.length > 0,
        webhooks: spec.cloud.provider !== "none",
        monitoring: seed.monitoring,
        router: isRouted(spec.endpoint) ? seed.namespace : undefined,
      },
      onSeed(after),
    ),
  ]);
}
