import type { RunningPlan } from "./plan";

export function addCloud({ sequence }: RunningPlan): void {
  sequence.step(() => []);
}
