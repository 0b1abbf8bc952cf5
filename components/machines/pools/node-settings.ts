/** A machine reads the node settings once, at its first boot. Those that were made before a change are marked, and stay as they are. */
import { listed, POOL_LABEL } from "../../kubernetes/names";
import type { Machine, MachineDeployment } from "../../kubernetes/resources";
import { type KubeApi, unlessGone } from "../../runtime/api";
import { CLOUD_INIT_NAMESPACE } from "../api/permissions";
import { MACHINE_NAMESPACE } from "../names";

/** A checksum: on a MachineDeployment that of today's settings, and on a Machine that of the earlier ones that it booted with. */
export const NODE_SETTINGS = "seedbed.io/node-settings";
export const USER_DATA = "checksum/user-data";

/** The annotations that a run gives a MachineDeployment. */
export type Checksums = Readonly<Record<typeof NODE_SETTINGS | typeof USER_DATA, string>>;

type Reader = KubeApi;

/** By the name of the MachineDeployment. */
type Wanted = Readonly<Record<string, Checksums>>;

async function poolsOf(api: Reader): Promise<{ deployment: MachineDeployment; machines: Machine[] }[]> {
  const [deployments, machines] = await Promise.all([
    api.list("MachineDeployment", { namespace: MACHINE_NAMESPACE }),
    api.list("Machine", { namespace: MACHINE_NAMESPACE }),
  ]);
  const poolOf = ({ metadata }: Machine | MachineDeployment) => metadata.labels?.[POOL_LABEL];
  return deployments.filter(poolOf).map((deployment) => ({
    deployment,
    machines: machines.filter((one) => poolOf(one) === poolOf(deployment) && !one.metadata.deletionTimestamp),
  }));
}

const settingsOf = ({ metadata }: Machine | MachineDeployment) => metadata.annotations?.[NODE_SETTINGS];

/** Names the machines that booted with other node settings than their pool has now, with the remedy. */
export async function machinesBehind(api: Reader): Promise<string | undefined> {
  const names = (await poolsOf(api)).flatMap(({ deployment, machines }) =>
    machines
      .filter((machine) => ![undefined, settingsOf(deployment)].includes(settingsOf(machine)))
      .map(({ metadata }) => metadata.name ?? ""),
  );
  if (names.length === 0) return undefined;
  return (
    `these machines still run with earlier nodeSettings, profile, endpoint or name server: ${listed(names)}. ` +
    "To replace a pool's machines, change one of its annotations"
  );
}

async function changedPools(api: Reader, wanted: Wanted) {
  return (await poolsOf(api)).filter(({ deployment: { metadata } }) => {
    const key = metadata.annotations?.[NODE_SETTINGS] ? NODE_SETTINGS : USER_DATA;
    const checksums = wanted[metadata.name ?? ""];
    return checksums && metadata.annotations?.[key] !== checksums[key];
  });
}

/** `wanted` is undefined in a preview that does not know the endpoint. */
export async function describeNewSettings(api: Reader, wanted: Wanted | undefined): Promise<string | undefined> {
  // The API may not answer, as in the preview of a shoot that is about to wake.
  const changed = wanted && (await changedPools(api, wanted).catch(() => undefined));
  if (!changed) return "has the pools' user data written again if their node settings have changed";
  if (changed.length === 0) return undefined;
  const pools = listed(changed.map(({ deployment }) => deployment.metadata.name ?? ""));
  const old = changed.flatMap(({ machines }) => machines.map(({ metadata }) => metadata.name ?? ""));
  const unreached = old.length > 0 ? `, which does not reach the running ${listed(old)}` : "";
  return `has the user data of ${pools} written again${unreached}`;
}

/**
 * Must come just before the MachineDeployments get their new checksums, upon which operating-system-manager writes what is missing.
 * Before v1.11 it would keep the old user data. Without any, no server is ordered, so none escapes its mark.
 */
export async function retireSettings(api: KubeApi, wanted: Wanted): Promise<undefined> {
  for (const { deployment } of await changedPools(api, wanted))
    await deleteUserData(api, deployment.metadata.name ?? "");
  for (const { deployment, machines } of await changedPools(api, wanted)) {
    const mark = { metadata: { annotations: { [NODE_SETTINGS]: settingsOf(deployment) ?? "unknown" } } };
    for (const { metadata } of machines.filter((machine) => !settingsOf(machine)))
      await api.patch("Machine", { namespace: MACHINE_NAMESPACE, name: metadata.name }, mark).catch(unlessGone);
  }
  return undefined;
}

/** The Secrets are made from the OperatingSystemConfig, so that goes first. */
async function deleteUserData(api: KubeApi, name: string): Promise<void> {
  const stem = `${name}-${MACHINE_NAMESPACE}`;
  const secrets = [
    `${stem}-provisioning-config`,
    `${stem}-bootstrap-config`,
    `${MACHINE_NAMESPACE}-${name}-kubelet-bootstrap-config`,
  ];
  await api.delete("OperatingSystemConfig", { namespace: MACHINE_NAMESPACE, name: `${stem}-config` });
  for (const secret of secrets) await api.delete("Secret", { namespace: CLOUD_INIT_NAMESPACE, name: secret });
}
