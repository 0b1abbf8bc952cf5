import { z } from "zod";
import { familyOf, formatRange, parseRange, rangeOf } from "../kubernetes/addresses";
import { parseDuration, parseQuantity } from "../kubernetes/units";
import { normalizeVersion } from "../kubernetes/versions";

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function isDNSName(text: string): boolean {
  return text.length <= 253 && text.split(".").every((label) => DNS_LABEL.test(label));
}

/** A string that passes `test`; `remedy` completes the message, after the value. */
export function text(test: (value: string) => boolean, remedy: string): z.ZodString {
  return z.string().refine(test, { error: ({ input }) => `${JSON.stringify(input)} ${remedy}` });
}

/** A list whose order and repeats mean nothing. */
export function setOf(item: z.ZodType<string, string>) {
  return z.array(item).overwrite((items) => [...new Set(items)].sort());
}

export const version = text((value) => normalizeVersion(value) !== undefined, 'is not a full version; write one such as "1.34.3"')
  .overwrite((value) => normalizeVersion(value) ?? value);
export const dnsLabel = text((value) => DNS_LABEL.test(value), "is not a valid name; use at most 63 lower-case letters, digits and inner dashes");
export const objectName = text(isDNSName, "is not a valid name; use lower-case letters, digits, dashes and dots");
export const ipAddress = text((value) => familyOf(value) !== undefined, "is not an IP address; write one such as 192.0.2.10");
export const host = text((value) => isDNSName(value) || familyOf(value) !== undefined, "is not a host; write a lower-case DNS name or an IP address, with no scheme or port");
export const port = z.int().min(1).max(65535);
export const duration = text((value) => (parseDuration(value) ?? 0) > 0, "is not a positive duration; use h, m and s, such as 90s or 24h");
export const quantity = text((value) => parseQuantity(value) !== undefined, "is not a quantity; write one such as 500m or 10Gi");
export const image = text((value) => /^[a-z0-9][\w.\-/:@]*$/.test(value), "is not an image reference; write one such as registry.k8s.io/pause:3.10");
export const url = text((value) => /^https?:\/\/\S+$/.test(value) && URL.canParse(value), "is not a URL; write one such as https://host.example.com");
export const stringMap = z.record(z.string(), z.string());
export const featureGates = z.record(z.string(), z.boolean()).default({}).describe("Feature gates by name.");
export const extraArgs = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).default({})
  .describe("More flags, by name without dashes. One that Seedbed also sets is replaced.");

export const cidr = text((value) => parseRange(value) !== undefined, "is not a CIDR range; write one such as 10.96.0.0/16")
  .overwrite((value) => (parseRange(value) ? formatRange(rangeOf(value)) : value));
/** One range, or one for each IP family. Read it with `rangeList`. */
export const ranges = z.union([cidr, z.array(cidr).min(1).max(2)]);

export const resourceList = z.record(z.string(), quantity);
export const resources = z.strictObject({ requests: resourceList.optional(), limits: resourceList.optional() });

export const toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(["Equal", "Exists"]).optional(),
  value: z.string().optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
  tolerationSeconds: z.int().optional(),
});
