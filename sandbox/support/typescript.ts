import { join } from "node:path";
import { checkout } from "../layout";
import type { Command } from "./process";

/** The command that runs one of the sandbox's own programs, from any working directory. */
export function typescriptProgram(file: string): Command {
  return [process.execPath, "--require", require.resolve("tsx/cjs"), join(checkout, "sandbox", file)];
}
