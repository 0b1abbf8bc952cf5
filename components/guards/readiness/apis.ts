/** APIs that a minor drops, and who still uses them. Listing objects would prove nothing, since the server converts them. */
import satisfies from "semver/functions/satisfies";
import { parseAllDocuments } from "yaml";
import type { Finding } from "../../kubernetes/findings";
import { notServed } from "../../kubernetes/kinds";
import { listed } from "../../kubernetes/names";
import { minorOf } from "../../kubernetes/versions";
import type { Inside } from "../../runtime/inside";
import { samplesOf } from "../../runtime/metrics";

export function clientFindings({ metrics }: Inside<"metrics">, version: string): Finding[] {
  const started = samplesOf(metrics, "process_start_time_seconds")[0]?.value;
  const since = started ? ` since ${new Date(started * 1000).toISOString().slice(0, 16)}Z` : "";
  const found = samplesOf(metrics, "apiserver_requested_deprecated_apis").flatMap(({ labels }) => {
    const { group, version: api, resource, removed_release: removed = "" } = labels;
    if (!(Number(removed.split(".")[1]) <= minorOf(version))) return [];
    const message =
      `a client has asked for it${since}, and ${removed} no longer serves it; update that client, which the audit annotation ` +
      "k8s.io/removed-release leads to. The API server forgets the request only when it restarts";
    return [[resource, api, group].filter(Boolean).join(".")].map((name) => ({ name: `api/${name}`, message }));
  });
  return [...new Map(found.map((finding) => [finding.name, finding])).values()];
}

export function releaseFindings({ releases }: Inside<"releases">, version: string): Finding[] {
  return releases.flatMap(({ name: release, namespace, manifest = "", chart }) => {
    const name = `helm/${namespace}/${release}`;
    const dropped = parseAllDocuments(manifest, { logLevel: "silent", uniqueKeys: false }).flatMap((document) => {
      const [apiVersion, kind] = ["apiVersion", "kind"].map((key) => String(document.get(key) ?? "")) as [
        string,
        string,
      ];
      return notServed({ apiVersion, kind }, minorOf(version)) ? `${apiVersion} ${kind}` : [];
    });
    if (dropped.length > 0) {
      const message = `has ${listed([...new Set(dropped)])}, which 1.${minorOf(version)} does not serve, so Helm could no longer upgrade it; upgrade the release first`;
      return [{ name, message }];
    }
    const range = chart?.metadata?.kubeVersion?.replaceAll(",", " ");
    // Helm's ranges are npm's, but for commas and `!=`.
    return range && !range.includes("!=") && !satisfies(version, range, { loose: true })
      ? [{ name, message: `its chart supports only Kubernetes ${range}; upgrade the release first` }]
      : [];
  });
}
