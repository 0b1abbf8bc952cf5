/** Writes into a state what a run needs to take a shoot over: its keys, and what the guards would have remembered. */
import { randomUUID } from "node:crypto";
import type { Intent } from "../components/guards/intent";
import type { KeyCopy } from "../components/lifecycle/backup/key-copy";
import { conceal, type Resource } from "./state";

/** In place of the UID of the namespace that was lost, so that the guards let nothing start empty. */
const LOST_NAMESPACE = "lost-before-recovery";

export interface Recovery {
  readonly project: string;
  readonly stack: string;
  readonly shoot: string;
  readonly keys: KeyCopy["keys"];
  readonly intent: Intent;
  /** The UID of `kube-system` on the seed that the shoot counts as living on. */
  readonly seed: string;
  readonly revision?: string;
  /** False if the seed no longer has the shoot's data. */
  readonly isRunning: boolean;
}

export function holdsKeysOf(resources: readonly Resource[], shoot: string): boolean {
  return resources.some(({ urn }) => urn.includes(`$seedbed:index:Pki$pulumi:index:Stash::${shoot}/`));
}

/** The names and types are those that the components give, which are as fixed as any in a state. */
export function withRecovered(resources: readonly Resource[], recovery: Recovery): Resource[] {
  const { project, stack, shoot, intent, seed, revision } = recovery;
  const all = new Map(resources.map((resource) => [resource.urn, resource]));
  const add = (type: string, name: string, parent?: Resource, rest = {}): Resource => {
    const ancestry = parent?.parent ? `${parent.urn.split("::")[2]}$` : "";
    const urn = `urn:pulumi:${stack}::${project}::${ancestry}${type}::${name}`;
    const made = { urn, type, parent: parent?.urn, custom: false, ...rest };
    // A run that was refused has left some of them, and what it recorded no longer holds.
    if (!all.has(urn) || type === "pulumi:index:Stash") all.set(urn, made);
    return all.get(urn) ?? made;
  };
  const root = add("pulumi:pulumi:Stack", `${project}-${stack}`);
  const builtin = add("pulumi:providers:pulumi", "default", undefined, { custom: true, id: randomUUID() });
  const stash = (name: string, parent: Resource, input: unknown, output = input) =>
    add("pulumi:index:Stash", name, parent, {
      custom: true,
      id: randomUUID(),
      provider: `${builtin.urn}::${builtin.id}`,
      inputs: { input },
      outputs: { input, output },
    });

  stash("seed/identity", add("seedbed:index:Seed", "seed", root), {
    identity: seed,
    fenced: false,
    awaitsFence: false,
  });
  const owner = add("seedbed:index:Shoot", shoot, root);
  stash(`${shoot}/revision`, owner, { namespace: intent.namespace, revision });
  stash(`${shoot}/record`, add("seedbed:index:ShootRecord", shoot, owner), { ...intent, seed }, { recovered: true });
  const pki = add("seedbed:index:Pki", shoot, owner);
  for (const [name, key] of Object.entries(recovery.keys)) stash(`${shoot}/${name}`, pki, conceal(key));
  if (!recovery.isRunning) {
    stash(`${shoot}/namespace`, owner, { uid: LOST_NAMESPACE });
    stash(`${shoot}/data`, add("seedbed:index:LostDataGuard", shoot, owner), { namespaceUID: LOST_NAMESPACE });
  }
  return [...all.values()];
}
