import { cloudOf } from "../clouds";
import { POOL_LABEL } from "../kubernetes/names";
import type { MachineDeployment } from "../kubernetes/resources";
import { listParts } from "../spec/pools";
import type { Problem } from "../spec/problems";
import type { ShootSpec } from "../spec/shoot";
import { machineDeploymentName } from "../spec/workers-fields";

/** Refuses to give a zone's machines another MachineDeployment, which would replace them though nothing about them changes. */
export function objectionsToZones(name: string, spec: ShootSpec, running: readonly MachineDeployment[]): Problem[] {
  const zones = cloudOf(spec.cloud)?.zones;
  if (!zones) return [];
  return listParts(spec).flatMap(([part, { pool = part, machine }]) => {
    const [wanted, zone] = [machineDeploymentName(name, part), zones.of(spec.cloud, machine)];
    const here = running
      .filter(({ metadata, spec: { replicas, template } }) => {
        const made = template?.spec;
        const isInZone = zones.of(spec.cloud, made?.providerSpec?.value?.cloudProviderSpec ?? {}) === zone;
        const isOfPool = metadata.labels?.[POOL_LABEL] && made?.metadata?.labels?.[POOL_LABEL] === pool;
        return isOfPool && isInZone && replicas !== 0 && !metadata.deletionTimestamp;
      })
      .map(({ metadata }) => metadata.name);
    const [old] = here;
    if (!old || here.includes(wanted)) return [];
    const remedy =
      old === machineDeploymentName(name, pool)
        ? `keep ${JSON.stringify(zones.machine(String(zone)))} in the pool's machine`
        : "set the pool's zones, and the zone in its machine, back";
    const message =
      `would replace every machine in ${String(zone)}, only because their MachineDeployment ${old} would become ${wanted}; ` +
      `${remedy}. To replace them on purpose, rename the pool`;
    return [{ path: `workers.${pool}`, message }];
  });
}
