import { MockMonitor } from "@pulumi/pulumi/runtime/mocks";
import { type Resource, resourceOf } from "../policy/resource";
import type { Captured } from "./capture";

interface Request {
  getType(): string;
  getName(): string;
  getProtect(): boolean;
}

/**
 * Runs `render`, and returns its resources as policies see them. Mocks are not told a resource's options, so
 * `protect` is read from the requests on their way in.
 */
export async function withPolicyResources<Result extends { readonly resources: readonly Captured[] }>(
  render: () => Promise<Result>,
): Promise<Omit<Result, "resources"> & { resources: Resource[] }> {
  const guarded = new Set<string>();
  const { registerResource } = MockMonitor.prototype;
  MockMonitor.prototype.registerResource = function (request: Request, callback) {
    if (request.getProtect()) guarded.add(`${request.getType()} ${request.getName()}`);
    return registerResource.call(this, request, callback);
  };
  try {
    const result = await render();
    return {
      ...result,
      resources: result.resources.map((resource) =>
        resourceOf({ ...resource, protect: guarded.has(`${resource.type} ${resource.name}`) }),
      ),
    };
  } finally {
    MockMonitor.prototype.registerResource = registerResource;
  }
}
