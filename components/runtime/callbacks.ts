/**
 * The engine calls hooks and transforms from outside the program's async context. Where Seedbed runs as a package,
 * Pulumi keeps its settings in that context, so an unbound callback could not log, and would take a preview for an update.
 */
import * as pulumi from "@pulumi/pulumi";
import { AsyncResource } from "node:async_hooks";

/** Runs before a resource is created or updated. `name` must be unique in the stack. */
export function hooksBefore(
  name: string,
  callback: pulumi.ResourceHookFunction,
  opts?: pulumi.ResourceHookOptions,
): pulumi.ResourceHookBinding {
  const hook = new pulumi.ResourceHook(name, AsyncResource.bind(callback), opts);
  return { beforeCreate: [hook], beforeUpdate: [hook] };
}

export function transforming(transform: pulumi.ResourceTransform): pulumi.ResourceOptions {
  const inContext: pulumi.ResourceTransform = async (args) => {
    const result = await transform(args);
    // Out of context, the SDK would take the engine for one that knows no secrets, and send them in clear.
    return result && { ...result, props: await pulumi.runtime.serializeProperties("props", result.props) };
  };
  return { transforms: [AsyncResource.bind(inContext)] };
}
