import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { preloadedImages } from "./images/catalog";
import { buildImages, loadImages } from "./images/load";
import { paths } from "./layout";
import { seed } from "./machine/machine";
import { checkPrerequisites } from "./prerequisites";
import { installPulumi, pulumiPrograms } from "./pulumi/install";
import { seedSpec } from "./seed/spec";
import { enforceNetworkPolicies, startSeed } from "./seed/start";
import { removeSandbox } from "./stop";
import { link } from "./support/files";
import { exclusively } from "./support/lock";
import { say, step } from "./support/progress";
import { tool } from "./tools/catalog";

/** What a seed is made of, from the cache. */
export async function seedParts(networkPolicies: boolean) {
  checkPrerequisites();
  if (!existsSync(paths.cache)) {
    say(`The first start builds its tools into ${paths.cache}, and resumes if it is interrupted.`);
    say("On two cores that takes about 15 minutes, or 4 with Pulumi and its Kubernetes plugin installed.");
  }
  const pulumi = await pulumiPrograms();
  const spec = await seedSpec();
  const kubeRouter = networkPolicies && (await tool("kube-router"));
  const archives = await buildImages(preloadedImages("seed"));
  const clients = { kubectl: await tool("kubectl"), etcdctl: await tool("etcdctl"), etcdutl: await tool("etcdutl") };
  return { pulumi, spec, kubeRouter, archives, clients };
}

/** Leaves a running seed with its tools and images, doing only what is not done yet. */
export async function up({ networkPolicies = true } = {}): Promise<void> {
  // All that is slow comes before the lock, so that `stop` need not wait for a compiler.
  const { pulumi, spec, kubeRouter, archives, clients } = await seedParts(networkPolicies);
  await exclusively(async () => {
    if (!seed.pid || !existsSync(paths.seedKubeconfig)) {
      // Pulumi's state describes the seed that is gone, so it goes too.
      await removeSandbox();
      mkdirSync(paths.state, { mode: 0o700 });
      await step("Starting the seed", "10 s", () => startSeed(spec));
    }
    if (kubeRouter) await enforceNetworkPolicies(kubeRouter);
    await loadImages(seed, archives);
    installPulumi(pulumi);
    for (const [name, program] of Object.entries(clients)) link(join(paths.bin, name), program);
  });
}
