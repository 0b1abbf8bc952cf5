import * as pulumi from "@pulumi/pulumi";

/** A resource that a program registered. */
export interface Captured {
  readonly type: string;
  readonly name: string;
  /** The name of its provider's resource, such as `seed/seed` or `web/shoot`. */
  readonly provider: string | undefined;
  /** With secrets unwrapped. */
  readonly inputs: Record<string, unknown>;
}

/** Runs a Pulumi program with no engine, cluster or network, and returns what it would create. One at a time. */
export async function capture(stack: string, program: () => unknown): Promise<Captured[]> {
  const resources: Captured[] = [];
  await pulumi.runtime.setMocks(
    {
      newResource({ type, name, provider, inputs: wrapped }) {
        const inputs = unwrapSecrets(wrapped) as Record<string, unknown>;
        resources.push({ type, name, inputs, provider: provider?.split("::").at(-2) });
        const metadata = inputs.metadata && { ...inputs.metadata, uid: "<uid>" };
        return { id: "id", state: { apiVersion: inputs.apiVersion, kind: inputs.kind, metadata } };
      },
      call: ({ token }) => {
        throw new Error(`${token} cannot be called without a cluster`);
      },
    },
    "seedbed",
    stack,
    false,
  );
  try {
    program();
  } finally {
    // What a failed program had begun would otherwise end up in the next one's result.
    await pulumi.runtime.disconnect();
  }
  return resources;
}

function unwrapSecrets(value: unknown): unknown {
  if (pulumi.runtime.isRpcSecret(value)) return unwrapSecrets(pulumi.runtime.unwrapRpcSecret(value));
  if (Array.isArray(value)) return value.map(unwrapSecrets);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, unwrapSecrets(inner)]));
}
