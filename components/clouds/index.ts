import { alibaba } from "./alibaba";
import { aws } from "./aws";
import { azure } from "./azure";
import type { Account, Cloud, CloudSettings, Credentials, Fields } from "./cloud";
import { digitalocean } from "./digitalocean";
import { gcp } from "./gcp";
import { hetzner } from "./hetzner";
import { kubevirt } from "./kubevirt";
import { openstack } from "./openstack";
import { packet } from "./packet";
import { vsphere } from "./vsphere";

export type { Account, Cloud, CloudSettings, Cluster, Credentials, LoginField, OperatingSystem } from "./cloud";

/** The clouds that a shoot can run on, by `cloud.provider`. */
export const CLOUDS = { aws, azure, openstack, hetzner, digitalocean, vsphere, gcp, kubevirt, alibaba };

/** The clouds that machine-controller can be given credentials for. */
export const ACCOUNTS: Readonly<Record<string, Account>> = { ...CLOUDS, packet };

export function accountOf(provider: string): Account | undefined {
  return Object.hasOwn(ACCOUNTS, provider) ? ACCOUNTS[provider] : undefined;
}

/** Undefined for provider `none`. */
export function cloudOf({ provider }: { readonly provider: string }): Cloud | undefined {
  return Object.hasOwn(CLOUDS, provider) ? CLOUDS[provider as keyof typeof CLOUDS] : undefined;
}

/** machine-controller's variables, in order. */
export function credentialVariables<Value>(
  settings: CloudSettings,
  credentials: Credentials<Value>,
): Record<string, Value | string> {
  const all = Object.entries(accountOf(settings.provider)?.variables(settings, credentials) ?? {});
  return Object.fromEntries(all.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
}

/** A pool's `cloudProviderSpec`, with the defaults of its `machine`. The cluster's ID is the shoot's namespace on the seed. */
export function cloudProviderSpec(cloud: Cloud, settings: CloudSettings, machine: Fields, clusterID: string): Fields {
  // The round trip drops what is undefined.
  return JSON.parse(JSON.stringify(cloud.providerSpec(settings, cloud.machine.parse(machine), clusterID))) as Fields;
}
