import { type PolicyConfigSchema, PolicyPack, type ResourceValidationPolicy } from "@pulumi/policy";
import { z } from "zod";
import { resourceOf } from "./resource";
import type { Rule } from "./rule";
import { RULES } from "./rules";
import { readable } from "./unknowns";

/** A resource policy, never a stack policy: in `up`, those run only after everything has been applied. */
export function policyOf(rule: Rule): ResourceValidationPolicy {
  const { properties } = z.toJSONSchema(rule.schema, { io: "input", target: "draft-7" });
  let check: ReturnType<Rule["configure"]> | undefined;
  return {
    name: rule.name,
    description: rule.description,
    enforcementLevel: rule.level,
    configSchema: { properties } as PolicyConfigSchema,
    validateResource({ type, name, provider, opts, props, getConfig }, report) {
      // The engine shows a new resource that the run leaves out, as with `--exclude`, without its inputs.
      if (/^(kubernetes:|pulumi:index:Stash)/.test(type) && Object.keys(props).length === 0) return;
      check ??= rule.configure(getConfig());
      const { protect, ignoreChanges } = opts;
      const registration = { type, name, provider: provider?.name, protect, ignoreChanges, inputs: props };
      const resource = readable(resourceOf(registration));
      for (const message of check(resource)) report(`${resource.id}: ${message}`);
    },
  };
}

/** Starts the server that the Pulumi engine talks to. */
export function servePack(): PolicyPack {
  return new PolicyPack("seedbed", { policies: RULES.map(policyOf) });
}
