/** Reads each flag's type from the real binaries' help, and writes components/spec/flag-types.json. */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sortedEntries } from "../components/kubernetes/flags";
import { tool } from "../sandbox/tools/catalog";

/** A flag keeps its type from one minor to the next. One that only a later minor has is not validated. */
const VERSIONS = ["1.30.3", "1.34.3"];

const PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;

async function typesOf(program: (typeof PROGRAMS)[number]): Promise<Record<string, string>> {
  const types: Record<string, string> = {};
  for (const version of VERSIONS) {
    const help = execFileSync(await tool(program, version), ["--help"], { encoding: "utf8" });
    // The help gives no type for a switch.
    for (const [, name = "", type = "bool"] of help.matchAll(/^ {2}(?:-\w, | {4})--([\w-]+)(?: (\S+))?/gm))
      types[name] = name === "v" ? "int32" : type;
  }
  return Object.fromEntries(
    sortedEntries(types).filter(([, type]) => /^(bool|u?int\d*|float\d*|duration|string)$/.test(type)),
  );
}

async function main(): Promise<void> {
  const tables: Record<string, unknown> = {};
  for (const program of PROGRAMS) tables[program] = await typesOf(program);
  writeFileSync(join(__dirname, "../components/spec/flag-types.json"), `${JSON.stringify(tables, undefined, 2)}\n`);
}

void main();
