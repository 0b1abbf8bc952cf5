import type { RunningPlan } from "./plan";

export function addCoreAddons({ sequence }: RunningPlan): void {
  sequence.step(() => []);
}
