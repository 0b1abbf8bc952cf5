import type { RunningPlan } from "./plan";

export function addMachines({ sequence }: RunningPlan): void {
  sequence.step(() => []);
}
