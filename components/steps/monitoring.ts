import type { RunningPlan } from "./plan";

export function addMonitoring({ sequence }: RunningPlan): void {
  sequence.step(() => []);
}
