import type * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import type { PinnedImage } from "../../kubernetes/images";
import type { Manifest } from "../../spec/manifests";
import type { Problem } from "../../spec/problems";
import type { PinnedChart } from "../helm";
import type { AddonScope } from "../optional/scope";

/** What the addons need to know of their cluster. */
export interface AddonCluster {
  readonly version: string;
  /** A provider's name, or `none`. */
  readonly cloud: string;
  readonly networkPlugin: string;
  /** Read another addon's block with `settingsOf`. */
  readonly addons: Readonly<Record<string, unknown>>;
}

export type Settings<Fields extends z.ZodRawShape> = z.output<z.ZodObject<Fields>>;

/** All that Seedbed knows of one optional addon. The schema loads it, so it reaches Pulumi's SDK only through its scope. */
export interface Addon<Key = string, Fields extends z.ZodRawShape = z.ZodRawShape, Image extends string = string> {
  /** Of its block under `addons`. With a capital, it is also its component's type. */
  readonly key: Key;
  /** Of the block's `enabled`. */
  readonly description: string;
  readonly fields: Fields;
  /** Keys under `addons` that it has replaced, each with the error to give. */
  readonly replaces?: Readonly<Record<string, string>>;
  readonly namespace: string;
  /** By their keys in a shoot's `images`. */
  readonly images: Readonly<Record<Image, PinnedImage>>;
  /** Its keys in a shoot's `resources`. */
  readonly containers: readonly string[];
  /** Gives a warning, and an error after the last minor that it runs on. */
  readonly retired?: { readonly product: string; readonly newestMinor: number; readonly successor: string };
  /** Asked only when it is on. Paths are relative to `addons`, and `reads` to the shoot. */
  problems?(settings: Settings<Fields>, cluster: AddonCluster): Iterable<Problem>;
  /** Installed after the charts of the addons that precede it in the list. */
  readonly chart?: PinnedChart & { readonly release: string };
  values?(scope: AddonScope<Image>, settings: Settings<Fields>): pulumi.Inputs;
  /** Creates its objects. The scope's `dependsOn` is its chart. */
  make?(scope: AddonScope<Image>, settings: Settings<Fields>): void;
  /** Its objects that need a running pod. */
  deferred?(settings: Settings<Fields>, cluster: AddonCluster): Manifest[];
}

/** Infers an addon's types from its key, fields and images. */
export function defineAddon<Key extends string, Fields extends z.ZodRawShape, Image extends string>(
  addon: Addon<Key, Fields, Image>,
): typeof addon {
  return addon;
}

export function settingsOf<Fields extends z.ZodRawShape>(
  { key }: { key: string; fields: Fields },
  { addons }: Pick<AddonCluster, "addons">,
) {
  return addons[key] as Settings<Fields> & { readonly enabled: boolean };
}
