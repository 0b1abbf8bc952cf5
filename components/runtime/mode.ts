import * as pulumi from "@pulumi/pulumi";
import { MockMonitor } from "@pulumi/pulumi/runtime/mocks";

/** True under Pulumi's mocks, as in `seedbed render` and unit tests: no cluster is asked and no key is made. */
export function isOffline(): boolean {
  return pulumi.runtime.getMonitor() instanceof MockMonitor;
}

/** Stands for a value that exists only in a real run. */
export function placeholder(what: string): string {
  return `<${what}>`;
}

/** An error that Pulumi prints as it is, without a stack trace. */
export function failure(message: string, resource?: pulumi.Resource): Error {
  // Once the program's top level has returned, Pulumi prints `stack` whatever the error's kind.
  return Object.assign(new pulumi.ResourceError(message, resource, true), { stack: message });
}

/** Returned from an `apply` in a preview, or for a resource that the run skips, makes its result unknown. The SDK has this value but leaves it out of its types. */
export function unknownInPreview<T>(): T {
  return (pulumi as unknown as { unknown: T }).unknown;
}
