import type { types } from "@pulumi/kubernetes";
import { fromSecret, literal, renderFlags } from "../kubernetes/flags";
import { type ImageSettings, resolveImage } from "../kubernetes/images";
import { type Container, type Content, unlessEmpty } from "../kubernetes/pod";
import type { Credentials } from "./cloud";
import type { OwnImage } from "./images";
import { FILES, type Permissions, type Process } from "./parts";

type Entry = [key: string, make: (credentials: Credentials) => string];

/** What makes each entry of a process's Secret. Empty if it needs none. */
export function secretEntries({ secretVariables = {}, files = {} }: Process): Entry[] {
  const variables = Object.entries(secretVariables).map(([name, key]): Entry => [name, (given) => given[key] ?? ""]);
  return [...variables, ...Object.entries(files)];
}

export interface Placement {
  readonly name: string;
  readonly image: OwnImage;
  /** Holds the process's `secretEntries`. */
  readonly secret?: Content;
  readonly env?: readonly types.input.core.v1.EnvVar[];
  readonly mounts?: Container["mounts"];
}

export function containerOf(
  process: Process,
  { name, image, secret, env = [], mounts }: Placement,
  settings: ImageSettings,
): Container {
  const plain = Object.entries(process.variables ?? {}).flatMap(([key, value]) =>
    value === undefined ? [] : [{ name: key, value: literal(value) }],
  );
  const hidden = Object.keys(process.secretVariables ?? {}).map((key) => fromSecret(key, secret?.name));
  return {
    name,
    image: resolveImage(image, process.image, settings),
    command: unlessEmpty(process.command),
    args: unlessEmpty([...(process.args ?? []), ...renderFlags(process.flags ?? {})]),
    env: [...hidden, ...plain, ...env],
    // Mounted even if it holds only variables: that is what puts its checksum on the pod.
    mounts: { ...(secret && { [FILES]: { secret } }), ...mounts },
  };
}

/** One rule for each resource that any of the sets names. */
export function rulesOf(...sets: readonly (Permissions | undefined)[]): types.input.rbac.v1.PolicyRule[] {
  const names = new Set(sets.flatMap((set) => Object.keys(set ?? {})));
  return [...names].map((name) => {
    const [resource = "", group = ""] = name.split(":").reverse();
    return { apiGroups: [group], resources: [resource], verbs: [...new Set(sets.flatMap((set) => set?.[name] ?? []))] };
  });
}
