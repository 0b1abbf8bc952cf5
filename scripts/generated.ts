import { readFileSync } from "node:fs";
import { join } from "node:path";
import { jsonSchema, reference } from "./config-reference";
import { packageSchema } from "./package-schema";

const MARKER = "<!-- `npm run generate` writes the rest of this page from components/spec/. -->";

/** What each file that derives from the config's schema should hold, by absolute path. */
export function generatedFiles(): Record<string, string> {
  const [page, schema] = [join(__dirname, "../docs/config.md"), join(__dirname, "../schema/stack.schema.json")];
  const [introduction] = readFileSync(page, "utf8").split(MARKER);
  return {
    [page]: `${introduction}${MARKER}\n\n${reference()}\n`,
    [schema]: `${JSON.stringify(jsonSchema(), undefined, 2)}\n`,
    [join(__dirname, "../schema/pulumi.json")]: `${JSON.stringify(packageSchema(), undefined, 2)}\n`,
  };
}
