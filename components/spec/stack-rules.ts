import { defaultShootNamespace } from "../kubernetes/names";
import { isDNSLabel } from "./fields";
import { SHOOTS_PER_FILE_STATE } from "./limits";
import { dotted, type Problem } from "./problems";
import type { SeedSpec } from "./seed";
import { routedHosts } from "./shared-endpoint";
import type { ShootSpec } from "./shoot";
import { show } from "./wording";

export function namespaceOf(name: string, shoot: Pick<ShootSpec, "namespace">, stack: string): string {
  return shoot.namespace ?? defaultShootNamespace(stack, name);
}

export function nameProblems(name: string): Problem[] {
  const message = `${show(name)} is not a valid name for a shoot; use at most 63 lower-case letters, digits and inner dashes`;
  return isDNSLabel(name) ? [] : [{ path: dotted("shoots", name), message }];
}

/** A shoot owns its namespace: it locks it down, and deletes it when it goes. */
export function namespaceProblems(name: string, shoot: ShootSpec, stack: string, seed: SeedSpec): Problem[] {
  const namespace = namespaceOf(name, shoot, stack);
  const problem = (message: string) => [{ path: dotted("shoots", name, "namespace"), message }];
  if (namespace === seed.namespace)
    return problem(`${namespace} is seed.namespace; give the shoot a namespace of its own`);
  if (namespace === "default" || namespace.startsWith("kube-"))
    return problem(`${namespace} is reserved for Kubernetes; give the shoot a namespace of its own`);
  if (isDNSLabel(namespace) || !isDNSLabel(name)) return [];
  return problem(
    namespace.length > 63
      ? `the default, ${namespace}, has ${namespace.length} characters, and 63 are allowed; shorten the shoot's name, or set this key`
      : `the default, ${show(namespace)}, is not a valid name, because of the stack's; set this key to lower-case letters, digits and inner dashes`,
  );
}

/** Something that no second shoot can have, with the shoot's key that asks for it. */
export interface Claim {
  readonly key: string;
  readonly what: string;
  readonly warning?: boolean;
}

/** Those on its seed. */
export function* claimsOf(name: string, shoot: ShootSpec, stack: string, seed: SeedSpec): Generator<Claim> {
  const { serviceType, address, port, aliases } = shoot.endpoint;
  const namespace = namespaceOf(name, shoot, stack);
  yield { key: "namespace", what: `namespace ${namespace}` };
  for (const host of routedHosts(shoot.endpoint, namespace, seed.router))
    yield { key: aliases.includes(host) ? "endpoint.aliases" : "endpoint.host", what: `the router's name ${host}` };
  if (serviceType === "NodePort") {
    for (const key of ["nodePort", "tunnelNodePort"] as const)
      if (shoot.endpoint[key]) yield { key: `endpoint.${key}`, what: `node port ${shoot.endpoint[key]}` };
  } else if (address) {
    // A proxy in front may tell shoots apart in a way that is not seen here.
    yield { key: "endpoint.address", what: `${address}, port ${port},`, warning: true };
  }
}

/** What the shoots of one seed have taken so far. */
export class Claims {
  private readonly holders = new Map<string, string>();

  *add(name: string, shoot: ShootSpec, stack: string, seed: SeedSpec): Generator<Problem> {
    for (const { key, what, warning } of claimsOf(name, shoot, stack, seed)) {
      const holder = this.holders.get(what) ?? name;
      this.holders.set(what, holder);
      const message = `${what} is already that of shoots.${holder}; give each shoot its own`;
      if (holder !== name) yield { path: dotted("shoots", name, key), message, warning };
    }
  }
}

export function sizeProblems(shoots: number): Problem[] {
  const message =
    `${shoots} shoots in one stack deploy slowly on a file or bucket backend, which rewrites the whole state for every resource; ` +
    `past ${SHOOTS_PER_FILE_STATE}, give each shoot a stack of its own, with seed.system.enabled: false in all but one`;
  return shoots > SHOOTS_PER_FILE_STATE ? [{ path: "shoots", warning: true, message }] : [];
}
