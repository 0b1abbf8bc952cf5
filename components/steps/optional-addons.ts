import type { RunningPlan } from "./plan";

export function addOptionalAddons({ sequence }: RunningPlan): void {
  sequence.step(() => []);
}
