import * as pulumi from "@pulumi/pulumi";
import { KubeApi, waitUntil } from "../../runtime/api";
import { allOf, type Gate } from "../../runtime/gate";
import { valueOf } from "../../runtime/job";
import { failure, isDeploying, isOffline } from "../../runtime/mode";
import { ClusterProvider } from "../../runtime/provider";
import { formatProblem, hasErrors } from "../../spec/problems";
import type { Demand, Finding } from "./check";
import { findingsOn } from "./findings";

/** For a storage class or a CRD that a program makes beside its shoots, without ordering the two. */
const ARRIVAL_SECONDS = 10;

const ofWholeStack = new WeakMap<pulumi.ProviderResource, Gate>();

/** Checks the seed once for all that a stack's config asks of it, so that no part of it starts if another cannot work. */
export function preflightStack(provider: ClusterProvider, demand: Demand): void {
  ofWholeStack.set(
    provider,
    gate(provider, provider, demand, async (api) => {
      const findings = await findingsOn(api, demand);
      return findings.map((found) => (found.sparesPreview && !isDeploying() ? { ...found, warning: true } : found));
    }),
  );
}

/**
 * Opens if the seed can host a component. In a program of the user's own, other resources may still bring what is
 * missing, so a preview only warns, and an `up` asks once the component's own dependencies are there.
 */
export function preflight(component: pulumi.Resource, provider: pulumi.ProviderResource, demand: Demand): Gate {
  if (!(provider instanceof ClusterProvider)) return allOf();
  const ask = async (api: KubeApi) => {
    let findings = await findingsOn(api, demand);
    if (!isDeploying()) return findings.map((found) => ({ ...found, warning: true }));
    if (!hasErrors(findings)) return findings;
    await waitUntil(ARRIVAL_SECONDS, async () =>
      hasErrors((findings = await findingsOn(api, demand))) ? "errors" : undefined,
    );
    return findings;
  };
  return ofWholeStack.get(provider) ?? gate(component, provider, demand, ask);
}

function gate(
  after: pulumi.Resource,
  provider: ClusterProvider,
  { seed }: Demand,
  ask: (api: KubeApi) => Promise<Finding[]>,
): Gate {
  if (isOffline()) return allOf();
  // The provider comes after the guard of the seed's identity, which has the first word.
  const checked = pulumi.all([provider.connection, provider.urn]).apply(async ([connection]) => {
    // Not as an input: a child that depended on its own component would wait for all its siblings.
    await valueOf(after.urn);
    const findings = await ask(await KubeApi.connect(connection));
    const errors = seed.preflight === "warn" ? [] : findings.filter(({ warning }) => !warning);
    const text = (finding: Finding) => formatProblem({ ...finding, warning: false });
    for (const finding of findings) if (!errors.includes(finding)) await pulumi.log.warn(text(finding));
    if (errors.length === 0) return [];
    throw failure([...errors.map(text), "If you know better than these checks, set seed.preflight: warn."].join("\n"));
  });
  return pulumi.unsecret(checked) as Gate;
}
