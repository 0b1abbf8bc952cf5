import { z } from "zod";
import type { ShootRule } from "./rule";

export const cloudSchema = z.looseObject({ provider: z.string() }).default({ provider: "none" });

export const cloudRules: readonly ShootRule[] = [];
