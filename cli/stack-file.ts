import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { parse } from "yaml";
import type { StackConfig } from "../components/spec/parse";
import type { Problem } from "../components/spec/problems";

export interface StackFile {
  readonly stack: string;
  readonly config: StackConfig;
  /** What is wrong or doubtful in the file, short of its config being unreadable. */
  readonly problems: readonly Problem[];
}

export function readStackFile(path: string): StackFile {
  const { config = {} } = parse(readFileSync(path, "utf8"), { merge: true }) as { config?: Record<string, unknown> };
  const stack = /^Pulumi\.(.+)\.(?:ya?ml|json)$/.exec(basename(path))?.[1] ?? "dev";
  return { stack, problems: [], config: { seed: config["seedbed:seed"], shoots: config["seedbed:shoots"], credentials: config["seedbed:credentials"] } };
}
