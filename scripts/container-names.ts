import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { renderFile } from "../cli/render";
import { ADDONS } from "../components/addons/catalog";
import type { Hosting } from "../components/kubernetes/hosting";
import type { Pod } from "../components/kubernetes/pod";
import { type AgentFiles, swapPod, unpackPod } from "../components/lifecycle/backup/pods";

const at = (...path: string[]) => join(__dirname, "..", ...path);

/** The keys of a shoot's `resources`: what Seedbed renders with every part on, and on every cloud. */
export async function containerNames(): Promise<string[]> {
  const examples = readdirSync(at("examples")).filter((file) => file.startsWith("Pulumi."));
  const pods = restorePods();
  for (const file of [at("test/fixtures/Pulumi.everything.yaml"), ...examples.map((name) => at("examples", name))]) {
    const { seed, shoots } = (await renderFile(file)).objects;
    // The seed's own pods have their own settings.
    const hosted = seed.filter(({ metadata }) => metadata.namespace?.startsWith("shoot--"));
    pods.push(...podsIn([hosted, shoots]));
  }
  const rendered = pods.flatMap((pod) => [...(pod.initContainers ?? []), ...pod.containers]).map(({ name }) => name);
  return [...new Set([...rendered, ...ADDONS.flatMap(({ containers }) => containers)])].sort();
}

function podsIn(value: unknown): Pod[] {
  if (typeof value !== "object" || value === null) return [];
  return "containers" in value && Array.isArray(value.containers)
    ? [value as Pod]
    : Object.values(value).flatMap(podsIn);
}

/** An operation starts these, so no rendering has them. */
function restorePods(): Omit<Pod, "labels">[] {
  const hosting = { version: "1.34.3" } as Hosting;
  return [unpackPod(hosting, {} as AgentFiles, "", ""), swapPod(hosting, "", "")];
}

if (require.main === module) {
  const file = at("components/spec/container-names.json");
  void containerNames().then((names) => writeFileSync(file, `${JSON.stringify(names, undefined, 2)}\n`));
}
