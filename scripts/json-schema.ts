import type { z } from "zod";
import { isMap } from "../components/spec/values";

export type Schema = z.core.JSONSchema.JSONSchema;

/** Where a schema may also be `true`, `false` or missing, those say nothing of keys or types. */
export const asSchema = (node: unknown): Schema => (isMap(node) ? node : {});

export const optionsOf = (node: Schema): Schema[] => (node.anyOf ?? node.oneOf)?.flatMap(optionsOf) ?? [node];
