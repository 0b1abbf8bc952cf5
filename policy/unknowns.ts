import { unknownCheckingProxy } from "@pulumi/policy";
import { runtime } from "@pulumi/pulumi";
import { UNKNOWN } from "./resource";

/** Fields below which every leaf is free text, so that no rule needs it to find its way through the object. */
const TEXT_BELOW = ["command", "args", "annotations", "data", "values"];

/**
 * The SDK throws when a rule reads a value that a preview does not know, and then makes the whole rule advisory: one
 * unknown address would excuse all the API server's flags. So unknown text reads as `UNKNOWN`. Anything else that is
 * unknown still throws, since a rule that guessed would mislead.
 */
export function readableInputs(props: object): object {
  return unknownCheckingProxy(withUnknownText(props, false)) as object;
}

function withUnknownText(value: unknown, isText: boolean): unknown {
  if (value === runtime.unknownValue) return isText ? UNKNOWN : value;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.keys(value).map((key) => {
    // A descriptor gives the value without passing the SDK's check.
    const inner: unknown = Object.getOwnPropertyDescriptor(value, key)?.value;
    return [key, withUnknownText(inner, isText || key === "value" || (TEXT_BELOW.includes(key) && inner !== runtime.unknownValue))] as const;
  });
  return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}
