import * as pulumi from "@pulumi/pulumi";
import { isOffline } from "./mode";

/**
 * Records facts in the state and has every change to them judged first, in previews too. `judge` returns its
 * objections; with any, the run stops before whatever depends on the guard, and the old facts stay recorded.
 * Facts that a preview does not know yet are missing, and so are those that an older release did not record.
 */
export function addGuard<Facts extends object>(
  parent: pulumi.Resource,
  name: string,
  facts: pulumi.Input<{ [Key in keyof Facts]: pulumi.Input<Facts[Key]> }>,
  judge: (now: Partial<Facts>, before: Partial<Facts> | undefined) => Promise<string[]> | string[],
  opts: pulumi.CustomResourceOptions = {},
): pulumi.Stash {
  const check = async ({ newInputs, oldInputs }: pulumi.ResourceHookArgs): Promise<void> => {
    const objections = await judge(known(newInputs?.input) ?? {}, known(oldInputs?.input));
    if (objections.length === 0) return;
    await pulumi.log.error(objections.join("\n"), parent);
    throw new Error("the change is refused");
  };
  const hook = isOffline() ? [] : [new pulumi.ResourceHook(`${name}/guard`, check, { onDryRun: true })];
  return new pulumi.Stash(
    name,
    { input: facts },
    { parent, hooks: { beforeCreate: hook, beforeUpdate: hook }, ...opts },
  );
}

function known<Facts>(input: unknown): Partial<Facts> | undefined {
  if (typeof input !== "object" || input === null) return undefined;
  return Object.fromEntries(Object.entries(input).filter(([, value]) => !pulumi.isUnknown(value))) as Partial<Facts>;
}
