import { z } from "zod";
import { OPERATIONS } from "../../components/kubernetes/operations";
import { defineRule } from "../rule";

export const forbiddenOperations = defineRule({
  name: "forbidden-operations",
  description: "A run carries out none of the listed operations, such as a restore.",
  settings: { operations: z.array(z.enum(OPERATIONS)).default([]) },
  *check({ id, kind, inputs }, { operations }) {
    const { does } = inputs as { does?: string };
    if (kind !== "Operation" || !does || !operations.some((name) => id.split("/")[2] === name)) return;
    yield `this run ${does}; take that out of the config, or add a waiver`;
  },
});
