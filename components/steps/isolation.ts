import type { Plan } from "./plan";

export function addIsolation({ sequence }: Plan): void {
  sequence.step(() => []);
}
