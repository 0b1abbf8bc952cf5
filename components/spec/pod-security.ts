import { z } from "zod";
import { dnsLabel, setOf } from "./fields";
import type { ShootRule } from "./rule";

const level = z.enum(["privileged", "baseline", "restricted"]).optional();

export const podSecuritySchema = z.strictObject({
  enforce: level.describe("The level that pods must meet. Default: `baseline`."),
  warn: level.describe("The level that users are warned by. Default: that of `enforce`."),
  audit: level.describe("The level that audit events are annotated by. Default: none."),
  exemptNamespaces: setOf(dnsLabel).default([]).describe("Namespaces that no level applies to, beside `kube-system`."),
});

export type PodSecuritySpec = z.output<typeof podSecuritySchema>;

export const podSecurityRule: ShootRule = function* ({ podSecurity, allowPrivilegedContainers }, { error }) {
  const { enforce = "privileged" } = podSecurity ?? {};
  if (allowPrivilegedContainers && enforce !== "privileged")
    yield error("podSecurity.enforce", `${enforce} contradicts allowPrivilegedContainers: true; remove one of them`);
};
