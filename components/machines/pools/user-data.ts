import { createHash } from "node:crypto";
import type { KubeApi } from "../../runtime/api";
import { CLOUD_INIT_NAMESPACE } from "../api/permissions";
import { MACHINE_NAMESPACE } from "../names";

/** From v1.11, operating-system-manager notes on the user data which annotations the MachineDeployment had. */
const WRITTEN_FOR = "k8c.io/mdannotations-hash";

/** Hashed as Go writes a map in JSON: keys in order, and with the characters escaped that HTML would mind. */
function hashOf(annotations: Readonly<Record<string, string>>): string {
  const pairs = Object.keys(annotations)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${JSON.stringify(annotations[key])}`);
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return createHash("sha256")
    .update(`{${pairs.join(",")}}`.replace(/[<>&\u2028\u2029]/g, escaped))
    .digest("hex");
}

/**
 * A check for `waitUntil`, before a MachineDeployment grows to `minimum`. machine-controller waits for user data that is missing
 * or of another template, but takes that of earlier node settings.
 */
export async function checkUserData(api: KubeApi, name: string, minimum: number): Promise<string | undefined> {
  const deployment = await api.get("MachineDeployment", { namespace: MACHINE_NAMESPACE, name });
  if (!deployment || (deployment.spec.replicas ?? 1) >= minimum) return undefined;
  const secretName = `${name}-${MACHINE_NAMESPACE}-bootstrap-config`;
  const secret = await api.get("Secret", { namespace: CLOUD_INIT_NAMESPACE, name: secretName });
  const writtenFor = secret?.metadata?.annotations?.[WRITTEN_FOR];
  if (writtenFor === undefined || writtenFor === hashOf(deployment.metadata.annotations ?? {})) return undefined;
  return `the user data in Secret ${CLOUD_INIT_NAMESPACE}/${secretName} is not rewritten yet`;
}
