import * as pulumi from "@pulumi/pulumi";
import { addGuard } from "../runtime/guard";
import type { EtcdSpec } from "../spec/etcd";

export interface LostDataArgs {
  /** Of the shoot's namespace on the seed, whose fate the volumes share. */
  readonly namespaceUID: pulumi.Input<string>;
  readonly config: EtcdSpec;
  readonly hibernated: boolean;
}

/**
 * Keeps etcd from starting empty in a namespace that was lost and made again: nodes would still trust that shoot, find
 * no pod in it, and stop all that they run. It must come after the restore, so that one that failed excuses nothing.
 */
export class LostDataGuard extends pulumi.ComponentResource {
  constructor(
    name: string,
    { namespaceUID, config, hibernated }: LostDataArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("seedbed:index:LostDataGuard", name, {}, opts);
    addGuard<{ namespaceUID: string }>(
      this,
      `${name}/data`,
      { namespaceUID },
      (now, before) => objectionsToLoss(name, now.namespaceUID, before?.namespaceUID, config),
      {
        // Asleep nothing starts and nothing is restored, so the question is left to the run that wakes the shoot.
        ignoreChanges: hibernated ? ["input"] : [],
      },
    );
  }
}

export function objectionsToLoss(
  name: string,
  now: string | undefined,
  before: string | undefined,
  { restore, abandonLostData }: EtcdSpec,
): string[] {
  if (!now || !before || now === before || restore || abandonLostData === before) return [];
  return [
    `shoots.${name}.etcd.restore: is not set, but the shoot's namespace and its volumes were lost, and nodes that found it empty would stop every pod; ` +
      `name a snapshot there, or start empty with etcd.abandonLostData: ${before}`,
  ];
}
