import { CoreAddons } from "../addons/core";
import { forAgents } from "../control-plane/location";
import { PROTOCOLS } from "../kubernetes/routing";
import { endingExemption } from "../lifecycle/import/webhooks";
import { coreAddonFields } from "../spec/core-addons";
import { verifiesKubelets } from "../spec/hosts";
import type { Running } from "./foundation";

export function addCoreAddons(running: Running): void {
  const { name, spec, podSettings, pki, endpoint, sequence, inside } = running;
  if (spec.workerless) return;
  const { networks, clusterDomain, cloud, kubeProxy, kubelet } = spec;
  const { location } = endpoint;
  const verifyKubelets = verifiesKubelets(spec);
  // A pool's kubelets ask for a serving certificate, and machine-controller checks each request against its Machine.
  const verifiesForMetrics = verifyKubelets ?? Object.keys(spec.workers).length > 0;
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
        // The controller manager signs kubelets' serving certificates with the client CA.
        kubeletAuthorities: verifiesForMetrics ? pki.bundle("client") : undefined,
        serverTLSBootstrap: verifyKubelets ?? false,
        clientCertificates: true,
        pki,
      },
      inside(after),
    ),
  ]);
  running.operate(endingExemption(running), running.admin.cluster);
}
