/** The checks of the objects that all stacks on a seed share. */
import { PRIORITY_CLASSES, type PriorityClassName, SYSTEM_ANCHOR } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import type { Check, Finding } from "./check";

const path = "seed.system.enabled";

/** Says which class that control planes name is not on the seed, and what to do. */
export async function missingPriorityClass(seed: Pick<KubeApi, "get">): Promise<string | undefined> {
  const needed: PriorityClassName[] = ["gardener-system-500", "gardener-system-300"];
  for (const name of needed) {
    if (await seed.get("PriorityClass", { name })) continue;
    return (
      `the seed has no priority class ${name} (${PRIORITY_CLASSES[name]}); ` +
      "set seed.system.enabled: true in one stack on this seed, or create a SeedSystem, and deploy that first. " +
      "If the seed is new or was emptied, run `pulumi up --refresh`"
    );
  }
  return undefined;
}

export const checkPriorityClasses: Check = async (seed, { system, shoots }) => {
  if (!system) {
    const message = system === false && shoots.length > 0 && (await missingPriorityClass(seed));
    return message ? [{ path, message, sparesPreview: true }] : [];
  }
  const conflicts = Object.entries(PRIORITY_CLASSES).map(async ([name, value]): Promise<Finding[]> => {
    const live = await seed.get("PriorityClass", { name });
    const message =
      `the seed already has priority class ${name} with value ${live?.value}, not ${value}, and a value ` +
      "cannot change; delete that class, or set seed.system.enabled: false to use the seed's classes as they are";
    return live && live.value !== value ? [{ path, message }] : [];
  });
  return (await Promise.all(conflicts)).flat();
};

/** Priority classes can be shared, but there is one reserve. Stacks that share it already are only warned. */
export const checkOtherOwners: Check = async (seed, { seed: spec, system, holder }) => {
  if (!system || !holder || !spec.system.reserveExcessCapacity.enabled) return [];
  const anchor = await seed.get("ClusterRole", { name: SYSTEM_ANCHOR });
  const holders = (anchor?.metadata?.ownerReferences ?? []).map(({ name }) => name);
  const others = holders
    .filter((name) => name.startsWith(`${SYSTEM_ANCHOR}:`) && name !== holder)
    .map((name) => name.slice(SYSTEM_ANCHOR.length + 1).replace(":", "/"));
  if (others.length === 0) return [];
  const reserve = await seed.get("Deployment", { namespace: spec.namespace, name: "reserve-excess-capacity-0" });
  const message =
    `stack ${others.join(", ")} also owns this seed's system objects; each run would overwrite the other's capacity reserve, ` +
    "and a destroy would remove it for both. Set seed.system.enabled: false in all stacks but one";
  return [{ path, message, warning: !reserve || holders.includes(holder) }];
};
