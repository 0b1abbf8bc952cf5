import { sortedEntries } from "../../kubernetes/flags";
import type { KubeletSpec } from "../../spec/kubelet";

const PREFIX = "v1.kubelet-config.machine-controller.kubermatic.io";

/** Checked against operating-system-manager v1.7.6 to v1.11.3, which reads them from the MachineDeployment. */
export function kubeletAnnotations(kubelet: KubeletSpec = {}): Record<string, string> {
  const entries = sortedEntries<unknown>(kubelet).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([key, value]) => [
      `${PREFIX}/${key.replace(/^./, (first) => first.toUpperCase())}`,
      typeof value === "object"
        ? pairs(value as Record<string, string>, key === "evictionHard" ? "<" : "=")
        : String(value),
    ]),
  );
}

function pairs(map: Readonly<Record<string, string>>, separator: string): string {
  // The profiles paste each value into YAML, and the kubelet refuses a number there.
  const asText = (value: string) => (/^[\d.]+$/.test(value) ? `"${value}"` : value);
  return sortedEntries(map)
    .map(([name, value]) => `${name}${separator}${asText(value)}`)
    .join(",");
}
