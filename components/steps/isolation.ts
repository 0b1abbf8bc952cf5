import { NetworkPolicies } from "../control-plane/network-policies";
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
  const { oidc } = spec.kubeAPIServer;
  sequence.step((after) => [
    new NetworkPolicies(
      name,
      {
        namespace: hosting.namespace,
        seedNetworks: seed.networks,
        proxy: seed.proxy?.url,
        servers: [oidc?.issuerURL, spec.etcd.backup?.s3.endpoint].filter((url) => url !== undefined),
        apiServerUsesProxy: oidc !== undefined,
        webhooks: spec.cloud.provider !== "none",
        monitoring: seed.monitoring,
      },
      onSeed(after),
    ),
  ]);
}
