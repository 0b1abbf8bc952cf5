import { z } from "zod";
import type { ShootRule } from "./rule";

/** Keys of a shoot. */
export const workerFields = {
  workers: z.record(z.string(), z.looseObject({ version: z.string().optional(), machine: z.looseObject({}) })).default({}),
};

export const workerRules: readonly ShootRule[] = [];
