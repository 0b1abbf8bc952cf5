/** Rehearses a shoot that has yet to be imported. It has no namespace on the seed, so the copy gets one of its own. */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Rehearsed } from "../../agent/copy/rehearsal";
import { readPullSecrets } from "../../components/guards/pull-secrets";
import { rehearseImport } from "../../components/lifecycle/copy/rehearsal";
import type { ImportedFrom } from "../../components/records/format";
import { KubeApi } from "../../components/runtime/api";
import { failOn, waitUntil } from "../../components/runtime/wait";
import { hostingOf } from "../../components/steps/foundation";
import { InputError } from "../command";
import type { ConfiguredShoot } from "../configured";
import { connectionFrom } from "../connection";
import { projectFolder } from "../pulumi";
import { cleaningUp } from "../signals";
import { kubeletFindings } from "./kubelet";

export async function rehearseBeforeImport(shoot: ConfiguredShoot, { oldKeys }: ImportedFrom): Promise<Rehearsed> {
  const { name, spec, seed: settings } = shoot;
  const snapshot = resolve(projectFolder(), spec.etcd.import?.snapshot ?? "missing");
  if (!existsSync(snapshot))
    throw new InputError(
      `shoots.${name}.etcd.import.snapshot: ${snapshot} does not exist; take one with \`etcdctl snapshot save\`, and put it there`,
    );
  const seed = await KubeApi.connect(connectionFrom(projectFolder(), settings));
  // Always the same, so that a later call removes what a killed one has left.
  const namespace = `seedbed-rehearsal-${createHash("sha256").update(shoot.namespace).digest("hex").slice(0, 10)}`;
  const remove = () => seed.delete("Namespace", { name: namespace });
  return cleaningUp(remove, async () => {
    await remove();
    failOn(await waitUntil(120, async () => void (await seed.create("Namespace", { metadata: { name: namespace } }))));
    if (settings.networkPolicies)
      await seed.create("NetworkPolicy", {
        metadata: { namespace, name: "deny-all" },
        spec: { podSelector: {}, policyTypes: ["Ingress", "Egress"] },
      });
    for (const [secret, content] of Object.entries(await readPullSecrets(seed, settings)))
      await seed.create("Secret", {
        metadata: { namespace, name: secret },
        type: "kubernetes.io/dockerconfigjson",
        stringData: { ".dockerconfigjson": content },
      });
    const hosting = hostingOf({ spec, namespace, mode: "awake" }, settings);
    const {
      kubelet = "",
      findings,
      ...counts
    } = await rehearseImport(
      seed,
      { spec, hosting, credentials: shoot.credentials as Record<string, string> },
      { snapshot, oldKeys },
    );
    return { ...counts, findings: [...findings, ...kubeletFindings(kubelet, spec)] };
  });
}
