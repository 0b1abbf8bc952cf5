import { drainSeconds } from "../../kubernetes/load-balancers";
import { sized } from "../../kubernetes/sizes";
import { guardsCredential } from "../../spec/credential-guard";
import { serviceTypeOf } from "../../spec/endpoint";
import { verifiesKubelets } from "../../spec/hosts";
import type { ShootSpec } from "../../spec/shoot";
import type { ApiServerSettings } from "./flags";

/** What a shoot's config says of its API server's flags and files. */
export function apiServerSettingsOf(spec: ShootSpec): Omit<ApiServerSettings, "etcdURL"> {
  const { version, podSecurity, clusterDomain, workerless, allowPrivilegedContainers, endpoint } = spec;
  return {
    version,
    podSecurity,
    clusterDomain,
    workerless,
    allowPrivilegedContainers,
    config: { ...sized(spec, "kubeAPIServer"), verifyKubelets: verifiesKubelets(spec) },
    services: spec.networks.services,
    guardCredential: guardsCredential(spec),
    podEvictionTimeout: spec.kubeControllerManager.podEvictionTimeout,
    drainSeconds: serviceTypeOf(endpoint) === "LoadBalancer" ? drainSeconds(endpoint.annotations) : undefined,
  };
}
