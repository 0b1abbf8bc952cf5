import type { Cloud, LoginField } from "../../clouds";

/** What each key of a map must satisfy, as an expression about its value or as a shape of its own. */
interface Shape {
  [key: string]: Shape | ((value: string) => string);
}

const TESTS: Record<LoginField, (value: string) => string> = {
  // The webhook writes back what is unset as an empty string, null or false.
  unset: (value) => `${value} in [dyn(''), dyn(null), dyn(false)]`,
  name: (value) => `${value}.matches('^[a-z0-9-]*$')`,
  true: (value) => `${value} == true`,
};

/**
 * A CEL expression on `object`, a machine of any of the three kinds. It holds when machine-controller would log in to the shoot's
 * own cloud, at its own address. A value of an unexpected type is an error, and so a refusal.
 */
export function safeMachine(cloud: Pick<Cloud, "machineProvider" | "loginFields">): string {
  const fields = Object.entries(cloud.loginFields);
  const cloudProviderSpec: Shape = {};
  for (const [path, test] of fields) {
    const keys = path.split(".");
    const last = keys.pop() ?? path;
    keys.reduce((shape, key) => (shape[key] ??= {}) as Shape, cloudProviderSpec)[last] = TESTS[test];
  }
  const required = fields.filter(([, test]) => test === "true").map(([key]) => key);
  const value: Shape = {
    cloudProvider: (given) => `${given} == '${cloud.machineProvider}'`,
    ...(fields.length > 0 && {
      cloudProviderSpec: (given) =>
        [...required.map((key) => `has(${given}.${key})`), matching(given, cloudProviderSpec, "field")].join(" && "),
    }),
  };
  const spec = { providerSpec: { value } };
  return matching("object", { spec: { ...spec, template: { spec } } }, "key");
}

/** Go reads a JSON key in any case, so every spelling of one is held to its test. */
function matching(map: string, shape: Shape, stem: string, depth = 0): string {
  const key = `${stem}${depth}`;
  const value = `${map}[${key}]`;
  const tests = Object.entries(shape).map(
    ([name, inner]) =>
      `(!${key}.matches('(?i)^${name}$') || ${typeof inner === "function" ? inner(value) : matching(value, inner, stem, depth + 1)})`,
  );
  return `${map}.all(${key}, ${tests.join(" && ")})`;
}
