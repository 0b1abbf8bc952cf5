import type { ShootRule } from "./rule";

/** Keys of a shoot's `addons`. */
export const optionalAddonFields = {};

export const optionalAddonRules: readonly ShootRule[] = [];
