/** The settings of a shoot's last run. `seedbed reconcile` renews its certificates on them while its config must wait. */
import * as pulumi from "@pulumi/pulumi";
import type { ValidatedShoot } from "./validated-shoot";
import { failure } from "./runtime/mode";
import { partsOf, revealedResources, type StoredResource } from "./runtime/state";
import { parseBlock } from "./spec/parse";
import { seedSchema, type SeedSpec } from "./spec/seed";
import { shootSchema } from "./spec/shoot";

/** Stored: add fields, never change one. */
export interface RecordedSettings extends Pick<ValidatedShoot, "spec" | "schedules" | "credentials" | "addresses"> {
  readonly seed: SeedSpec;
}

export const settingsName = (shoot: string) => `${shoot}/settings`;

/** `after` must come after all guards, so that settings which they refuse are never recorded. */
export function recordSettings(
  parent: pulumi.Resource,
  { name, spec, schedules, credentials, addresses, seed }: ValidatedShoot & { readonly name: string },
  after: pulumi.Resource,
): pulumi.Resource | undefined {
  if (!seed.cluster.isLive) return undefined;
  // These hold no certificate, and their files may have changed or gone by the time of a renewal.
  const addons = { ...spec.addons, manifests: [], deferredManifests: [], charts: [] };
  const settings: RecordedSettings = { spec: { ...spec, addons }, schedules, credentials, addresses, seed: seed.spec };
  const input = pulumi.secret(pulumi.jsonStringify(settings));
  return new pulumi.Stash(settingsName(name), { input }, { parent, dependsOn: [after] });
}

/** From a state with its secrets shown. Undefined if no run has recorded any. */
export function settingsIn(resources: readonly StoredResource[], shoot: string): RecordedSettings | undefined {
  const stash = resources.find(({ urn }) => {
    const { type, name } = partsOf(urn);
    return type === "pulumi:index:Stash" && name === settingsName(shoot);
  });
  const { plaintext } = (stash?.inputs?.input ?? {}) as { plaintext?: string };
  return plaintext ? (JSON.parse(JSON.parse(plaintext) as string) as RecordedSettings) : undefined;
}

/** Parsed again, for the defaults of keys that are newer than the record. */
export function recordedSettings(shoot: string): RecordedSettings {
  const settings = settingsIn(revealedResources(), shoot);
  if (!settings) throw failure(`shoots.${shoot}: the state records no settings to renew on; run \`pulumi up\``);
  return {
    ...settings,
    spec: parseBlock(`shoots.${shoot}`, shootSchema, settings.spec),
    seed: parseBlock("seed", seedSchema, settings.seed),
  };
}
