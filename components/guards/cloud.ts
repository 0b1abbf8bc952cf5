import * as pulumi from "@pulumi/pulumi";
import { cloudOf, type CloudSettings } from "../clouds";
import type { Barrier } from "../runtime/barrier";
import { hasStorageDriver } from "../spec/cloud";
import { howToSet } from "../spec/credentials";
import type { GuardedShoot } from "./shoot";
import { connectToRunningShoot } from "./running-shoot";

const INSTALLED = "installed";

/** `provider`, and the cloud's fields that say where its machines are. */
type Place = Readonly<Record<string, string>>;

/** Refuses a change of cloud, or of the place in it: the controllers could no longer delete what runs in the old one. */
export function guardCloud(
  parent: pulumi.Resource,
  shoot: GuardedShoot,
  dependsOn: Barrier,
): pulumi.Resource | undefined {
  const {
    name,
    spec,
    credentials = {},
    seed: { cluster: seed },
  } = shoot;
  const { cloud, workerless, teardown } = spec;
  if (!cloudOf(cloud) || workerless) return undefined;
  const place = placeOf(cloud);
  return seed.guard<Place>(new pulumi.ComponentResource("seedbed:index:CloudRecord", name, {}, { parent, dependsOn }), {
    name: `${name}/cloud`,
    values: { ...place, storageDriver: hasStorageDriver(spec, credentials) ? INSTALLED : "none" },
    validate: async (_, before) => [
      ...objectionsToCloud(name, place, before ?? {}, teardown.abandon),
      ...(await objectionsToStorage(shoot, before, () => runsStorageDriver(shoot))),
    ],
  });
}

/** A credential that is lost, as in a merge or from a CI job's secrets, is no request to uninstall the driver. */
export async function objectionsToStorage(
  { name, spec, credentials = {} }: Pick<GuardedShoot, "name" | "spec" | "credentials">,
  before: Partial<Place> | undefined,
  runsDriver: () => Promise<boolean>,
): Promise<string[]> {
  if (!before || spec.cloud.provider === "none" || !spec.cloud.storage.enabled) return [];
  if (hasStorageDriver(spec, credentials)) return [];
  if (before.storageDriver ? before.storageDriver !== INSTALLED : !(await runsDriver())) return [];
  const [key = ""] = cloudOf(spec.cloud)?.storage.credentials ?? [];
  return [
    `credentials.${name}.${key}: is missing, and the shoot's storage driver would be uninstalled, so that no volume could be attached; ` +
      `${howToSet(`credentials.${name}`, key)}. To do without the driver, set shoots.${name}.cloud.storage.enabled: false`,
  ];
}

/** For a record that does not tell. A shoot that cannot be asked may have one. */
async function runsStorageDriver(shoot: GuardedShoot): Promise<boolean> {
  const seed = await shoot.seed.cluster.api();
  if (!seed) return false;
  const name = cloudOf(shoot.spec.cloud)?.storage.driver;
  return connectToRunningShoot(seed, shoot)
    .then(async (api) => (await api.get("CSIDriver", { name })) !== undefined)
    .catch(() => true);
}

export function placeOf(cloud: CloudSettings): Place {
  return Object.fromEntries(
    ["provider", ...(cloudOf(cloud)?.home ?? [])].map((field) => [
      field,
      typeof cloud[field] === "string" ? cloud[field] : "",
    ]),
  );
}

export function objectionsToCloud(name: string, now: Place, before: Partial<Place>, abandon: boolean): string[] {
  const field = Object.keys(now).find((key) => before[key] !== undefined && before[key] !== now[key]);
  if (!field || (abandon && field !== "provider")) return [];
  const renamed =
    field === "provider"
      ? ""
      : ". If it is only another name for the same place, set teardown.abandon: true for this run";
  return [
    `shoots.${name}.cloud.${field}: cannot change from ${before[field] || "(not set)"} to ${now[field] || "(not set)"}, as the machines there could no longer be deleted; ` +
      `set it back, or first remove workers and then cloud, each in a run of its own${renamed}`,
  ];
}
