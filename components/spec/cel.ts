import { z } from "zod";

/** Kubernetes' own CEL libraries, which look like variables to another parser. */
const LIBRARIES = ["sets", "optional", "format", "strings", "lists", "ip", "math", "base64"];

function faultOf(source: string, variable: string, isCondition: boolean): string | undefined {
  // Loaded late, since few stacks have an expression.
  const { Environment } = require("@marcbachmann/cel-js") as typeof import("@marcbachmann/cel-js");
  const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
  try {
    environment.registerVariable(variable, "map<string, dyn>").parse(source);
  } catch (error) {
    return `is not valid CEL (${(error as Error).message.split("\n")[0]}); correct it`;
  }
  const { type = "bool", error } = environment.check(source);
  // Other failures prove nothing, as Kubernetes has functions and macros that this library lacks.
  const unknown = /^Unknown variable: (\w+)/.exec(error?.message ?? "")?.[1];
  if (unknown && !LIBRARIES.includes(unknown) && !new RegExp(String.raw`[(,]\s*${unknown}\s*,`).test(source))
    return `reads ${unknown}, and only ${variable} exists here; correct the name, or put text in 'quotes'`;
  return isCondition && type !== "bool" ? "is not a condition; compare it with something, as in `== true`" : undefined;
}

/** A CEL expression over one variable. */
export function expression(variable: "claims" | "user" | "request", kind: "value" | "condition") {
  return z.string().superRefine((source, context) => {
    const message = faultOf(source, variable, kind === "condition");
    if (message) context.addIssue({ code: "custom", message });
  });
}
