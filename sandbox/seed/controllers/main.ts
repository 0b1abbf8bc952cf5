/** The seed's stand-in for a cloud: load balancers and volumes. Usage: main.ts KUBECONFIG VOLUMES_DIRECTORY */
import { CoreV1Api, KubeConfig, StorageV1Api } from "@kubernetes/client-node";
import { AddressPool } from "./load-balancers";
import { reconcileAll } from "./reconcile";
import { Volumes } from "./volumes";

const [kubeconfig = "", volumesDirectory = ""] = process.argv.slice(2);
const config = new KubeConfig();
config.loadFromFile(kubeconfig);
const core = config.makeApiClient(CoreV1Api);
const addresses = new AddressPool();
const volumes = new Volumes(core, config.makeApiClient(StorageV1Api), volumesDirectory);

reconcileAll(
  config,
  "/api/v1/services",
  () => core.listServiceForAllNamespaces(),
  (services) =>
    addresses.assign(services).map(({ service: { metadata }, ingress }) =>
      core.patchNamespacedServiceStatus({
        name: metadata?.name ?? "",
        namespace: metadata?.namespace ?? "",
        body: [
          // A pass that ran ahead of the watch must not give a Service a second address.
          { op: "replace", path: "/metadata/resourceVersion", value: metadata?.resourceVersion },
          { op: "add", path: "/status/loadBalancer", value: { ingress } },
        ],
      }),
    ),
);

reconcileAll(
  config,
  "/api/v1/persistentvolumeclaims",
  () => core.listPersistentVolumeClaimForAllNamespaces(),
  (claims) => claims.map((claim) => volumes.reconcileClaim(claim)),
);

reconcileAll(
  config,
  "/api/v1/persistentvolumes",
  () => core.listPersistentVolume(),
  (all) => all.map((volume) => volumes.reconcileVolume(volume)),
);
