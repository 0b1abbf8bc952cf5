import { CoreAddons } from "../addons/core";
import { forAgents } from "../control-plane/location";
import { PROTOCOLS } from "../kubernetes/routing";
import { coreAddonFields } from "../spec/core-addons";
import type { Needs } from "./foundation";

export function addCoreAddons({
  name,
  spec,
  podSettings,
  pki,
  endpoint: { location },
  sequence,
  inside,
}: Needs<"podSettings" | "pki" | "endpoint" | "inside">): void {
  if (spec.workerless) return;
  const { networks, clusterDomain, cloud, kubeProxy, kubelet } = spec;
  sequence.step((after) => [
    new CoreAddons(
      name,
      {
        ...podSettings,
        networks,
        clusterDomain,
        cloud,
        kubeProxy,
        kubelet,
        addons: Object.fromEntries(Object.entries(spec.addons).filter(([key]) => key in coreAddonFields)),
        api: {
          host: location.host,
          port: location.port,
          tunnelPort: location.tunnelPort,
          tunnelProtocol: spec.endpoint.shared ? PROTOCOLS.tunnel : undefined,
          agentHost: location.apply(forAgents).host,
          authorities: pki.bundle("cluster"),
        },
        // The controller manager signs kubelets' serving certificates with the client authority.
        kubeletAuthorities: spec.kubeAPIServer.verifyKubelets ? pki.bundle("client") : undefined,
        pki,
      },
      inside(after),
    ),
  ]);
}
