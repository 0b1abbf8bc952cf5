import { z } from "zod";
import { dnsLabel, setOf, text } from "./fields";

const name = text(/^\S(.*\S)?$/, "is not a name; write it as the API server sees it, with its prefix").refine(
  (value) => !["system:anonymous", "system:unauthenticated"].includes(value),
  "is anyone who can reach the API; name a user or group that has logged in",
);

const holders = (role: string, member: z.ZodType<string, string> = name) =>
  z.strictObject({
    groups: setOf(member).default([]).describe(`Groups that are bound to \`${role}\`.`),
    users: setOf(member).default([]).describe(`Users that are bound to \`${role}\`.`),
  });

const writer = name.refine(
  (value) => !["system:authenticated", "system:serviceaccounts", "system:nodes"].includes(value),
  "would hand the shoot to every pod or node in it; name a narrower group",
);

export const EDITED_BY_DEFAULT = ["default"];

const edited = dnsLabel.refine(
  (value) => !value.startsWith("kube-"),
  "is Kubernetes' own, where an editor could become an administrator; list those who need it under access.admins",
);

export const accessSchema = z.strictObject({
  admins: holders("cluster-admin", writer).optional(),
  editors: holders("edit", writer)
    .extend({
      namespaces: setOf(edited)
        .default(EDITED_BY_DEFAULT)
        .describe("Where editors, and credentials of `--role edit`, have `edit`. Elsewhere they have `view`."),
    })
    .optional(),
  viewers: holders("view").optional(),
});

export type AccessSpec = z.output<typeof accessSchema>;
