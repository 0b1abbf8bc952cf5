import type * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import type { Component } from "../../runtime/component";
import type { AddonCluster } from "../../spec/optional-addons";
import type { OptionalAddonsSpec } from "../../spec/optional-addons-fields";

export const NAMESPACE = "kube-system";

/** What every optional addon is built from. */
export interface AddonContext extends PodSettings, AddonCluster {
  readonly addons: OptionalAddonsSpec;
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  readonly region?: string;
  readonly clusterDomain: string;
  readonly priorityClassName: string | undefined;
  readonly hibernated: boolean;
  /** Makes the component that holds one addon's objects. */
  component(type: string, namespace?: string): Component;
}

/** The shoot's pull secrets, as pods and most charts take them. */
export function pullSecretsOf({ pullSecrets = [] }: PodSettings): { name: string }[] {
  return pullSecrets.map((name) => ({ name }));
}
