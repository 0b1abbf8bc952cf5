import { text } from "./fields";
import type { ShootRule } from "./rule";

const repository = text((value) => /^(https?|oci):\/\/[^\s@?#]+$/.test(value), "is not a chart repository; write an https:// or oci:// URL");

/** Keys of a shoot's `addons`. */
export const optionalAddonFields = {
  chartRepository: repository.optional().describe("A mirror, `https://…` or `oci://…`, that replaces the repository of every chart that Seedbed pins."),
};

export const optionalAddonRules: readonly ShootRule[] = [];
