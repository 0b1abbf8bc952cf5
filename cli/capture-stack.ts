import { placeholder } from "../components/runtime/mode";
import type { StackSpec } from "../components/spec/parse";
import { mapValues } from "../components/spec/values";
import { buildStack } from "../components/stack";
import { capture, type Captured } from "./capture";

/** The SDK holds some 25 MiB for each shoot until its run ends. */
const SHOOTS_PER_RUN = 3;

/** What a validated stack would create. Shoots know nothing of each other, so a large stack is run a few shoots at a time. */
export async function captureStack(spec: StackSpec, stack: string): Promise<Captured[]> {
  const waiting = Object.entries(spec.shoots);
  const next = () => captureShoots({ ...spec, shoots: Object.fromEntries(waiting.splice(0, SHOOTS_PER_RUN)) }, stack);
  const identify = ({ type, provider, name }: Captured) => [type, provider, name].join(" ");
  const resources = await next();
  // Every run makes the seed's own resources again.
  const known = new Set(resources.map(identify));
  while (waiting.length > 0) resources.push(...(await next()).filter((resource) => !known.has(identify(resource))));
  return resources;
}

/** No credential reaches a component, so none can reach the output. */
function captureShoots({ seed, shoots, credentials }: StackSpec, stack: string): Promise<Captured[]> {
  // As promises, the placeholders are not validated for their form.
  const standIns = (shoot: string) =>
    mapValues(credentials[shoot] ?? {}, (_, key) => Promise.resolve(placeholder(`credentials.${shoot}.${key}`)));
  return capture(stack, () =>
    buildStack({ seed, shoots, credentials: mapValues(shoots, (_, name) => standIns(name)) }),
  );
}
