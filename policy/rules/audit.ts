import { z } from "zod";
import { apiServerFile } from "../pods";
import { defineRule } from "../rule";

const names = z.array(z.string()).default([]);
const resources = z.array(z.object({ group: z.string().default(""), resources: names, resourceNames: names }));
const policyFile = z.object({
  rules: z.array(
    z.object({
      level: z.string(),
      ...{ users: names, userGroups: names, verbs: names, namespaces: names, nonResourceURLs: names },
      resources: resources.default([]),
    }),
  ),
});

export const auditSparesSecrets = defineRule({
  name: "audit-spares-secrets",
  level: "advisory",
  description: "No audit rule logs the bodies of Secrets.",
  *check(resource) {
    const { rules = [] } = policyFile.optional().parse(apiServerFile(resource, "audit-policy.yaml")) ?? {};
    for (const [index, rule] of rules.entries()) {
      const entries = rule.resources.filter(
        ({ group, resources: list }) =>
          group === "" && (list.length === 0 || list.some((one) => ["secrets", "*"].includes(one))),
      );
      if (rule.nonResourceURLs.length > 0 || (rule.resources.length > 0 && entries.length === 0)) continue;
      // Only a write has a Secret in its request.
      const writes = rule.verbs.length === 0 || rule.verbs.some((verb) => ["create", "update", "patch"].includes(verb));
      if (rule.level === "RequestResponse" || (rule.level === "Request" && writes))
        yield `kubeAPIServer.auditPolicy.rules.${index} logs Secrets in clear; put {level: Metadata, resources: [{resources: [secrets]}]} before it`;
      const limits = [rule.users, rule.userGroups, rule.verbs, rule.namespaces].flat();
      // The first rule that matches decides, so no request for a Secret gets past this one.
      if (
        limits.length === 0 &&
        (entries.length === 0 || entries.some(({ resourceNames }) => resourceNames.length === 0))
      )
        return;
    }
  },
});
