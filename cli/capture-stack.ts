import { placeholder } from "../components/runtime/mode";
import type { StackSpec } from "../components/spec/parse";
import { mapValues } from "../components/spec/values";
import { buildStack } from "../components/stack";
import { capture, type Captured } from "./capture";

/** What a judged stack would create. No credential reaches a component, so none can reach the output. */
export function captureStack({ seed, shoots, credentials }: StackSpec, stack: string): Promise<Captured[]> {
  // As promises, the placeholders are not judged for their form.
  const placeholders = mapValues(credentials, (keys, shoot) => mapValues(keys, (_, key) => Promise.resolve(placeholder(`credentials.${shoot}.${key}`))));
  return capture(stack, () => buildStack({ seed, shoots, credentials: placeholders }));
}
