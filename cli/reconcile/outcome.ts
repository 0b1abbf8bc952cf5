import type { Connect } from "../health/shoot";
import type { Runner } from "./runner";

export interface Outcome {
  readonly result: "unchanged" | "updated" | "would change" | "waiting" | "failed" | "skipped";
  /** The resources that were changed, or would be, as `Deployment web/kube-apiserver`. */
  readonly changed: readonly string[];
  /** What waits and for whom, what went wrong, and what was deleted or renewed apart. */
  readonly notes: readonly string[];
  /** Of a dry run: what the preview says of each shoot. */
  readonly summary?: readonly string[];
  readonly exitStatus: number;
}

export interface PassSettings {
  readonly runner: Runner;
  readonly dryRun: boolean;
  report(line: string): void;
  readonly connect?: Connect;
}
