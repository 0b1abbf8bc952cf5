import type * as pulumi from "@pulumi/pulumi";

interface Named {
  readonly name: string;
  readonly namespace?: string;
}

export interface Typed {
  readonly apiVersion?: string;
  readonly kind?: string;
}

/** An object's Pulumi type. The SDK's class for custom resources has none, as it serves every kind. */
export function typeOf({ apiVersion = "", kind }: Typed): string {
  return `kubernetes:${apiVersion.includes("/") ? "" : "core/"}${apiVersion}:${kind}`;
}

/** The objects that components have made, by the provider of their cluster. */
const claimed = new WeakMap<pulumi.ProviderResource, Set<string>>();

const keyOf = (type: string, { name, namespace = "default" }: Named) =>
  [type.replace(/\/[^:]+:/, ":"), namespace, name].join(" ");

/** `type` is a Pulumi type, whose API version does not matter. */
export function claim(provider: pulumi.ProviderResource, type: string, object: Named): void {
  claimed.set(provider, (claimed.get(provider) ?? new Set<string>()).add(keyOf(type, object)));
}

export function isClaimed(provider: pulumi.ProviderResource, type: string, object: Named): boolean {
  return claimed.get(provider)?.has(keyOf(type, object)) ?? false;
}
