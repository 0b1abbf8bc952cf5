import { networks, paths, seedNode, storage } from "../layout";
import { machineRoot, seed, type MachineSpec } from "../machine/machine";
import { addressIn } from "../support/addresses";
import { link, writeFile } from "../support/files";
import { waitFor } from "../support/process";
import { createCredentials } from "./credentials";

const storageClass = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: storage.className, annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: storage.provisioner,
  allowVolumeExpansion: true,
};

/** Boots the seed and waits until it can run pods. Its kubeconfig is written last, and marks a finished start. */
export async function startSeed(spec: MachineSpec): Promise<void> {
  const { kubeconfig, files } = await createCredentials();
  await seed.boot({ ...spec, files: { ...spec.files, ...files } });
  await waitForSeed("API server", async () => (await kubectl(["get", "--raw=/readyz"])) === "ok");
  writeFile(seed.file("serving"), "");
  await kubectl(["create", "--filename=-"], JSON.stringify(storageClass));
  await waitForSeed("node", () => kubectl(["wait", "--for=condition=Ready", `node/${seedNode.name}`, "--timeout=5s"]));
  await waitForSeed("controller manager", () => kubectl(["get", "serviceaccount", "default"]));
  await waitForSeed("DNS", async () =>
    (await seed.run(["getent", "ahostsv4", "kubernetes.default.svc.cluster.local"])).includes(
      addressIn(networks.services, 1),
    ),
  );
  writeFile(paths.resolvConf, `nameserver ${seedNode.address}\n`);
  writeFile(paths.seedKubeconfig, kubeconfig, 0o600);
}

/** Apart from the start, since the demo can do without building `kubeRouter`. */
export function enforceNetworkPolicies(kubeRouter: string): Promise<void> {
  link(seed.file("bin", "kube-router"), kubeRouter);
  return waitForSeed("network policy controller", async () =>
    (await seed.run(["iptables-save"])).includes("KUBE-ROUTER-FORWARD"),
  );
}

function kubectl(args: readonly string[], input?: string): Promise<string> {
  return seed.run(["kubectl", `--kubeconfig=${machineRoot}/kubeconfig`, ...args], { input });
}

function waitForSeed(part: string, check: () => Promise<unknown>): Promise<void> {
  return waitFor(`the seed's ${part}; its logs are in ${seed.file("logs")}`, 120, async () => Boolean(await check()));
}
