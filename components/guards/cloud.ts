import * as pulumi from "@pulumi/pulumi";
import { cloudOf, type CloudSettings } from "../clouds";
import type { Cluster } from "../runtime/cluster";
import type { Gate } from "../runtime/gate";
import type { ShootSpec } from "../spec/shoot";

/** `provider`, and the cloud's fields that say where its machines are. */
type Place = Readonly<Record<string, string>>;

/** Refuses a change of cloud, or of the place in it: the controllers could no longer delete what runs in the old one. */
export function guardCloud(
  parent: pulumi.Resource,
  name: string,
  { cloud, workerless, teardown }: ShootSpec,
  seed: Cluster,
  dependsOn: Gate,
): pulumi.Resource | undefined {
  if (!cloudOf(cloud) || workerless) return undefined;
  const place = placeOf(cloud);
  return seed.guard<Place>(new pulumi.ComponentResource("seedbed:index:CloudRecord", name, {}, { parent, dependsOn }), {
    name: `${name}/cloud`,
    values: place,
    judge: (_, before) => objectionsToCloud(name, place, before ?? {}, teardown.abandon),
  });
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
      `set it back, or first remove cloud and workers in a run of their own${renamed}`,
  ];
}
