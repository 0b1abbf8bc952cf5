import { z } from "zod";
import { isDNSName, text } from "./fields";

const list = (description: string) => z.array(z.string()).optional().describe(description);

const omissions = {
  omitStages: z
    .array(z.enum(["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"]))
    .optional()
    .describe("Stages that make no event."),
  omitManagedFields: z.boolean().optional().describe("Leave managed fields out of logged objects."),
};

/** Strict, since the API server ignores a misspelt key: the rule then matches more than was meant, and may log Secrets. */
const rule = z
  .strictObject({
    level: z
      .enum(["None", "Metadata", "Request", "RequestResponse"])
      .describe("How much of a matching request is logged."),
    users: list("Users that the rule is for."),
    userGroups: list("Groups that the rule is for."),
    verbs: list("Verbs that the rule is for."),
    namespaces: list("Namespaces that the rule is for."),
    resources: z
      .array(
        z
          .strictObject({
            group: text(
              (group) => group === "" || isDNSName(group),
              "is not an API group; write it with no version or wildcard, such as apps",
            )
              .optional()
              .describe("The API group; empty for the core group."),
            resources: list("Resources of that group."),
            resourceNames: list("Names of single objects."),
          })
          .refine(
            ({ resources, resourceNames }) => !resourceNames?.length || resources?.length,
            "has resourceNames alone; add the resources that they belong to",
          ),
      )
      .optional()
      .describe("Resources that the rule is for."),
    nonResourceURLs: z
      .array(text(/^(\/[^*]*\*?|\*)$/, "is not a path; begin it with /, and use * only at its end"))
      .optional()
      .describe("Paths, such as `/healthz*`, that the rule is for."),
    ...omissions,
  })
  .refine(
    ({ nonResourceURLs = [], resources = [], namespaces = [] }) =>
      nonResourceURLs.length === 0 || resources.length + namespaces.length === 0,
    "has nonResourceURLs beside resources or namespaces; split it into two rules",
  );

export const auditPolicySchema = z.strictObject({
  apiVersion: z.literal("audit.k8s.io/v1").optional().describe("May be left out."),
  kind: z.literal("Policy").optional().describe("May be left out."),
  metadata: z.record(z.string(), z.unknown()).optional().describe("Has no effect."),
  rules: z.array(rule).min(1).describe("The first rule that matches a request sets its level."),
  ...omissions,
});
