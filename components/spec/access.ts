import { z } from "zod";
import { setOf, text } from "./fields";

const name = text(/^\S(.*\S)?$/, "is not a name; write it as the API server sees it, with its prefix").refine(
  (value) => !["system:anonymous", "system:unauthenticated"].includes(value),
  "is anyone who can reach the API; name a user or group that has logged in",
);

const holders = (role: string, member: z.ZodType<string, string> = name) =>
  z
    .strictObject({
      groups: setOf(member).default([]).describe(`Groups that are bound to \`${role}\`.`),
      users: setOf(member).default([]).describe(`Users that are bound to \`${role}\`.`),
    })
    .optional();

const writer = name.refine(
  (value) => !["system:authenticated", "system:serviceaccounts", "system:nodes"].includes(value),
  "would hand the shoot to every pod or node in it; name a narrower group",
);

export const accessSchema = z.strictObject({
  admins: holders("cluster-admin", writer),
  editors: holders("edit", writer),
  viewers: holders("view"),
});

export type AccessSpec = z.output<typeof accessSchema>;
