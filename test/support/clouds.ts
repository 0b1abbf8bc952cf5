import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";

export const EXAMPLES = join(__dirname, "../../examples");

/** A provider's example: its shoot, and its credentials with a value each that can be searched for. */
export function exampleOf(provider) {
  const { config } = parse(readFileSync(join(EXAMPLES, `Pulumi.${provider}.yaml`), "utf8"));
  const given: Record<string, string> = config["seedbed:credentials"].web;
  const credentials = Object.fromEntries(
    Object.entries(given).map(([key, value]) => [key, value.replace("replace-me", `canary-${key}`)]),
  );
  return { shoot: config["seedbed:shoots"].web, credentials };
}
