import { unknownCheckingProxy } from "@pulumi/policy";
import { runtime } from "@pulumi/pulumi";
import { type Resource, UNKNOWN } from "./resource";

/** Fields below which every leaf is free text, so that no rule needs it to find its way through the object. */
const TEXT_BELOW = ["command", "args", "annotations", "data", "values"];

/**
 * The SDK throws when a rule reads a value that a preview does not know, and then makes the whole rule advisory: one
 * unknown address would excuse all the API server's flags. So unknown text reads as `UNKNOWN`. Anything else that is
 * unknown still throws, since a rule that guessed would mislead.
 */
export function readable(resource: Resource): Resource {
  // No rule demands a flag inside a shoot, so there a whole unknown command is only more unknown text.
  const wordLists = resource.cluster === "shoot" ? ["command", "args"] : [];
  const convert = (value: unknown, key: string, inText: boolean): unknown => {
    if (value === runtime.unknownValue && (inText || key === "value")) return UNKNOWN;
    if (value === runtime.unknownValue && wordLists.includes(key)) return [UNKNOWN];
    if (typeof value !== "object" || value === null) return value;
    // A descriptor gives the value without passing the SDK's check.
    const read = (field: string) =>
      convert(Object.getOwnPropertyDescriptor(value, field)?.value, field, inText || TEXT_BELOW.includes(key));
    const fields = Object.keys(value);
    return Array.isArray(value) ? fields.map(read) : Object.fromEntries(fields.map((field) => [field, read(field)]));
  };
  return { ...resource, inputs: unknownCheckingProxy(convert(resource.inputs, "", false)) as object };
}
